/*
 * Virtual PMU: how an Intel processor says what it has
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "hw/i386/apic.h"
#include "system/cpu-timers.h"
#include "intel.h"

#define CPUID_LEAF_PERFMON      0xa
#define CPUID_LEAF_TSC          0x15
#define CPUID_LEAF_FREQUENCY    0x16
#define CPUID_LEAF_HYBRID       0x1a

#define CPUID_7_0_EDX_HYBRID                BIT(15)
#define CPUID_7_1_EAX_PERFMON_EXT           BIT(8)
#define CPUID_A_EDX_ANYTHREAD_DEPRECATED    BIT(15)
#define CPUID_23_EBX_UMASK2                 BIT(0)

#define APIC_MHZ                1000

#define CAP_PEBS_TRAP           BIT_ULL(6)
#define CAP_PEBS_ARCH_REGS      BIT_ULL(7)
#define CAP_PEBS_FORMAT_SHIFT   8
#define CAP_FULL_WIDTH_WRITE    BIT_ULL(13)
#define CAP_PEBS_BASELINE       BIT_ULL(14)
#define CAP_METRICS             BIT_ULL(15)
#define CAP_METRICS_CLEAR       BIT_ULL(19)

#define MISC_ENABLE_PERFMON     BIT_ULL(7)
#define MISC_ENABLE_NO_DS       (BIT_ULL(11) | BIT_ULL(12))     /* BTS, PEBS */

#define EVENT_REF_CYCLES        0x013c

/* Unit mask and event, in the order of CPUID.0AH:EBX */
static const uint16_t architectural_events[] = {
    0x003c, 0x00c0, EVENT_REF_CYCLES, 0x4f2e, 0x412e, 0x00c4, 0x00c5, 0x01a4,
};

/* Reference cycles should be crystal ticks, which come once a nanosecond. */
static bool ref_cycles_keep_time(void)
{
    return icount_enabled() == ICOUNT_PRECISE && icount_to_ns(1) == 1;
}

static uint32_t events_unavailable(X86VPMU *pmu, int count)
{
    uint32_t unavailable = 0;

    for (int i = 0; i < count; i++) {
        uint16_t code = architectural_events[i];

        if (!vpmu_has_event(pmu, code & 0xff, code >> 8) ||
            (code == EVENT_REF_CYCLES && !ref_cycles_keep_time())) {
            unavailable |= BIT(i);
        }
    }
    return unavailable;
}

/* On a hybrid processor, this leaf has what both kinds of core have. */
static void perfmon_leaf(X86VPMU *pmu, VPMUCpuid *id)
{
    const VPMUModel *model = pmu->model;
    uint64_t counters = model->core->counters &
                        (model->odd_core ?: model->core)->counters;
    uint32_t fixed = counters >> VPMU_FIXED0;
    int version = pmu->core->version;
    int nr_events = counters & BIT_ULL(SLOTS_COUNTER) ? 8 : 7;

    id->eax = version | ctpop32(counters) << 8 | VPMU_COUNTER_BITS << 16 |
              nr_events << 24;
    id->ebx = events_unavailable(pmu, nr_events);
    id->ecx = 0;
    id->edx = ctpop32(fixed) | VPMU_COUNTER_BITS << 5;
    if (version >= 5) {
        id->ecx = fixed;
        id->edx |= CPUID_A_EDX_ANYTHREAD_DEPRECATED;
    }
}

/* Later features add their own subleaves. */
static void perfmon_ext_leaf(const VPMUCore *core, VPMUCpuid *id)
{
    id->eax = id->ebx = id->ecx = id->edx = 0;
    if (id->subleaf == 0) {
        id->eax = BIT(0) | BIT(1);
        id->ebx = core->umask2 ? CPUID_23_EBX_UMASK2 : 0;
        /* For software that works out the slots from the cycles */
        id->ecx = core->metrics ? 0 : core->width;
    } else if (id->subleaf == 1) {
        id->eax = vpmu_gp_mask(core);
        id->ebx = core->counters >> VPMU_FIXED0;
    }
}

static void identity_cpuid(X86VPMU *pmu, VPMUCpuid *id)
{
    const VPMUCore *core = pmu->core;

    switch (id->leaf) {
    case 1:
        id->ecx |= CPUID_EXT_PDCM;
        break;
    case CPUID_LEAF_FEATURES:
        if (id->subleaf == 0 && core->hybrid_type) {
            id->edx |= CPUID_7_0_EDX_HYBRID;
        } else if (id->subleaf == 1 && core->version >= 6) {
            id->eax |= CPUID_7_1_EAX_PERFMON_EXT;
        }
        break;
    case CPUID_LEAF_PERFMON:
        perfmon_leaf(pmu, id);
        break;
    /*
     * The APIC timer runs at 1 GHz. Giving the rates spares the guest its
     * calibration loops, which are slow with icount and fail on a busy host.
     */
    case CPUID_LEAF_TSC:
        id->eax = APIC_MHZ / VPMU_TSC_STEP_MHZ;
        id->ebx = vpmu_tsc_mhz() / VPMU_TSC_STEP_MHZ;
        id->ecx = APIC_MHZ * 1000000;
        break;
    case CPUID_LEAF_FREQUENCY:
        id->eax = id->ebx = vpmu_tsc_mhz();
        id->ecx = APIC_MHZ;
        break;
    case CPUID_LEAF_HYBRID:
        id->eax = core->hybrid_type;
        break;
    case CPUID_LEAF_PERFMON_EXT:
        if (core->version >= 6) {
            perfmon_ext_leaf(core, id);
        }
        break;
    }
}

static uint64_t capabilities(const VPMUCore *core)
{
    return core->lbr_format | CAP_PEBS_TRAP | CAP_PEBS_ARCH_REGS |
           core->pebs_format << CAP_PEBS_FORMAT_SHIFT | CAP_FULL_WIDTH_WRITE |
           (intel_has_pebs_baseline(core) ? CAP_PEBS_BASELINE : 0) |
           (core->metrics ? CAP_METRICS : 0) |
           (core->metrics_clear ? CAP_METRICS_CLEAR : 0);
}

static VPMUAccess identity_rdmsr(X86VPMU *pmu, uint32_t msr, uint64_t *val)
{
    switch (msr) {
    case MSR_IA32_PERF_CAPABILITIES:
        return vpmu_give(val, capabilities(pmu->core));
    case MSR_IA32_MISC_ENABLE:
        *val = (pmu->cpu->env.msr_ia32_misc_enable & ~MISC_ENABLE_NO_DS) |
               (intel_has_ds(pmu->core) ? 0 : MISC_ENABLE_NO_DS) |
               MISC_ENABLE_PERFMON;
        return VPMU_OK;
    }
    return VPMU_NOT_OURS;
}

static VPMUAccess identity_wrmsr(X86VPMU *pmu, uint32_t msr, uint64_t val)
{
    return msr == MSR_IA32_PERF_CAPABILITIES ? VPMU_FAULT : VPMU_NOT_OURS;
}

const VPMUFeature intel_identity = {
    .cpuid = identity_cpuid,
    .rdmsr = identity_rdmsr,
    .wrmsr = identity_wrmsr,
};

static void intel_realize(X86VPMU *pmu)
{
    CPUX86State *env = &pmu->cpu->env;

    env->cpuid_level = MAX(env->cpuid_level, CPUID_LEAF_FREQUENCY);
    if (pmu->core->hybrid_type) {
        env->cpuid_level = MAX(env->cpuid_level, CPUID_LEAF_HYBRID);
    }
    if (intel_has_arch_lbr(pmu->core)) {
        env->cpuid_level = MAX(env->cpuid_level, CPUID_LEAF_LBR);
    }
    if (pmu->core->version >= 6) {
        env->cpuid_level = MAX(env->cpuid_level, CPUID_LEAF_PERFMON_EXT);
        env->cpuid_level_func7 = MAX(env->cpuid_level_func7, 1);
    }
}

static bool intel_deliver(X86VPMU *pmu, VPMULine line)
{
    return apic_deliver_pmi(pmu->cpu->apic_state, true);
}

static const VPMURange foreign_msrs[] = {
    { 0x40, 0x7f },                     /* the LBR of Core 2 */
    { 0xc0000300, 0xc0000303 },         /* AMD's */
    { 0xc0010000, 0xc0010007 },
    { 0xc0010200, 0xc001020b },
    { 0xc0011030, 0xc001103b },
    { }
};

const VPMUVendor vpmu_intel = {
    .cpuid_name = CPUID_VENDOR_INTEL,
    .foreign_msrs = foreign_msrs,
    .realize = intel_realize,
    .deliver = intel_deliver,
    /* A record has the values from before an auto counter reload. */
    .features = (const VPMUFeature *const []) {
        &intel_identity, &intel_core, &intel_topdown, &intel_ds, &intel_pebs,
        &intel_arch_pebs, &intel_reload, &intel_lbr, &intel_arch_lbr,
        &intel_bts, NULL
    },
};
