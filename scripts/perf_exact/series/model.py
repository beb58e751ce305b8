# SPDX-License-Identifier: GPL-2.0
"""The series for one kernel line, and the parts of it that a topic or a tier selects."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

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


@dataclass(frozen=True)
class Omission:
    """Why a line goes without a patch."""

    kind: str       # "unaffected", or "absent" if it lacks the feature that has the fault
    reason: str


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
    """Tests that skip, because the tier leaves out the patch that they need."""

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

    def _tests_of(self, patch: Patch) -> Iterator[LeftOut]:
        programs = [test.path.stem for test in self.tests(self.patches)
                    if test.layer == 'selftests']
        for pattern in patch.tests:
            parts = pattern.split('.')
            if any(fnmatchcase(program, parts[0]) for program in programs):
                yield LeftOut('selftests', pattern, patch.name)
            else:
                # KUnit skips a case with all its parameters.
                yield LeftOut('kunit', '.'.join(parts[:2]), patch.name)

    def of_tier(self, tier: str) -> 'Series':
        """The patches of a tier, with every test that compiles, but no topic that needs all."""
        if tier == self.tier:
            return self
        beyond = [patch for patch in self.patches if patch.tier != tier]
        left_out = tuple(dict.fromkeys(test for patch in beyond for test in self._tests_of(patch)))
        names = {patch.name for patch in beyond}

        def part(topic: Topic) -> Topic:
            return dataclasses.replace(
                topic, patches=[patch for patch in topic.patches if patch.tier == tier],
                listed=[patch for patch in topic.listed if patch.tier == tier],
                tests=[test for test in topic.tests if test.after not in names])

        topics = [part(topic) for topic in self.topics if '*' not in topic.needs]
        topics[0].tests = [dataclasses.replace(test, left_out=left_out) for test in topics[0].tests]
        return Series(topics, self.line, self.root, tier, beyond, left_out)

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
