# SPDX-License-Identifier: GPL-2.0
"""make debug: the series under the kernel's own checkers, with real races."""

import dataclasses
from pathlib import Path

from .. import ROOT, build_kernel, guest, ktap, suites, toolchain, ui
from ..initramfs import Contents
from ..machine import Machine
from ..options import Options
from ..project import Project, results_folder
from ..ui import Failure

CONFIGURATIONS = ('no-cgroup', 'no-smp', 'no-kunit', 'i386', 'tracing')
STRESS_SECONDS = 60

# These depend on when a timer fires, which here is up to the host. They run, but only the kernel's
# checkers judge them; their values are judged by the instruction clock of every other command.
CLOCK_BOUND = ('sampling_throttle', 'sampling_period.clock_samples_*',
               'sampling_refresh.limits_*.*_clock', 'perf_throttle.clock_keeps_its_period',
               'perf_period.clock_samples_*', 'explore',
               # They must be done before the next tick ends the throttle.
               'perf_sampling_x86.throttle_turns_pebs_off',
               'perf_sampling_x86.throttled_event_moves_to_another_counter',
               # On a slow guest the period stays at 1.
               'sampling_period.frequency_samples_*',
               # A tick re-arms the counter, and x86 makes 2 of a last event to go.
               'sampling_period_x86.frequency_samples_*')


def _stress(target: suites.Target, machine: Machine, log: Path) -> list[str]:
    folder = ROOT / 'scripts/guest'
    program = toolchain.program(folder / 'stress.c', [folder / 'events.h'])
    with ui.progress(f'Stressing for {STRESS_SECONDS} s'):
        outcome = guest.boot(target.qemu, target.image, machine,
                             Contents(f'stress {STRESS_SECONDS}', [program]),
                             limits=guest.Limits(STRESS_SECONDS + suites.SILENCE_SECONDS))
    log.write_text(outcome.console)
    print(f'stress: {outcome.stdout.decode().strip()}')
    failed = f'status {outcome.status}: {outcome.stderr.decode().strip()}' * bool(outcome.status)
    return [f'stress: {problem}' for problem in
            (outcome.breakdown(machine), outcome.splat(), failed) if problem]


def debug(options: Options) -> int:
    """Run the suite and a stress test under lockdep and KASAN; compile other configurations."""
    project = Project.select(options)
    folder = results_folder(options)
    files = project.files([] if options.stock else project.series.patches)
    machine = dataclasses.replace(options.machine, threads=True)
    target = project.target(build_kernel.kernel(project.tree, files, 'debug', ('base', 'debug')))
    print(f'{project.versions()}; CPU {machine}')
    passed, failures = 0, []

    layers = suites.split(options.tests, target) or {layer: [] for layer in suites.LAYERS}
    for layer, patterns in layers.items():
        with ui.progress(f'Running debug-{machine}-{layer}'):
            run = suites.run(layer, target, machine, patterns, options.timeout)
        run.save(folder, f'debug-{machine}-{layer}')
        judged = [result for result in run.results if not ktap.matches(result.id, CLOCK_BOUND)]
        unjudged = len(run.results) - len(judged)
        run = dataclasses.replace(run, results=judged)
        print(f'{layer}: {run.totals()}; {unjudged} more ran, whose values need a steady clock')
        passed += run.count('pass')
        failures += run.failures()
    if options.tests:
        return ui.conclude(passed, failures)

    checks = [_stress(target, machine, folder / f'debug-{machine}-stress.console')]
    for name in CONFIGURATIONS:
        try:
            found = build_kernel.compile_only(project.tree, files, ('base', name))
        except Failure as error:
            found = [str(error)]
        print(f'{name}.config: {"see below" if found else "compiles without a warning"}')
        checks.append([f'{name}.config: {line}' for line in found])
    print(f'The logs are {folder}/debug-*')
    return ui.conclude(passed + checks.count([]), sum(checks, failures))
