# SPDX-License-Identifier: GPL-2.0
"""make test, make clean, make distclean."""

import os
import shutil
import subprocess
import sys

from .. import ROOT, cache
from ..options import VARIABLES, Options

_OURS = (*VARIABLES, 'MAKEFLAGS', 'MAKELEVEL', 'MFLAGS')


def test(_: Options) -> int:
    """Run the project's tests and linters, as CI does."""
    env = {name: value for name, value in os.environ.items() if name not in _OURS}
    return subprocess.call([sys.executable, '-B', '-m', 'pytest', '--verbose', '-p',
                            'no:cacheprovider', '--junitxml=results/test.xml', 'tests'],
                           cwd=ROOT, env=env)


def clean(_: Options) -> int:
    """Remove results/."""
    shutil.rmtree(ROOT / 'results', ignore_errors=True)
    return 0


def distclean(options: Options) -> int:
    """Also empty the cache; the next run fetches the newest point releases."""
    cache.remove()
    return clean(options)
