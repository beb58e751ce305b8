# SPDX-License-Identifier: GPL-2.0
"""The series for one kernel line, and the parts of it that can be chosen."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..base.errors import UsageError
from ..base.paths import ROOT
from ..base.spelling import option
from ..sources.lines import NEWEST

# TIER=, the default first
TIERS = ('all', 'stable')

# How much a fault matters, the worst first
SEVERITIES = ('harmful', 'ordinary', 'unusual')

# The two kinds of test, which are also the names of their folders
LAYERS = ('kunit', 'selftests')

# What a tree records of a patch: that it is one of a chosen few, or that its fault was not there
CHOSEN, UNNEEDED = MARKS = 'Chosen', 'Not needed'


@dataclass(frozen=True)
class Omission:
    """Why a line goes without a patch."""

    kind: str       # "unaffected", or "absent" if it lacks the feature that has the fault
    reason: str


@dataclass(frozen=True)
class Assumption:
    """Code that a version of a patch must find in its files, and must not. Its hunks can't tell."""

    has: Sequence[str]
    lacks: Sequence[str]


@dataclass
class Patch:
    """A file of patches/linux. A fix has proofs; another patch changes no result."""

    name: str
    path: Path          # it need not exist if the line goes without the patch
    topic: str
    is_fix: bool
    symptom: str = ''   # Markdown, as are the next two; for another patch, what it does
    who: str = ''       # meets the fault
    credit: str = ''    # the first report
    severity: str = ''  # of a fix
    call: str = ''      # the perf command or the call that goes wrong, in Markdown
    posted: str = ''    # where somebody else has posted a fix
    merged: str = ''    # the upstream commit of such a fix
    untraced: str = ''  # why a fix has no Fixes: tag
    proofs: list[str] = field(default_factory=list)
    unreachable: dict[str, str] = field(default_factory=dict)   # layer -> why it has no proof
    cpu: str = ''
    mode: str = ''
    x86_only: bool = False
    warns: list[str] = field(default_factory=list)      # functions, without the fix
    omissions: dict[str, Omission] = field(default_factory=dict)   # by line
    only_kunit: list[str] = field(default_factory=list)     # lines on which no selftest fails
    tier: str = ''      # "stable" or "next"; a patch without one counts as next
    notice: str = ''    # what a working program could notice of a next patch
    dependents: list[str] = field(default_factory=list)     # other tests that need it
    needs: list[str] = field(default_factory=list)      # patches, to apply and to do no harm
    proofs_need: list[str] = field(default_factory=list)    # patches, for its proofs to pass
    assumes: dict[str, Assumption] = field(default_factory=dict)    # by the folder of a version
    upstream_code: str = ''     # what a tree has in its place, if it has another's fix
    untested: list[str] = field(default_factory=list)   # lines whose tested release lacks the fault

    @property
    def tests(self) -> list[str]:
        """The tests that cannot pass without it."""
        return [*self.proofs, *self.dependents]

    @property
    def rank(self) -> int:
        """Sorts the most severe fix first."""
        return [*SEVERITIES, ''].index(self.severity)

    @property
    def upstream(self) -> str:
        """How far a fix of this fault has come upstream. Ours have not been sent."""
        if self.merged:
            return 'merged'
        return 'posted by another' if self.posted else 'not posted'

    def is_absent(self, line: str) -> bool:
        """Whether a line lacks the feature that has the fault."""
        return line in self.omissions and self.omissions[line].kind == 'absent'


@dataclass(frozen=True)
class LeftOut:
    """Tests that skip, because the patch that they need is left out."""

    layer: str
    pattern: str
    patch: str


@dataclass(frozen=True)
class TestFile:
    """A file of kunit/ or selftests/."""

    layer: str
    name: str
    path: Path
    into: str = ''      # the kernel file that #includes it, or the selftest that links it
    after: str = ''     # the patch without which it does not compile
    left_out: Sequence[LeftOut] = ()    # in a file of the infrastructure, what it is to skip
    marks: Sequence[tuple[str, str]] = ()   # and what it says of patches: (a key of MARKS, a name)


@dataclass
class Topic:
    """Patches, and then their tests."""

    name: str
    title: str
    needs: list[str] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)
    tests: list[TestFile] = field(default_factory=list)
    listed: list[Patch] = field(default_factory=list)      # with those that the line omits
    guards: list[str] = field(default_factory=list)     # tests that must pass on stock too
    letter: str = ''    # what a maintainer should know of the area, in Markdown
    lacking: list[tuple[str, str]] = field(default_factory=list)    # (test, upstream commit)


@dataclass(frozen=True)
class Series:
    """The topics in order, for one kernel line. The first is the test infrastructure."""

    topics: Sequence[Topic]
    line: str = NEWEST
    root: Path = ROOT
    tier: str = 'all'
    beyond_tier: Sequence[Patch] = ()   # the line's patches that the tier leaves out
    left_out: Sequence[LeftOut] = ()    # and their tests
    beyond_topic: Sequence[Patch] = ()  # the tier's patches that one topic goes without
    unchosen: Mapping[str, str] = field(default_factory=dict)   # other patches left out, and why
    unneeded: Sequence[Patch] = ()      # those left out because the tree does not have the fault

    @property
    def patches(self) -> list[Patch]:
        """Every patch that the line gets, in order."""
        return [patch for topic in self.topics for patch in topic.patches]

    @property
    def fixes(self) -> list[Patch]:
        """The patches that have proofs."""
        return [patch for patch in self.patches if patch.is_fix]

    @property
    def listed(self) -> list[Patch]:
        """The patches of all lines."""
        return [patch for topic in self.topics for patch in topic.listed]

    @property
    def paths(self) -> list[Path]:
        """The files of the line's patches and tests."""
        return [*(patch.path for patch in self.patches),
                *(test.path for test in self.tests(self.patches))]

    def tests(self, applied: Collection[Patch]) -> list[TestFile]:
        """The test files that compile with these patches."""
        names = {'', *(patch.name for patch in applied)}
        return [test for topic in self.topics for test in topic.tests if test.after in names]

    def _skips(self, tests: Iterable[tuple[str, str]]) -> Iterator[LeftOut]:
        programs = [test.path.stem for test in self.tests(self.patches)
                    if test.layer == 'selftests']
        for pattern, patch in tests:
            parts = pattern.split('.')
            if any(fnmatchcase(program, parts[0]) for program in programs):
                yield LeftOut('selftests', pattern, patch)
            else:
                # KUnit skips a case with all its parameters.
                yield LeftOut('kunit', '.'.join(parts[:2]), patch)

    def _with_infrastructure(self, **facts: Any) -> 'Series':
        first, *others = self.topics
        tests = [dataclasses.replace(test, **facts) for test in first.tests]
        return dataclasses.replace(self, topics=[dataclasses.replace(first, tests=tests), *others])

    def skipping(self, tests: Iterable[tuple[str, str]]) -> 'Series':
        """The same, but these tests skip too. Each comes with the patch that it needs."""
        left_out = tuple(dict.fromkeys([*self.left_out, *self._skips(tests)]))
        return dataclasses.replace(self, left_out=left_out)._with_infrastructure(left_out=left_out)

    def _keeping(self, keep: Callable[[Patch], bool]) -> 'Series':
        """Some patches, with every test that compiles, but no topic that needs all."""
        gone = [patch for patch in self.patches if not keep(patch)]
        names = {patch.name for patch in gone}

        def part(topic: Topic) -> Topic:
            return dataclasses.replace(
                topic, patches=list(filter(keep, topic.patches)),
                listed=list(filter(keep, topic.listed)),
                tests=[test for test in topic.tests if test.after not in names])

        topics = [part(topic) for topic in self.topics if '*' not in topic.needs]
        return dataclasses.replace(self, topics=topics).skipping(
            (test, patch.name) for patch in gone for test in patch.tests)

    def of_tier(self, tier: str) -> 'Series':
        """The patches of a tier. The tests of the others skip."""
        if tier == self.tier:
            return self
        return dataclasses.replace(
            self._keeping(lambda patch: patch.tier == tier), tier=tier,
            beyond_tier=[patch for patch in self.patches if patch.tier != tier])

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """These patches, and those of the series that they need, directly or not."""
        wanted = list(names)
        by_name = {patch.name: patch for patch in self.patches}
        for name in wanted:
            if patch := by_name.get(name):
                wanted += [need for need in (*patch.needs, *patch.proofs_need)
                           if need in by_name and need not in wanted]
        return wanted

    def without(self, reasons: Mapping[str, str]) -> 'Series':
        """Leave out some patches, each for a reason. Their tests skip."""
        fewer = self._keeping(lambda patch: patch.name not in reasons)
        return dataclasses.replace(fewer, unchosen={**self.unchosen, **reasons}).marked()

    def just(self, names: Collection[str]) -> 'Series':
        """Leave out all other patches."""
        if all(patch.name in names for patch in self.patches):
            return self
        return self.without({patch.name: '' for patch in self.listed if patch.name not in names})

    def not_needing(self, names: Collection[str]) -> 'Series':
        """Leave out patches whose faults a tree does not have. Their tests still run."""
        gone = [patch for patch in self.patches if patch.name in names]
        topics = [dataclasses.replace(
            topic, patches=[patch for patch in topic.patches if patch not in gone],
            tests=[test for test in topic.tests if test.after not in names])
            for topic in self.topics]
        return dataclasses.replace(self, topics=topics, unneeded=[*self.unneeded, *gone])

    def marked(self) -> 'Series':
        """The same, with tests that record in a tree which patches it was meant to get."""
        marks = [(CHOSEN, patch.name) for patch in self.patches if self.unchosen]
        marks += [(UNNEEDED, patch.name) for patch in self.unneeded]
        return self._with_infrastructure(marks=marks) if marks else self

    def only(self, name: str | None) -> 'Series':
        """One topic, after the infrastructure and the patches that it needs."""
        if name is None:
            return self
        chosen = next((topic for topic in self.topics if topic.name == name), None)
        if chosen is None:
            where = '' if self.tier == 'all' else f' in {option("TIER", self.tier)}'
            raise UsageError(f'{option("TOPIC", name)} is not known{where}; the values are '
                             + ', '.join(topic.name for topic in self.topics[1:]))
        needs = chosen.needs
        if '*' in needs:
            return dataclasses.replace(self, topics=self.topics[:self.topics.index(chosen) + 1])
        needs = self.with_needs([*needs, *(patch.name for patch in chosen.patches)])

        def part(topic: Topic) -> Topic:
            if topic is chosen or topic is self.topics[0]:
                return topic
            return Topic(topic.name, topic.title, patches=[
                dataclasses.replace(patch, is_fix=False)
                for patch in topic.patches if patch.name in needs])

        return dataclasses.replace(
            self, topics=[topic for topic in map(part, self.topics)
                          if topic.patches or topic.tests],
            beyond_tier=[patch for patch in self.beyond_tier if patch.topic == name],
            beyond_topic=[patch for patch in self.patches
                          if patch.topic != name and patch.name not in needs])
