# SPDX-License-Identifier: GPL-2.0
"""list: the fixes, to choose from."""

import json

from ..report import fix_list
from ..series import manifest
from .options import Options


def list_(options: Options) -> int:
    """List the fixes, the most severe first, with their symptoms, tiers and upstream states."""
    fixes = manifest.load(line=options.linux).of_tier(options.tier).only(options.topic).fixes
    fixes.sort(key=lambda fix: fix.rank)
    if options.json:
        print(json.dumps([fix_list.as_data(fix) for fix in fixes], indent=1))
    else:
        print(fix_list.text(fixes))
    return 0
