/*
 * Virtual PMU: what Intel's features share
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef I386_TCG_VPMU_INTEL_H
#define I386_TCG_VPMU_INTEL_H

#include "../engine/engine.h"

#define EVTSEL_ADAPTIVE         BIT_ULL(34)

/* IA32_FIXED_CTR_CTRL, for counter 0; each further one is 4 bits higher */
#define FIXED_OS                BIT_ULL(0)
#define FIXED_USR               BIT_ULL(1)
#define FIXED_METRICS_CLEAR     BIT_ULL(2)
#define FIXED_PMI               BIT_ULL(3)
#define FIXED_ADAPTIVE          BIT_ULL(32)

#define SLOTS_COUNTER           (VPMU_FIXED0 + 3)

/* IA32_PERF_GLOBAL_STATUS */
#define STATUS_ARCH_PEBS        BIT_ULL(54)
#define STATUS_LBR_FRZ          BIT_ULL(58)
#define STATUS_CTR_FRZ          BIT_ULL(59)
#define STATUS_ASCI             BIT_ULL(60)
#define STATUS_OVF_UNCORE       BIT_ULL(61)
#define STATUS_OVF_BUFFER       BIT_ULL(62)
#define STATUS_COND_CHANGED     BIT_ULL(63)

/* IA32_DEBUGCTL */
#define DEBUGCTL_LBR            BIT_ULL(0)
#define DEBUGCTL_TR             BIT_ULL(6)
#define DEBUGCTL_BTS            BIT_ULL(7)
#define DEBUGCTL_BTINT          BIT_ULL(8)
#define DEBUGCTL_BTS_OFF_OS     BIT_ULL(9)
#define DEBUGCTL_BTS_OFF_USR    BIT_ULL(10)
#define DEBUGCTL_FREEZE_LBRS    BIT_ULL(11)
#define DEBUGCTL_FREEZE_ON_PMI  BIT_ULL(12)

#define CPUID_LEAF_FEATURES     7
#define CPUID_LEAF_LBR          0x1c
#define CPUID_LEAF_PERFMON_EXT  0x23

/* From version 6, each counter has these four MSRs in a row. */
typedef enum CounterRegister {
    COUNTER_VALUE,
    COUNTER_SELECT,
    COUNTER_CFG_B,
    COUNTER_CFG_C,
} CounterRegister;

#define MSR_V6_FIRST            0x1900
#define MSR_V6_LAST             (MSR_V6_FIRST + 4 * VPMU_NR_VISIBLE - 1)

/* The counter whose @reg is @msr, even if the core lacks it; or -1 */
static inline int intel_v6_counter(uint32_t msr, CounterRegister reg)
{
    return msr >= MSR_V6_FIRST && msr <= MSR_V6_LAST && msr % 4 == reg
           ? (msr - MSR_V6_FIRST) / 4 : -1;
}

static inline uint64_t intel_fixed_ctrl(X86VPMU *pmu, int idx)
{
    return pmu->fixed_ctrl >> (4 * (idx - VPMU_FIXED0));
}

static inline bool intel_has_arch_pebs(const VPMUCore *core)
{
    return core->pebs_format == VPMU_PEBS_ARCHITECTURAL;
}

/* The DS area, with the older PEBS and the branch trace store */
static inline bool intel_has_ds(const VPMUCore *core)
{
    return !intel_has_arch_pebs(core);
}

/* Adaptive records, and PEBS on every counter */
static inline bool intel_has_pebs_baseline(const VPMUCore *core)
{
    return core->pebs_format >= 4;
}

static inline bool intel_has_arch_lbr(const VPMUCore *core)
{
    return core->lbr_format == VPMU_LBR_ARCHITECTURAL;
}

static inline bool intel_has_old_lbr(const VPMUCore *core)
{
    return core->lbr_depth && !intel_has_arch_lbr(core);
}

static inline uint64_t intel_canonical(X86VPMU *pmu, uint64_t addr)
{
    bool la57 = pmu->cpu->env.features[FEAT_7_0_ECX] & CPUID_7_0_ECX_LA57;

    return sextract64(addr, 0, la57 ? 57 : 48);
}

static inline bool intel_is_canonical(X86VPMU *pmu, uint64_t addr)
{
    return intel_canonical(pmu, addr) == addr;
}

extern const VPMUVendor vpmu_intel;
extern const VPMUFeature intel_arch_lbr, intel_arch_pebs, intel_bts, intel_core,
    intel_ds, intel_identity, intel_lbr, intel_pebs, intel_reload,
    intel_topdown;

/* arch_lbr.c */

/* How many entries software has chosen to use */
int intel_arch_lbr_depth(X86VPMU *pmu);

/* events.c */
extern const VPMUEventRow *const haswell_events[], *const skylake_events[],
    *const sunny_cove_events[], *const golden_cove_events[],
    *const gracemont_events[], *const lion_cove_events[],
    *const skymont_events[], *const panther_cove_events[];

/* ds.c */

/* Copy to or from a linear address; false if that is not writable RAM. */
bool intel_ds_access(X86VPMU *pmu, vaddr addr, void *buf, int len,
                     MMUAccessType type);

/* lbr.c */

/* Where the branch before the @age newest ones is; a depth is a power of 2. */
static inline int intel_lbr_slot(X86VPMU *pmu, int age)
{
    return (pmu->lbr.tos - age) & (pmu->core->lbr_depth - 1);
}

/* Its from, to and info */
void intel_lbr_entry(X86VPMU *pmu, int age, uint64_t entry[3]);
void intel_lbr_set(X86VPMU *pmu, int age, uint64_t from, uint64_t to,
                   uint64_t info);

void intel_lbr_push(X86VPMU *pmu, uint64_t from, uint64_t to, uint64_t info);

/* For a call stack: pop it if @b is a return.  True if @b gets no entry. */
bool intel_lbr_unwinds(X86VPMU *pmu, const VPMUBranch *b);

/* reload.c */

/* Give a counter the reload value in its CFG_C. */
void intel_reload_counter(X86VPMU *pmu, int idx);

/* topdown.c */
uint64_t intel_metrics_read(X86VPMU *pmu);

/* Clear the metrics and the slots. */
void intel_metrics_clear(X86VPMU *pmu);

#endif
