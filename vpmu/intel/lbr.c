/*
 * Virtual PMU: the last branch record, as it was before it became architectural
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
/* The ring, and the freeze on a PMI, also serve arch_lbr.c. */
#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "intel.h"

#define MSR_LBR_SELECT      0x1c8
#define MSR_LBR_TOS         0x1c9
#define MSR_LBR_FROM0       0x680
#define MSR_LBR_TO0         0x6c0
#define MSR_LBR_INFO0       0xdc0

/* Up to the call stack's, a set bit suppresses branches. */
#define SELECT_TO_OS        BIT_ULL(0)
#define SELECT_TO_USR       BIT_ULL(1)
#define SELECT_CALL_STACK   BIT_ULL(9)
#define SELECT_BITS         MAKE_64BIT_MASK(0, 10)

/* Format 4 has these at the top of FROM, and format 5 in INFO. */
#define FORMAT_WITH_INFO    5
#define FLAGS_SHIFT         61
#define INFO_BITS           (MAKE_64BIT_MASK(FLAGS_SHIFT, 3) | UINT16_MAX)

#define CALL_LENGTH         5

static const uint16_t select_bit[VPMU_FAR + 1] = {
    [VPMU_COND_BACKWARD] = BIT(2),
    [VPMU_COND_FORWARD] = BIT(2),
    [VPMU_CALL] = BIT(3),
    [VPMU_CALL_INDIRECT] = BIT(4),
    [VPMU_RETURN] = BIT(5),
    [VPMU_JUMP_INDIRECT] = BIT(6),
    [VPMU_JUMP] = BIT(7),
    [VPMU_FAR] = BIT(8),
};

static bool has_info(X86VPMU *pmu)
{
    return pmu->core->lbr_format == FORMAT_WITH_INFO;
}

static bool is_recording(X86VPMU *pmu)
{
    return intel_has_old_lbr(pmu->core) && (pmu->debugctl & DEBUGCTL_LBR) &&
           !(pmu->global_status & STATUS_LBR_FRZ);
}

void intel_lbr_set(X86VPMU *pmu, int age, uint64_t from, uint64_t to,
                   uint64_t info)
{
    int at = intel_lbr_slot(pmu, age);

    pmu->lbr.from[at] = from;
    pmu->lbr.to[at] = to;
    pmu->lbr.info[at] = info;
}

void intel_lbr_push(X86VPMU *pmu, uint64_t from, uint64_t to, uint64_t info)
{
    pmu->lbr.tos = intel_lbr_slot(pmu, -1);
    intel_lbr_set(pmu, 0, from, to, info);
}

bool intel_lbr_unwinds(X86VPMU *pmu, const VPMUBranch *b)
{
    if (b->kind == VPMU_RETURN) {
        intel_lbr_set(pmu, 0, 0, 0, 0);
        pmu->lbr.tos = intel_lbr_slot(pmu, 1);
        return true;
    }
    /* A call of the next instruction only fetches its address. */
    return b->kind == VPMU_CALL && b->to == b->from + CALL_LENGTH;
}

void intel_lbr_entry(X86VPMU *pmu, int age, uint64_t entry[3])
{
    entry[0] = entry[1] = entry[2] = 0;
    if (age < pmu->core->lbr_depth) {
        entry[0] = pmu->lbr.from[intel_lbr_slot(pmu, age)];
        entry[1] = pmu->lbr.to[intel_lbr_slot(pmu, age)];
        entry[2] = pmu->lbr.info[intel_lbr_slot(pmu, age)];
    }
}

static void lbr_branch(X86VPMU *pmu, const VPMUBranch *b)
{
    uint64_t select = pmu->lbr.select;

    if (b->is_debug_exception) {
        pmu->debugctl &= ~DEBUGCTL_LBR;
    }
    if (!is_recording(pmu) || (select & select_bit[b->kind]) ||
        (select & (b->to_user ? SELECT_TO_USR : SELECT_TO_OS)) ||
        ((select & SELECT_CALL_STACK) && intel_lbr_unwinds(pmu, b))) {
        return;
    }
    intel_lbr_push(pmu, has_info(pmu) ? b->from
                                      : extract64(b->from, 0, FLAGS_SHIFT),
                   b->to, 0);
}

static VPMUAccess find_register(X86VPMU *pmu, uint32_t msr, uint64_t **reg)
{
    int n = 0;

    switch (msr) {
    case MSR_LBR_SELECT:
        *reg = &pmu->lbr.select;
        break;
    case MSR_LBR_TOS:
        *reg = &pmu->lbr.tos;
        break;
    case MSR_LBR_FROM0 ... MSR_LBR_FROM0 + VPMU_MAX_LBR - 1:
        n = msr - MSR_LBR_FROM0;
        *reg = &pmu->lbr.from[n];
        break;
    case MSR_LBR_TO0 ... MSR_LBR_TO0 + VPMU_MAX_LBR - 1:
        n = msr - MSR_LBR_TO0;
        *reg = &pmu->lbr.to[n];
        break;
    case MSR_LBR_INFO0 ... MSR_LBR_INFO0 + VPMU_MAX_LBR - 1:
        if (!has_info(pmu)) {
            return VPMU_FAULT;
        }
        n = msr - MSR_LBR_INFO0;
        *reg = &pmu->lbr.info[n];
        break;
    default:
        return VPMU_NOT_OURS;
    }
    return intel_has_old_lbr(pmu->core) && n < pmu->core->lbr_depth
           ? VPMU_OK : VPMU_FAULT;
}

static VPMUAccess lbr_rdmsr(X86VPMU *pmu, uint32_t msr, uint64_t *val)
{
    uint64_t *reg;
    VPMUAccess access = find_register(pmu, msr, &reg);

    return access == VPMU_OK ? vpmu_give(val, *reg) : access;
}

static VPMUAccess lbr_wrmsr(X86VPMU *pmu, uint32_t msr, uint64_t val)
{
    uint64_t *reg, address = val;
    VPMUAccess access = find_register(pmu, msr, &reg);

    if (access != VPMU_OK) {
        return access;
    }
    if (msr == MSR_LBR_SELECT) {
        return vpmu_store(reg, val, SELECT_BITS);
    }
    if (msr == MSR_LBR_TOS) {
        return vpmu_store(reg, val, pmu->core->lbr_depth - 1);
    }
    if (msr >= MSR_LBR_INFO0) {
        return vpmu_store(reg, val, INFO_BITS);
    }
    if (msr < MSR_LBR_TO0 && !has_info(pmu)) {
        address = sextract64(val, 0, FLAGS_SHIFT);
    }
    if (!intel_is_canonical(pmu, address)) {
        return VPMU_FAULT;
    }
    *reg = val;
    return VPMU_OK;
}

static void lbr_program(X86VPMU *pmu)
{
    pmu->traces |= is_recording(pmu);
}

static bool lbr_pmi(X86VPMU *pmu)
{
    if (!(pmu->debugctl & DEBUGCTL_FREEZE_LBRS)) {
        return false;
    }
    if (pmu->core->version >= 4) {
        pmu->global_status |= STATUS_LBR_FRZ;
    } else {
        pmu->debugctl &= ~DEBUGCTL_LBR;
    }
    return true;
}

const VPMUFeature intel_lbr = {
    .rdmsr = lbr_rdmsr,
    .wrmsr = lbr_wrmsr,
    .program = lbr_program,
    .branch = lbr_branch,
    .pmi = lbr_pmi,
};

static bool lbr_needed(void *opaque)
{
    X86VPMU *pmu = opaque;

    return !buffer_is_zero(&pmu->lbr, sizeof(pmu->lbr));
}

const VMStateDescription vmstate_vpmu_lbr = {
    .name = "x86-vpmu/lbr",
    .version_id = 1,
    .minimum_version_id = 1,
    .needed = lbr_needed,
    .fields = (const VMStateField[]) {
        VMSTATE_UINT64(lbr.select, X86VPMU),
        VMSTATE_UINT64(lbr.tos, X86VPMU),
        VMSTATE_UINT64_ARRAY(lbr.from, X86VPMU, VPMU_MAX_LBR),
        VMSTATE_UINT64_ARRAY(lbr.to, X86VPMU, VPMU_MAX_LBR),
        VMSTATE_UINT64_ARRAY(lbr.info, X86VPMU, VPMU_MAX_LBR),
        VMSTATE_END_OF_LIST()
    }
};
