# SPDX-License-Identifier: GPL-2.0
"""The patches without their tests, as a quilt series for a distribution's package."""

from pathlib import Path

from ..series import backport
from ..verdict.project import Project


def write(project: Project, folder: Path) -> list[Path]:
    """Write the patches that the tree lacks and a file that lists them, and return the patches."""
    paths = project.patch_files().values()
    for path in paths:
        (folder / path.name).write_text(backport.without_record(path.read_text()))
    (folder / 'series').write_text(''.join(f'{path.name}\n' for path in paths))
    return [folder / path.name for path in paths]
