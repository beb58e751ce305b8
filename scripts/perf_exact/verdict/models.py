# SPDX-License-Identifier: GPL-2.0
"""What the commands know of the models and modes of the PMU."""

from ..base.errors import UsageError
from ..base.hardware import CPUS, MODES
from ..base.spelling import option

# Seeds and sweeps are shared out among these. A change here would move them all.
MAIN_CPUS = ('skylake', 'icelake', 'haswell')
OTHER_CPUS = tuple(cpu for cpu in CPUS if cpu not in MAIN_CPUS)
TIMING_MODES = tuple(mode for mode in MODES if mode != 'strict')

# A trait -> the models that have it
TRAITS = {
    'amd': ('zen3', 'zen4'),
    'hybrid': ('alderlake', 'lunarlake'),
    'adaptive_pebs': ('icelake', 'sapphirerapids', 'graniterapids', 'alderlake', 'lunarlake'),
    'snapshots': ('lunarlake', 'diamondrapids'),
}


def traits(cpu: str) -> set[str]:
    """Those of a model."""
    return {trait for trait, cpus in TRAITS.items() if cpu in cpus}


def has_pebs(cpu: str) -> bool:
    """Whether the model's exact events can be precise."""
    return 'amd' not in traits(cpu)


def require_timing_mode(mode: str) -> None:
    """Refuse a mode in which the guest's programs would lose their events."""
    if mode not in TIMING_MODES:
        raise UsageError(f'{option("MODE", mode)} only takes away the events that this command '
                         f'uses; its modes are {", ".join(TIMING_MODES)}')
