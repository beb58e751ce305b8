/*
 * Virtual PMU: the architectural last branch record
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
/*
 * The entries are in the ring of lbr.c, and their MSRs are numbered from the
 * newest one.  Those beyond the chosen depth are always zero.
 */
#include "qemu/osdep.h"
#include "intel.h"

#define MSR_LBR_INFO0       0x1200
#define MSR_LBR_CTL         0x14ce
#define MSR_LBR_DEPTH       0x14cf
#define MSR_LBR_FROM0       0x1500
#define MSR_LBR_TO0         0x1600

#define CTL_ENABLE          BIT_ULL(0)
#define CTL_OS              BIT_ULL(1)
#define CTL_USR             BIT_ULL(2)
#define CTL_CALL_STACK      BIT_ULL(3)
#define CTL_BITS            (MAKE_64BIT_MASK(0, 4) | MAKE_64BIT_MASK(16, 7))

#define INFO_TYPE_SHIFT     56
#define INFO_BITS           (MAKE_64BIT_MASK(INFO_TYPE_SHIFT, 8) | UINT16_MAX)

/* Bit n stands for a depth of 8 * (n + 1). */
#define CPUID_EAX_DEPTHS    (BIT(0) | BIT(1) | BIT(3))
#define CPUID_EAX_LINEAR    BIT(31)
/* The filters by privilege level and by kind, and the call stack */
#define CPUID_EBX_CONTROLS  MAKE_64BIT_MASK(0, 3)
#define CPUID_ECX_TYPE      BIT(2)

static const struct {
    uint32_t filter;        /* the bit of the control that lets it pass */
    uint64_t type;
} kinds[VPMU_FAR + 1] = {
    [VPMU_COND_BACKWARD] = { BIT(16), 0 },
    [VPMU_COND_FORWARD] = { BIT(16), 0 },
    [VPMU_JUMP] = { BIT(17), 2 },
    [VPMU_JUMP_INDIRECT] = { BIT(18), 1 },
    [VPMU_CALL] = { BIT(19), 4 },
    [VPMU_CALL_INDIRECT] = { BIT(20), 3 },
    [VPMU_RETURN] = { BIT(21), 5 },
    [VPMU_FAR] = { BIT(22), 8 },
};

int intel_arch_lbr_depth(X86VPMU *pmu)
{
    return pmu->arch_lbr.depth ?: pmu->core->lbr_depth;
}

static bool is_depth(uint64_t depth)
{
    return depth % 8 == 0 && depth - 8 < 64 &&
           (CPUID_EAX_DEPTHS & BIT(depth / 8 - 1));
}

static bool is_recording(X86VPMU *pmu)
{
    return (pmu->arch_lbr.ctl & CTL_ENABLE) &&
           !(pmu->global_status & STATUS_LBR_FRZ);
}

static void arch_lbr_branch(X86VPMU *pmu, const VPMUBranch *b)
{
    uint64_t ctl = pmu->arch_lbr.ctl;
    int depth = intel_arch_lbr_depth(pmu);
    bool hides_source = !(ctl & (b->from_user ? CTL_USR : CTL_OS));

    if (b->is_debug_exception) {
        pmu->arch_lbr.ctl &= ~CTL_ENABLE;
    }
    if (!is_recording(pmu) || !(ctl & kinds[b->kind].filter) ||
        !(ctl & (b->to_user ? CTL_USR : CTL_OS)) ||
        ((ctl & CTL_CALL_STACK) && intel_lbr_unwinds(pmu, b))) {
        return;
    }
    intel_lbr_set(pmu, depth - 1, 0, 0, 0);
    intel_lbr_push(pmu, hides_source ? UINT64_MAX : b->from, b->to,
                   kinds[b->kind].type << INFO_TYPE_SHIFT);
}

static VPMUAccess find_entry(X86VPMU *pmu, uint32_t msr, uint64_t **reg)
{
    int age = msr % VPMU_MAX_LBR, at = intel_lbr_slot(pmu, age);

    switch (msr - age) {
    case MSR_LBR_FROM0:
        *reg = &pmu->lbr.from[at];
        break;
    case MSR_LBR_TO0:
        *reg = &pmu->lbr.to[at];
        break;
    case MSR_LBR_INFO0:
        *reg = &pmu->lbr.info[at];
        break;
    default:
        return VPMU_NOT_OURS;
    }
    return age < intel_arch_lbr_depth(pmu) ? VPMU_OK : VPMU_FAULT;
}

static VPMUAccess check_absent(uint32_t msr)
{
    uint32_t first = ROUND_DOWN(msr, VPMU_MAX_LBR);

    return msr == MSR_LBR_CTL || msr == MSR_LBR_DEPTH ||
           first == MSR_LBR_FROM0 || first == MSR_LBR_TO0 ||
           first == MSR_LBR_INFO0 ? VPMU_FAULT : VPMU_NOT_OURS;
}

static VPMUAccess arch_lbr_rdmsr(X86VPMU *pmu, uint32_t msr, uint64_t *val)
{
    VPMUAccess access;
    uint64_t *reg;

    if (!intel_has_arch_lbr(pmu->core)) {
        return check_absent(msr);
    }
    switch (msr) {
    case MSR_LBR_CTL:
        return vpmu_give(val, pmu->arch_lbr.ctl);
    case MSR_LBR_DEPTH:
        return vpmu_give(val, intel_arch_lbr_depth(pmu));
    }
    access = find_entry(pmu, msr, &reg);
    return access == VPMU_OK ? vpmu_give(val, *reg) : access;
}

static VPMUAccess arch_lbr_wrmsr(X86VPMU *pmu, uint32_t msr, uint64_t val)
{
    VPMUAccess access;
    uint64_t *reg;

    if (!intel_has_arch_lbr(pmu->core)) {
        return check_absent(msr);
    }
    switch (msr) {
    case MSR_LBR_CTL:
        return vpmu_store(&pmu->arch_lbr.ctl, val, CTL_BITS);
    case MSR_LBR_DEPTH:
        if (!is_depth(val)) {
            return VPMU_FAULT;
        }
        pmu->arch_lbr.depth = val;
        memset(&pmu->lbr, 0, sizeof(pmu->lbr));
        return VPMU_OK;
    }

    /* Unlike the older LBR, this one drops the bits that it has no room for. */
    access = find_entry(pmu, msr, &reg);
    if (access == VPMU_OK) {
        *reg = msr < MSR_LBR_FROM0 ? val & INFO_BITS
                                   : intel_canonical(pmu, val);
    }
    return access;
}

static void arch_lbr_cpuid(X86VPMU *pmu, VPMUCpuid *id)
{
    if (!intel_has_arch_lbr(pmu->core)) {
        return;
    }
    if (id->leaf == CPUID_LEAF_FEATURES && id->subleaf == 0) {
        id->edx |= CPUID_7_0_EDX_ARCH_LBR;
    } else if (id->leaf == CPUID_LEAF_LBR) {
        id->eax = CPUID_EAX_DEPTHS | CPUID_EAX_LINEAR;
        id->ebx = CPUID_EBX_CONTROLS;
        id->ecx = CPUID_ECX_TYPE;
        id->edx = 0;
    }
}

static void arch_lbr_program(X86VPMU *pmu)
{
    pmu->traces |= is_recording(pmu);
}

const VPMUFeature intel_arch_lbr = {
    .cpuid = arch_lbr_cpuid,
    .rdmsr = arch_lbr_rdmsr,
    .wrmsr = arch_lbr_wrmsr,
    .program = arch_lbr_program,
    .branch = arch_lbr_branch,
};

static bool arch_lbr_needed(void *opaque)
{
    X86VPMU *pmu = opaque;

    return pmu->arch_lbr.ctl || pmu->arch_lbr.depth;
}

static int arch_lbr_post_load(void *opaque, int version_id)
{
    X86VPMU *pmu = opaque;

    return intel_has_arch_lbr(pmu->core) && is_depth(intel_arch_lbr_depth(pmu))
           ? 0 : -EINVAL;
}

const VMStateDescription vmstate_vpmu_arch_lbr = {
    .name = "x86-vpmu/arch-lbr",
    .version_id = 1,
    .minimum_version_id = 1,
    .needed = arch_lbr_needed,
    .post_load = arch_lbr_post_load,
    .fields = (const VMStateField[]) {
        VMSTATE_UINT64(arch_lbr.ctl, X86VPMU),
        VMSTATE_UINT8(arch_lbr.depth, X86VPMU),
        VMSTATE_END_OF_LIST()
    }
};
