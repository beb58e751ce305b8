# SPDX-License-Identifier: GPL-2.0
"""The emulated machine, as QEMU and kernel arguments."""

from dataclasses import dataclass

from .arch import ARM64, X86, Arch

# CPU= -> the QEMU model that gets that PMU
CPUS = {'skylake': 'Skylake-Client', 'icelake': 'Icelake-Server', 'haswell': 'Haswell-noTSX'}

# MODE= -> (instructions of PMI skid, events between a PEBS overflow and its record)
MODES = {'ideal': (0, 0), 'skid': (3000, 0), 'shadow': (0, 2)}

CPU_COUNT = 2


@dataclass(frozen=True)
class Machine:
    """A guest's hardware."""

    cpu: str = 'skylake'
    mode: str = 'ideal'
    threads: bool = False   # a host thread for each CPU: real races, and no determinism
    pmu: bool = True
    arch: Arch = X86
    kvm: bool = False       # the host's CPU and PMU

    @property
    def is_ours(self) -> bool:
        """Whether its PMU is the virtual one, of which cpu and mode say all."""
        return self.arch == X86 and not self.kvm

    def __str__(self) -> str:
        if not self.is_ours:
            return 'kvm' if self.kvm else self.arch.name
        return '-'.join([self.cpu, *[self.mode] * (self.mode != 'ideal'),
                         *['threads'] * self.threads])

    def _cpu_arguments(self) -> list[str]:
        if self.kvm:
            return ['-accel', 'kvm', '-cpu', 'host,pmu=on']
        skid, delay = MODES[self.mode]
        cpu = f'{CPUS[self.cpu]},check=off'
        if self.pmu:
            cpu += f',vpmu={self.cpu},vpmu-skid={skid},vpmu-pebs-delay={delay}'
        clock = ['-accel', 'tcg,thread=multi'] if self.threads else \
            ['-accel', 'tcg', '-icount', 'shift=0,sleep=off']
        if self.arch == ARM64:
            return [*clock, '-machine', 'virt', '-cpu', 'cortex-a57']
        return [*clock, '-cpu', cpu]

    def qemu_arguments(self) -> list[str]:
        """All but the kernel, the initramfs and the serial ports."""
        # A kernel without ACPI finds one CPU in each socket.
        return [*self._cpu_arguments(), '-smp', f'{CPU_COUNT},sockets={CPU_COUNT}', '-m', '1024',
                '-seed', '1', '-rtc', 'clock=vm,base=2020-01-01', '-nodefaults', '-nic', 'none',
                '-display', 'none', '-no-reboot']

    def port_arguments(self, file: str) -> list[str]:
        """A port, after the console, on which the guest writes to a file."""
        if self.arch == ARM64:      # virt has one serial port
            return ['-chardev', f'file,path={file},id=port',
                    '-device', 'virtio-serial-device,max_ports=1',
                    '-device', 'virtconsole,chardev=port']
        return ['-serial', f'file:{file}']

    def kernel_arguments(self) -> list[str]:
        """The kernel passes on what it doesn't know, such as PERF_TEST_*, to init's environment."""
        if self.arch == ARM64:
            return ['console=ttyAMA0', 'panic=-1', 'oops=panic']
        if self.kvm:
            return ['console=ttyS0', 'panic=-1', 'oops=panic', 'reboot=t',
                    'sysctl.kernel.perf_cpu_time_max_percent=0']
        skid, delay = MODES[self.mode]
        # Without tsc=reliable the clock falls back to jiffies, which hides the throttling faults.
        return ['console=ttyS0', 'panic=-1', 'oops=panic', 'reboot=t', 'no_timer_check',
                'tsc=reliable', f'perf_kunit.skid={skid}', f'perf_kunit.pebs_shadow={delay}',
                f'PERF_TEST_SKID={skid}', f'PERF_TEST_PEBS_SHADOW={delay}',
                # By the host's clock every PMI is slow, and the kernel would throttle them all.
                *['sysctl.kernel.perf_cpu_time_max_percent=0'] * self.threads]
