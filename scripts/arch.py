# SPDX-License-Identifier: GPL-2.0
"""The architectures that a guest can have."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arch:
    """What differs between them in a build. kernel-config/ has a fragment with each name."""

    name: str
    folder: str         # below arch/
    image: str
    cross: str = ''     # the prefix of the compiler


X86 = Arch('x86_64', 'x86', 'bzImage')
ARM64 = Arch('arm64', 'arm64', 'Image', 'aarch64-linux-gnu-')

# ARCH= -> the architecture; Kbuild takes both names of the first
ARCHES = {'x86_64': X86, 'x86': X86, 'arm64': ARM64}
