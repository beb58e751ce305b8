/*
 * Virtual PMU: Intel's counters, and their local and global controls
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "intel.h"

#define MSR_DEBUGCTL                0x1d9
#define MSR_GLOBAL_STATUS_RESET     MSR_CORE_PERF_GLOBAL_OVF_CTRL
#define MSR_GLOBAL_STATUS_SET       0x391
#define MSR_GLOBAL_INUSE            0x392
#define MSR_A_PMC0                  0x4c1

/* The last of each array of MSRs in Intel's manual */
#define MSR_PMC_LAST                (MSR_P6_PERFCTR0 + 9)
#define MSR_A_PMC_LAST              (MSR_A_PMC0 + 9)
#define MSR_EVTSEL_LAST             (MSR_P6_EVNTSEL0 + 9)
#define MSR_FIXED_LAST              (MSR_CORE_PERF_FIXED_CTR0 + 6)

#define EVTSEL_UMASK2_SHIFT         40
#define INUSE_PMI                   BIT_ULL(63)
#define RDPMC_FIXED                 BIT(30)

static bool has_counter(X86VPMU *pmu, uint32_t idx)
{
    return idx < VPMU_NR_VISIBLE && (pmu->core->counters & BIT_ULL(idx));
}

/* Is @msr the value or the event select of a counter?  Then say which. */
static VPMUAccess find_counter(X86VPMU *pmu, uint32_t msr, int *idx,
                               bool *is_select)
{
    *is_select = false;
    switch (msr) {
    case MSR_P6_PERFCTR0 ... MSR_PMC_LAST:
        *idx = msr - MSR_P6_PERFCTR0;
        break;
    case MSR_A_PMC0 ... MSR_A_PMC_LAST:
        *idx = msr - MSR_A_PMC0;
        break;
    case MSR_CORE_PERF_FIXED_CTR0 ... MSR_FIXED_LAST:
        *idx = VPMU_FIXED0 + msr - MSR_CORE_PERF_FIXED_CTR0;
        break;
    case MSR_P6_EVNTSEL0 ... MSR_EVTSEL_LAST:
        *idx = msr - MSR_P6_EVNTSEL0;
        *is_select = true;
        break;
    case MSR_V6_FIRST ... MSR_V6_LAST:
        *is_select = intel_v6_counter(msr, COUNTER_SELECT) >= 0;
        *idx = intel_v6_counter(msr, *is_select ? COUNTER_SELECT
                                                : COUNTER_VALUE);
        if (*idx < 0) {
            return VPMU_NOT_OURS;
        }
        if (pmu->core->version < 6 || (*is_select && *idx >= VPMU_FIXED0)) {
            return VPMU_FAULT;
        }
        break;
    default:
        return VPMU_NOT_OURS;
    }
    return has_counter(pmu, *idx) ? VPMU_OK : VPMU_FAULT;
}

static uint64_t in_use(X86VPMU *pmu)
{
    uint64_t val = pmu->pebs_enable ? INUSE_PMI : 0;

    vpmu_for_each_bit(i, pmu->core->counters) {
        if (i < VPMU_FIXED0) {
            uint64_t evtsel = pmu->counter[i].evtsel;

            val |= evtsel & 0xff ? BIT_ULL(i) : 0;
            val |= evtsel & EVTSEL_INT ? INUSE_PMI : 0;
        } else {
            uint64_t ctrl = intel_fixed_ctrl(pmu, i);

            val |= ctrl & (FIXED_OS | FIXED_USR) ? BIT_ULL(i) : 0;
            val |= ctrl & FIXED_PMI ? INUSE_PMI : 0;
        }
    }
    return val;
}

static VPMUAccess core_rdmsr(X86VPMU *pmu, uint32_t msr, uint64_t *val)
{
    bool has_v4 = pmu->core->version >= 4, is_select;
    VPMUAccess access;
    int idx;

    switch (msr) {
    case MSR_CORE_PERF_FIXED_CTR_CTRL:
        return vpmu_give(val, pmu->fixed_ctrl);
    case MSR_CORE_PERF_GLOBAL_CTRL:
        return vpmu_give(val, pmu->global_ctrl);
    case MSR_CORE_PERF_GLOBAL_STATUS:
        return vpmu_give(val, pmu->global_status);
    case MSR_GLOBAL_STATUS_RESET:
        return vpmu_give(val, 0);
    case MSR_GLOBAL_STATUS_SET:
        return has_v4 ? vpmu_give(val, 0) : VPMU_FAULT;
    case MSR_GLOBAL_INUSE:
        return has_v4 ? vpmu_give(val, in_use(pmu)) : VPMU_FAULT;
    case MSR_DEBUGCTL:
        return vpmu_give(val, pmu->debugctl);
    }

    access = find_counter(pmu, msr, &idx, &is_select);
    if (access == VPMU_OK) {
        *val = is_select ? pmu->counter[idx].evtsel
                         : vpmu_counter_read(pmu, idx);
    }
    return access;
}

static bool core_rdpmc(X86VPMU *pmu, uint32_t index, uint64_t *val)
{
    uint32_t n = index & ~RDPMC_FIXED;
    uint32_t idx = index & RDPMC_FIXED ? VPMU_FIXED0 + n : n;

    if (n >= VPMU_FIXED0 || !has_counter(pmu, idx)) {
        return false;
    }
    *val = vpmu_counter_read(pmu, idx);
    return true;
}

static uint64_t evtsel_bits(const VPMUCore *core)
{
    return UINT32_MAX | (intel_has_pebs_baseline(core) ? EVTSEL_ADAPTIVE : 0) |
           (core->umask2 ? MAKE_64BIT_MASK(EVTSEL_UMASK2_SHIFT, 8) : 0);
}

static uint64_t fixed_ctrl_bits(const VPMUCore *core)
{
    uint64_t one = 0xf | (intel_has_pebs_baseline(core) ? FIXED_ADAPTIVE : 0);
    uint64_t bits = 0;

    vpmu_for_each_bit(i, core->counters >> VPMU_FIXED0) {
        bits |= one << (4 * i);
    }
    return bits;
}

static uint64_t global_ctrl_bits(const VPMUCore *core)
{
    return core->counters | (core->metrics ? VPMU_GLOBAL_METRICS : 0);
}

static uint64_t pmi_causes(const VPMUCore *core)
{
    return global_ctrl_bits(core) | STATUS_OVF_BUFFER |
           (intel_has_arch_pebs(core) ? STATUS_ARCH_PEBS : 0);
}

static uint64_t status_bits(const VPMUCore *core)
{
    uint64_t bits = pmi_causes(core) | STATUS_OVF_UNCORE | STATUS_COND_CHANGED;

    if (core->version >= 4) {
        bits |= STATUS_LBR_FRZ | STATUS_CTR_FRZ | STATUS_ASCI;
    }
    return bits;
}

/* The other bits are not the PMU's, and TCG ignores them. */
static uint64_t debugctl_bits(const VPMUCore *core)
{
    uint64_t bits = DEBUGCTL_FREEZE_ON_PMI;

    if (core->lbr_depth) {
        bits |= DEBUGCTL_FREEZE_LBRS;
    }
    if (intel_has_old_lbr(core)) {
        bits |= DEBUGCTL_LBR;
    }
    if (intel_has_ds(core)) {
        bits |= DEBUGCTL_TR | DEBUGCTL_BTS | DEBUGCTL_BTINT |
                DEBUGCTL_BTS_OFF_OS | DEBUGCTL_BTS_OFF_USR;
    }
    return bits;
}

static VPMUAccess core_wrmsr(X86VPMU *pmu, uint32_t msr, uint64_t val)
{
    const VPMUCore *core = pmu->core;
    VPMUAccess access;
    bool is_select;
    int idx;

    switch (msr) {
    case MSR_CORE_PERF_FIXED_CTR_CTRL:
        return vpmu_store(&pmu->fixed_ctrl, val, fixed_ctrl_bits(core));
    case MSR_CORE_PERF_GLOBAL_CTRL:
        return vpmu_store(&pmu->global_ctrl, val, global_ctrl_bits(core));
    case MSR_GLOBAL_STATUS_RESET:
        if (val & ~status_bits(core)) {
            return VPMU_FAULT;
        }
        vpmu_clear_status(pmu, val, pmi_causes(core));
        return VPMU_OK;
    case MSR_GLOBAL_STATUS_SET:
        if (core->version < 4) {
            return VPMU_FAULT;
        }
        return vpmu_store(&pmu->global_status, pmu->global_status | val,
                          status_bits(core) & ~STATUS_COND_CHANGED);
    case MSR_DEBUGCTL:
        pmu->debugctl = val & debugctl_bits(core);
        return VPMU_OK;
    case MSR_CORE_PERF_GLOBAL_STATUS:
    case MSR_GLOBAL_INUSE:
        return VPMU_FAULT;
    case MSR_P6_PERFCTR0 ... MSR_PMC_LAST:
        val = (int32_t)val & VPMU_COUNTER_MAX;
        break;
    }

    access = find_counter(pmu, msr, &idx, &is_select);
    if (access != VPMU_OK) {
        return access;
    }
    return is_select ? vpmu_select_write(pmu, idx, val, evtsel_bits(core))
                     : vpmu_counter_write(pmu, idx, val);
}

static void start_fixed(X86VPMU *pmu, int idx)
{
    static const uint64_t tanks[VPMU_NR_VISIBLE - VPMU_FIXED0] = {
        VPMU_TANK(ANY_INSN),    /* instructions */
        VPMU_TANK(ANY_INSN),    /* core cycles */
        VPMU_TANK(ANY_INSN),    /* reference cycles */
        VPMU_TANK(ANY_INSN),    /* slots; the rest are topdown.c's classes */
        VPMU_TANK(PAUSE),
        VPMU_TANK(ANY_BRANCH),
        VPMU_TANK(PLAIN),
    };
    uint64_t ctrl = intel_fixed_ctrl(pmu, idx);
    unsigned rings = (ctrl & FIXED_OS ? VPMU_RING_OS : 0) |
                     (ctrl & FIXED_USR ? VPMU_RING_USR : 0);
    VPMUCounter *c = vpmu_start(pmu, idx, rings, tanks[idx - VPMU_FIXED0],
                                idx >= SLOTS_COUNTER ? pmu->core->width : 1);

    c->status = BIT_ULL(idx);
    c->pmi = ctrl & FIXED_PMI;
}

static void core_program(X86VPMU *pmu)
{
    if (pmu->global_status & STATUS_CTR_FRZ) {
        return;
    }
    vpmu_for_each_bit(i, pmu->global_ctrl & pmu->core->counters) {
        uint64_t evtsel = pmu->counter[i].evtsel;

        if (i >= VPMU_FIXED0) {
            start_fixed(pmu, i);
        } else {
            vpmu_start_selected(pmu, i, extract64(evtsel, 0, 8),
                                extract64(evtsel, 8, 8) |
                                extract64(evtsel, EVTSEL_UMASK2_SHIFT, 8) << 8);
        }
    }
}

static bool core_pmi(X86VPMU *pmu)
{
    if (!(pmu->debugctl & DEBUGCTL_FREEZE_ON_PMI)) {
        return false;
    }
    if (pmu->core->version >= 4) {
        pmu->global_status |= STATUS_CTR_FRZ;
    } else {
        pmu->global_ctrl = 0;
    }
    return true;
}

const VPMUFeature intel_core = {
    .rdmsr = core_rdmsr,
    .rdpmc = core_rdpmc,
    .wrmsr = core_wrmsr,
    .program = core_program,
    .pmi = core_pmi,
};
