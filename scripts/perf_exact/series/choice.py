# SPDX-License-Identifier: GPL-2.0
"""The part of the series that the user asks for."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ..base.errors import UsageError
from ..base.spelling import command, option
from .model import Patch, Series


@dataclass(frozen=True)
class Choice:
    """TIER, TOPIC and FIXES. With FIXES, the other two narrow what its globs match."""

    tier: str = 'all'
    topic: str | None = None
    fixes: Sequence[str] = ()

    @property
    def is_everything(self) -> bool:
        """Whether nothing was chosen."""
        return self == Choice()

    def _matching(self, whole: Series, glob: str) -> list[Patch]:
        found = [patch for patch in whole.listed if fnmatchcase(patch.name, glob.lower())]
        if not found:
            near = difflib.get_close_matches(glob, [patch.name for patch in whole.listed], n=1)
            advice = f'did you mean {near[0]}?' if near else f'{command("list")} has their names'
            raise UsageError(f'{option("FIXES", glob)} matches no fix; {advice}')
        for name, wanted in (('TOPIC', self.topic), ('TIER', self.tier != 'all' and self.tier)):
            found = [patch for patch in found if not wanted or wanted == vars(patch)[name.lower()]]
            if not found:
                raise UsageError(f'{option("FIXES", glob)} matches no fix of '
                                 + option(name, wanted))
        return found

    def named(self, whole: Series) -> list[Patch]:
        """The patches of any line that the choice names, without those that only come along."""
        part = whole.of_tier(self.tier).only(self.topic)
        if not self.fixes:
            return part.listed
        found = [patch for glob in self.fixes for patch in self._matching(whole, glob)]
        return [patch for patch in whole.listed if patch in found]

    def of(self, whole: Series, also: Collection[str] = ()) -> Series:
        """The chosen patches with those that they need. FIXES keeps the patches in @also too."""
        if not self.fixes:
            return whole.of_tier(self.tier).only(self.topic)
        named = self.named(whole)
        if all(whole.line in patch.omissions for patch in named):
            omission = named[0].omissions[whole.line]
            lack = 'it has no ' if omission.kind == 'absent' else ''
            raise UsageError(f'this kernel does not need {named[0].name}: {lack}{omission.reason}')
        return whole.just([*also, *whole.with_needs([patch.name for patch in named])])
