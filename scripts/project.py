# SPDX-License-Identifier: GPL-2.0
"""The tree and the part of the series that the variables select, and the builds of them."""

from collections.abc import Sequence
from pathlib import Path

from . import ROOT, backport, build_kernel, emulator, lines, overlay, series, sources, toolchain
from .arch import X86
from .build_kernel import Kernel
from .machine import Machine
from .options import Options
from .overlay import Overlay
from .proof import Claim
from .series import Patch, Series
from .sources import Tree
from .suites import HANGS, Target
from .ui import Failure


class Project:
    """What most commands start from."""

    def __init__(self, tree: Tree, chosen: Series, machine: Machine = Machine()) -> None:
        self.tree = tree
        self.series = chosen
        self.machine = machine

    @classmethod
    def select(cls, options: Options) -> 'Project':
        """Check the series before the sources, which may have to be fetched."""
        line = lines.of(sources.linux(options.linux, options.kdir).version) if options.kdir \
            else options.linux
        whole = series.load(line=line)
        chosen = whole.only(options.topic)
        tree = sources.linux(line, options.kdir)
        backport.check(tree, whole)
        return cls(tree, chosen, options.machine)

    def omission(self, fix: Patch) -> str:
        """Why a fix has nothing to show on this line and machine, if so."""
        if omission := fix.omissions.get(self.series.line):
            return ('not affected: ' if omission.kind == 'unaffected' else 'feature absent: no ') \
                + omission.reason
        return 'its tests need x86' if fix.x86_only and self.machine.arch != X86 else ''

    def claim(self, fix: Patch) -> Claim:
        """What the fix's tests must do on this tree without it."""
        if not self.tree.pristine or self.machine.kvm or fix.is_absent(self.series.line) \
                or (fix.x86_only and self.machine.arch != X86):
            return Claim.ANY
        if self.series.line in fix.omissions:
            return Claim.NONE
        if self.series.line != lines.NEWEST:
            return Claim.SOME
        return Claim.EVERY if self.machine.arch == X86 else Claim.EVERY_RUN

    def files(self, patches: Sequence[Patch], extra: Sequence[Path] = ()) -> Overlay:
        """Some patches of the series, others on top, and the final tests."""
        return overlay.make(self.tree, [*(patch.path for patch in patches), *extra],
                            self.series.tests(patches))

    def build(self, files: Overlay, label: str, symbols: bool = False) -> Kernel:
        """A kernel with an overlay."""
        if not self.machine.is_ours:
            emulator.binary(self.machine)       # its absence should not wait for a build
        return build_kernel.kernel(self.tree, files, label, symbols=symbols, arch=self.machine.arch)

    def kernel(self, stock: bool, symbols: bool = False) -> Kernel:
        """The kernel with no fix, or with all."""
        return self.build(self.files([] if stock else self.series.patches),
                          'stock' if stock else 'patched', symbols)

    def target(self, kernel: Kernel, lacks: Sequence[Patch] = ()) -> Target:
        """A kernel with all else that its tests need. It is known to be without some patches."""
        tests = self.series.tests(self.series.patches)
        return Target(self.tree, emulator.binary(self.machine), kernel.image,
                      build_kernel.selftests(self.tree, tests, self.machine.arch), tests,
                      [*HANGS.get(self.series.line, []), *HANGS.get(self.machine.arch.name, [])],
                      [name for patch in lacks for name in patch.warns])

    def versions(self) -> str:
        """The heading of every report."""
        return (f'Linux {self.tree.version}; {emulator.describe(self.machine)}; '
                + toolchain.version(self.machine.arch).partition(';')[0])


def results_folder(options: Options) -> Path:
    """Where reports go."""
    folder = options.out or ROOT / 'results'
    if folder.exists() and not folder.is_dir():
        raise Failure(f'OUT={folder} is not a folder')
    folder.mkdir(parents=True, exist_ok=True)
    return folder
