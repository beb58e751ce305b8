/*
 * What each kind of core should have
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"

#define INTEL(number_, core_, version_, gp_, fixed_, format)                \
    .family = 6, .number = number_, .core = core_, .version = version_,     \
    .gp = gp_, .fixed = fixed_, .pebs_format = format

#define ARCH_LBR            .lbr_format = ARCH_LBR_FORMAT, .lbr_depth = 32

#define FIXED_MASK(mask)    ((uint64_t)(mask) << FIXED(0))

const Model models[] = {
    { "haswell", INTEL(60, HASWELL, 3, 4, 0x7, 2),
      .lbr_format = 4, .lbr_depth = 16 },
    { "skylake", INTEL(94, SKYLAKE, 4, 4, 0x7, 3),
      .lbr_format = 5, .lbr_depth = 32 },
    { "icelake", INTEL(106, SUNNY_COVE, 5, 8, 0xf, 4),
      .lbr_format = 5, .lbr_depth = 32, .slots = 1, .metrics = 4 },
    { "sapphirerapids", INTEL(143, GOLDEN_COVE, 5, 8, 0xf, 4), ARCH_LBR,
      .slots = 6, .metrics = 8 },
    { "graniterapids", INTEL(173, GOLDEN_COVE, 5, 8, 0xf, 5), ARCH_LBR,
      .slots = 6, .metrics = 8 },
    { "alderlake", INTEL(151, GOLDEN_COVE, 5, 8, 0xf, 4), ARCH_LBR,
      .hybrid = P_CORE, .common_gp = 6, .slots = 6, .metrics = 8 },
    { "alderlake-atom", INTEL(151, GRACEMONT, 5, 6, 0x7, 4), ARCH_LBR,
      .hybrid = E_CORE, .common_gp = 6, .slots = 5 },
    { "lunarlake", INTEL(189, LION_COVE, 6, 10, 0xf, 6), ARCH_LBR,
      .hybrid = P_CORE, .common_gp = 8, .slots = 8, .metrics = 8 },
    { "lunarlake-atom", INTEL(189, SKYMONT, 6, 8, 0x77, 6), ARCH_LBR,
      .hybrid = E_CORE, .common_gp = 8, .slots = 8,
      .acr = 0xfc | FIXED_MASK(0x3) },
    { "diamondrapids", .family = 19, .number = 1, .core = PANTHER_COVE,
      .version = 6, .gp = 8, .fixed = 0xf, .pebs_format = ARCH_PEBS_FORMAT,
      ARCH_LBR, .slots = 8, .metrics = 8, .acr = 0xfc | FIXED_MASK(0x7) },
    { "zen3", .family = 0x19, .number = 0x01, .core = ZEN, .amd_version = 1,
      .gp = 6 },
    { "zen4", .family = 0x19, .number = 0x11, .core = ZEN, .amd_version = 2,
      .gp = 6 },
    { },
};

const Model *model;
