/*
 * Virtual PMU: PEBS through the debug store, in formats 2 to 6
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/log.h"
#include "record.h"

#define MSR_PEBS_ENABLE         0x3f1
#define MSR_PEBS_DATA_CFG       0x3f2

#define ENABLE_LATENCY_SHIFT    32

#define CFG_MEMORY              BIT_ULL(0)
#define CFG_GPRS                BIT_ULL(1)
#define CFG_XMMS                BIT_ULL(2)
#define CFG_LBRS                BIT_ULL(3)
#define CFG_COUNTERS            BIT_ULL(4)
#define CFG_METRICS             BIT_ULL(5)
#define CFG_LBR_ENTRIES_SHIFT   24
#define CFG_GP_SHIFT            32
#define CFG_FIXED_SHIFT         48

#define RECORD_SIZE_SHIFT       48

/* The 64-bit DS buffer management area, in quadwords */
enum {
    DS_PEBS_INDEX = 5,
    DS_PEBS_MAXIMUM,
    DS_PEBS_THRESHOLD,
    DS_PEBS_RESET,
    DS_MAX_QUADS = DS_PEBS_RESET + VPMU_NR_VISIBLE,
};

/* Formats 2 and 3 */
static void format_fixed(X86VPMU *pmu, const VPMURetired *r, Record *rec)
{
    static const uint8_t order[8] = {
        R_EAX, R_EBX, R_ECX, R_EDX, R_ESI, R_EDI, R_EBP, R_ESP
    };
    bool format3 = pmu->core->pebs_format == 3;
    RecordData data = record_data(pmu, r);

    record_put(rec, r->flags);
    record_put(rec, r->next_ip);
    for (int i = 0; i < RECORD_NR_REGS; i++) {
        record_put(rec,
                   record_reg(pmu, r, i < ARRAY_SIZE(order) ? order[i] : i));
    }
    /* Format 2 shows every overflow, and not which one the record is for. */
    record_put(rec, format3 ? r->records : pmu->global_status);
    record_put(rec, data.address);
    record_put(rec, data.source);
    record_put_zeros(rec, 1);           /* latency */
    record_put(rec, r->ip);
    record_put_zeros(rec, 1);           /* TSX abort information */
    if (format3) {
        record_put(rec, vpmu_tsc(pmu));
    }
}

/* PEBS_DATA_CFG, if it applies to one of @counters */
static uint64_t groups_of(X86VPMU *pmu, uint64_t counters)
{
    vpmu_for_each_bit(i, counters) {
        if (i < VPMU_FIXED0 ? pmu->counter[i].evtsel & EVTSEL_ADAPTIVE
                            : intel_fixed_ctrl(pmu, i) & FIXED_ADAPTIVE) {
            return pmu->pebs_data_cfg;
        }
    }
    return 0;
}

/* Formats 4 to 6 */
static void format_adaptive(X86VPMU *pmu, const VPMURetired *r, uint64_t cfg,
                            Record *rec)
{
    record_put_zeros(rec, 1);           /* groups and size, below */
    record_put(rec, r->ip);
    record_put(rec, r->records);
    record_put(rec, vpmu_tsc(pmu));
    if (cfg & CFG_MEMORY) {
        RecordData data = record_data(pmu, r);

        record_put(rec, data.address);
        record_put(rec, data.source);
        record_put_zeros(rec, 2);       /* latency, TSX abort information */
    }
    if (cfg & CFG_GPRS) {
        record_put_gprs(rec, pmu, r);
    }
    if (cfg & CFG_XMMS) {
        record_put_xmms(rec, pmu);
    }
    if (cfg & CFG_LBRS) {
        record_put_branches(rec, pmu,
                            extract64(cfg, CFG_LBR_ENTRIES_SHIFT, 8) + 1);
    }
    if (cfg & (CFG_COUNTERS | CFG_METRICS)) {
        uint64_t named = extract64(cfg, CFG_GP_SHIFT, 16) |
                         extract64(cfg, CFG_FIXED_SHIFT, 8) << VPMU_FIXED0;

        named &= cfg & CFG_COUNTERS ? pmu->core->counters : 0;
        record_put_counters(rec, pmu, named, cfg & CFG_METRICS);
    }
    rec->quad[0] = cpu_to_le64((uint32_t)cfg |
                               (uint64_t)rec->len * 8 << RECORD_SIZE_SHIFT);
}

/* Before format 5, there are reload values for only 8 general counters. */
static int reset_slot(X86VPMU *pmu, int idx)
{
    if (idx >= VPMU_FIXED0 && pmu->core->pebs_format < 5) {
        idx += 8 - VPMU_FIXED0;
    }
    return DS_PEBS_RESET + idx;
}

/*
 * If the record cannot be written, the counters are not reloaded either, and
 * their overflow bits stay set.
 */
static void pebs_overflow(X86VPMU *pmu, const VPMURetired *r)
{
    uint64_t ds[DS_MAX_QUADS], cfg = 0, index, maximum, size;
    Record rec;

    if (!r->records || !intel_has_ds(pmu->core) ||
        !intel_ds_access(pmu, pmu->ds_area, ds,
                         (reset_slot(pmu, 63 - clz64(r->records)) + 1) * 8,
                         MMU_DATA_LOAD)) {
        return;
    }

    rec.len = 0;
    if (intel_has_pebs_baseline(pmu->core)) {
        cfg = groups_of(pmu, r->records);
        format_adaptive(pmu, r, cfg, &rec);
    } else {
        format_fixed(pmu, r, &rec);
    }

    size = rec.len * 8;
    index = le64_to_cpu(ds[DS_PEBS_INDEX]);
    maximum = le64_to_cpu(ds[DS_PEBS_MAXIMUM]);
    if (index > maximum || size > maximum - index) {
        qemu_log_mask(LOG_GUEST_ERROR, "vpmu: the PEBS buffer is full\n");
        pmu->global_status |= STATUS_OVF_BUFFER;
        return;
    }
    ds[DS_PEBS_INDEX] = cpu_to_le64(index + size);
    if (!intel_ds_access(pmu, index, rec.quad, size, MMU_DATA_STORE) ||
        !intel_ds_access(pmu, pmu->ds_area + DS_PEBS_INDEX * 8,
                         &ds[DS_PEBS_INDEX], 8, MMU_DATA_STORE)) {
        return;
    }

    if (cfg & CFG_METRICS) {
        intel_metrics_clear(pmu);
    }
    vpmu_for_each_bit(i, r->records) {
        pmu->counter[i].value = le64_to_cpu(ds[reset_slot(pmu, i)]) &
                                VPMU_COUNTER_MAX;
    }
    record_clear_status(pmu, r);
    if (index + size == maximum) {
        pmu->global_status |= STATUS_OVF_BUFFER;
    }
    if (index + size >= le64_to_cpu(ds[DS_PEBS_THRESHOLD])) {
        pmu->global_status |= STATUS_OVF_BUFFER;
        vpmu_request(pmu, VPMU_LINE_PMI, true);
    }
}

static uint64_t enable_bits(const VPMUCore *core)
{
    uint64_t gp = vpmu_gp_mask(core);

    return intel_has_pebs_baseline(core) ? core->counters
                                         : gp | gp << ENABLE_LATENCY_SHIFT;
}

static uint64_t data_cfg_bits(const VPMUCore *core)
{
    uint64_t bits = CFG_MEMORY | CFG_GPRS | CFG_XMMS | CFG_LBRS |
                    MAKE_64BIT_MASK(CFG_LBR_ENTRIES_SHIFT, 8);

    if (core->pebs_format >= 6) {
        bits |= CFG_COUNTERS | (core->metrics ? CFG_METRICS : 0) |
                vpmu_gp_mask(core) << CFG_GP_SHIFT |
                core->counters >> VPMU_FIXED0 << CFG_FIXED_SHIFT;
    }
    return bits;
}

static bool has_data_cfg(const VPMUCore *core)
{
    return intel_has_ds(core) && intel_has_pebs_baseline(core);
}

static VPMUAccess pebs_rdmsr(X86VPMU *pmu, uint32_t msr, uint64_t *val)
{
    switch (msr) {
    case MSR_PEBS_ENABLE:
        return intel_has_ds(pmu->core) ? vpmu_give(val, pmu->pebs_enable)
                                       : VPMU_FAULT;
    case MSR_PEBS_DATA_CFG:
        return has_data_cfg(pmu->core) ? vpmu_give(val, pmu->pebs_data_cfg)
                                       : VPMU_FAULT;
    }
    return VPMU_NOT_OURS;
}

static VPMUAccess pebs_wrmsr(X86VPMU *pmu, uint32_t msr, uint64_t val)
{
    const VPMUCore *core = pmu->core;

    switch (msr) {
    case MSR_PEBS_ENABLE:
        return intel_has_ds(core)
               ? vpmu_store(&pmu->pebs_enable, val, enable_bits(core))
               : VPMU_FAULT;
    case MSR_PEBS_DATA_CFG:
        return has_data_cfg(core)
               ? vpmu_store(&pmu->pebs_data_cfg, val, data_cfg_bits(core))
               : VPMU_FAULT;
    }
    return VPMU_NOT_OURS;
}

static void pebs_program(X86VPMU *pmu)
{
    /* On the older cores, bits 32 and up turn on load latency instead. */
    uint64_t able = intel_has_pebs_baseline(pmu->core)
                    ? pmu->core->counters : vpmu_gp_mask(pmu->core);

    vpmu_for_each_bit(i, pmu->pebs_enable & able & pmu->live) {
        pmu->counter[i].pebs = pmu->counter[i].event.precise;
    }
}

static void pebs_init_signal(X86VPMU *pmu)
{
    pmu->pebs_enable = 0;
}

const VPMUFeature intel_pebs = {
    .rdmsr = pebs_rdmsr,
    .wrmsr = pebs_wrmsr,
    .program = pebs_program,
    .overflow = pebs_overflow,
    .init_signal = pebs_init_signal,
};
