# SPDX-License-Identifier: GPL-2.0
"""list: the fixes, to choose from."""

import json

from ..report import fix_list
from ..report.fix_list import Standing
from ..series import fitting, manifest, upgrade
from ..verdict import unneeded
from ..verdict.project import Project
from .options import Options


def _standings(project: Project) -> dict[str, Standing]:
    """How each patch of the series fits the tree, if the others that apply go in too."""
    project = unneeded.left_out(project)
    tree, restored = project.tree, upgrade.restored(project.tree)
    largest = fitting.largest(tree, project.series, restored)
    fitted = fitting.fit(tree, largest, restored)
    found = {name: Standing('conflicts', '' if reason == fitting.CONFLICTS else reason)
             for name, reason in largest.unchosen.items()}
    found |= {name: Standing('applies', fitted.adapted.get(name, '')) for name in fitted.files}
    found |= dict.fromkeys(fitted.present, Standing('is there already'))
    return found | {patch.name: Standing('is there already', unneeded.FIXED)
                    for patch in project.series.unneeded}


def list_(options: Options) -> int:
    """List the fixes, the most severe first, with their symptoms, tiers and upstream states."""
    standings = {}
    if options.kdir:
        project = options.as_chosen()
        chosen, standings = project.series, _standings(project)
    else:
        chosen = options.choice.of(manifest.load(line=options.line, release=options.linux))
    fixes = sorted(chosen.fixes, key=lambda fix: fix.rank)
    if options.json:
        print(json.dumps([fix_list.as_data(fix, standings.get(fix.name)) for fix in fixes],
                         indent=1))
    else:
        print(fix_list.text(fixes, standings))
    return 0
