/*
 * The registers as the manuals give them; nothing here comes from the model
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef MSRS_H
#define MSRS_H

#define PMC0                0xc1
#define EVTSEL0             0x186
#define MISC_ENABLE         0x1a0
#define LBR_SELECT          0x1c8
#define LBR_TOS             0x1c9
#define DEBUGCTL            0x1d9
#define FIXED_CTR0          0x309
#define PERF_METRICS        0x329
#define PERF_CAPABILITIES   0x345
#define FIXED_CTR_CTRL      0x38d
#define GLOBAL_STATUS       0x38e
#define GLOBAL_CTRL         0x38f
#define GLOBAL_STATUS_RESET 0x390
#define GLOBAL_STATUS_SET   0x391
#define GLOBAL_INUSE        0x392
#define PEBS_ENABLE         0x3f1
#define PEBS_DATA_CFG       0x3f2
#define PEBS_BASE           0x3f4
#define PEBS_INDEX          0x3f5
#define A_PMC0              0x4c1
#define DS_AREA             0x600
#define LBR_FROM0           0x680
#define LBR_TO0             0x6c0
#define TSC_DEADLINE        0x6e0
#define LBR_INFO0           0xdc0
#define ARCH_LBR_INFO0      0x1200
#define LBR_CTL             0x14ce
#define LBR_DEPTH           0x14cf
#define ARCH_LBR_FROM0      0x1500
#define ARCH_LBR_TO0        0x1600

/* From version 6, each counter has four registers in a row. */
#define V6_GP0              0x1900
#define V6_FIXED0           0x1980
#define V6_CTR(counter)     ((counter) < FIXED(0)                           \
                             ? V6_GP0 + 4 * (counter)                       \
                             : V6_FIXED0 + 4 * ((counter) - FIXED(0)))
#define CFG_A(counter)      (V6_CTR(counter) + 1)
#define CFG_B(counter)      (V6_CTR(counter) + 2)
#define CFG_C(counter)      (V6_CTR(counter) + 3)

#define AMD_GLOBAL_STATUS   0xc0000300
#define AMD_GLOBAL_CTRL     0xc0000301
#define AMD_STATUS_CLEAR    0xc0000302
#define AMD_LEGACY_CTL0     0xc0010000
#define AMD_LEGACY_CTR0     0xc0010004
#define AMD_CTL(n)          (0xc0010200 + 2 * (n))
#define AMD_CTR(n)          (AMD_CTL(n) + 1)
#define IBS_FETCH_CTL       0xc0011030
#define IBS_FETCH_ADDRESS   0xc0011031
#define IBS_OP_CTL          0xc0011033
#define IBS_OP_RIP          0xc0011034
#define IBS_OP_DATA         0xc0011035
#define IBS_OP_DATA3        0xc0011037
#define IBS_DATA_ADDRESS    0xc0011038
#define IBS_CTL             0xc001103a
#define IBS_BRANCH_TARGET   0xc001103b

/* A counter's number is its bit in IA32_PERF_GLOBAL_CTRL. */
#define FIXED(n)            (32 + (n))
#define SLOTS               FIXED(3)
#define WIDTH               48

/* IA32_PERFEVTSELx, and AMD's PERF_CTLx */
#define USR                 BIT(16)
#define OS                  BIT(17)
#define EDGE                BIT(18)
#define INT                 BIT(20)
#define EN                  BIT(22)
#define INV                 BIT(23)
#define CMASK(n)            ((uint64_t)(n) << 24)
#define ADAPTIVE            BIT(34)
#define UMASK2(n)           ((uint64_t)(n) << 40)

#define CYCLES              0x003c
#define INSTRUCTIONS        0x00c0      /* AMD's too */
#define BRANCHES            0x00c4
#define FP_ARITH(umask)     ((umask) << 8 | 0xc7)
#define LOADS               0x81d0
#define STORES              0x82d0
#define LOCKED_LOADS        0x21d0
#define SPLIT_LOADS         0x41d0
#define SPLIT_STORES        0x42d0

#define AMD_CYCLES          0x0076
#define AMD_BRANCHES        0x00c2
#define AMD_FLOPS(umask)    ((umask) << 8 | 0x03)
#define AMD_MERGE           0xf000000ff

/* IA32_PERF_GLOBAL_STATUS; the first is also in IA32_PERF_GLOBAL_CTRL. */
#define GLOBAL_METRICS      BIT(48)
#define STATUS_ARCH_PEBS    BIT(54)
#define STATUS_LBR_FROZEN   BIT(58)
#define STATUS_FROZEN       BIT(59)
#define STATUS_BUFFER       BIT(62)

/* IA32_FIXED_CTR_CTRL */
#define METRICS_CLEAR       BIT(14)

#define RDPMC_METRICS       BIT(29)
#define RDPMC_FIXED         BIT(30)

/* IA32_DEBUGCTL */
#define LBR_ON              BIT(0)
#define BTS_TRACE           BIT(6)
#define BTS_STORE           BIT(7)
#define BTS_ON              (BTS_TRACE | BTS_STORE)
#define BTS_INT             BIT(8)
#define BTS_OFF_OS          BIT(9)
#define BTS_OFF_USR         BIT(10)
#define FREEZE_LBR_ON_PMI   BIT(11)
#define FREEZE_ON_PMI       BIT(12)

/* MSR_LBR_SELECT; the kinds of branch are in layout.h. */
#define LBR_NO_OS           BIT(0)
#define LBR_NO_USR          BIT(1)
#define LBR_CALL_STACK      BIT(9)

/* IA32_LBR_CTL */
#define CTL_ON              BIT(0)
#define CTL_OS              BIT(1)
#define CTL_USR             BIT(2)
#define CTL_STACK           BIT(3)
#define CTL_COND            BIT(16)
#define CTL_JUMP            BIT(17)
#define CTL_IND_JUMP        BIT(18)
#define CTL_CALL            BIT(19)
#define CTL_IND_CALL        BIT(20)
#define CTL_RETURN          BIT(21)
#define CTL_OTHER           BIT(22)
#define CTL_ANY             (BITS(7) << 16)

/* MSR_PEBS_DATA_CFG */
#define CFG_MEMORY          BIT(0)
#define CFG_GPRS            BIT(1)
#define CFG_XMMS            BIT(2)
#define CFG_LBRS            BIT(3)
#define CFG_COUNTERS        BIT(4)
#define CFG_METRICS         BIT(5)
#define LBR_ENTRIES(n)      ((uint64_t)((n) - 1) << 24)

/* CFG_C, above its reload value */
#define ARCH_RECORD_ME      BIT(35)
#define ARCH_GP             BIT(36)
#define ARCH_FIXED          BIT(37)
#define ARCH_METRICS        BIT(38)
#define ARCH_LBRS           (BITS(2) << 40)
#define ARCH_XMMS           BIT(49)
#define ARCH_GPRS           BIT(61)
#define ARCH_MEMORY         BIT(62)
#define ARCH_ENABLE         BIT(63)
#define ARCH_GROUPS         (ARCH_GP | ARCH_FIXED | ARCH_METRICS |          \
                             ARCH_LBRS | ARCH_XMMS | ARCH_GPRS | ARCH_MEMORY)

/* IA32_PEBS_INDEX */
#define INDEX_OFFSET        (BITS(23) << 4)
#define INDEX_FULL          BIT(31)
#define INDEX_ENABLE        BIT(32)
#define INDEX_THRESHOLD(n)  ((uint64_t)(n) << 32)   /* in bytes */

/* IbsOpCtl and IbsFetchCtl; a period is a multiple of 16. */
#define OP_PERIOD(n)        (((n) >> 4 & 0xffff) | ((n) & 0x7f00000))
#define OP_ENABLE           BIT(17)
#define OP_VALID            BIT(18)
#define OP_COUNT_OPS        BIT(19)
#define OP_COUNT(n)         ((uint64_t)(n) << 32)
#define FETCH_PERIOD(n)     ((n) >> 4)
#define FETCH_ENABLE        BIT(48)
#define FETCH_VALID         BIT(49)

#endif
