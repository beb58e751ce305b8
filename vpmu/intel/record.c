/*
 * Virtual PMU: the parts that PEBS records of several formats have
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "record.h"

/* For a load and for a store alike */
#define SOURCE_L1_HIT       1

/* Two quadwords follow: the slots and PERF_METRICS. */
#define SNAPSHOT_METRICS    3

RecordData record_data(X86VPMU *pmu, const VPMURetired *r)
{
    vpmu_for_each_bit(i, r->records) {
        const VPMUEvent *e = &pmu->counter[i].event;

        if (e->has_address) {
            return (RecordData) { vpmu_event_address(e, r), SOURCE_L1_HIT };
        }
    }
    return (RecordData) { };
}

uint64_t record_reg(X86VPMU *pmu, const VPMURetired *r, int reg)
{
    CPUX86State *env = &pmu->cpu->env;

    if (reg == R_ESP) {
        return r->sp;
    }
    return reg < 8 || (env->hflags & HF_LMA_MASK) ? env->regs[reg] : 0;
}

void record_put(Record *rec, uint64_t val)
{
    assert(rec->len < RECORD_MAX_QUADS);
    rec->quad[rec->len++] = cpu_to_le64(val);
}

void record_put_zeros(Record *rec, int quads)
{
    while (quads--) {
        record_put(rec, 0);
    }
}

void record_put_gprs(Record *rec, X86VPMU *pmu, const VPMURetired *r)
{
    record_put(rec, r->flags);
    record_put(rec, r->next_ip);
    for (int i = 0; i < RECORD_NR_REGS; i++) {
        record_put(rec, record_reg(pmu, r, i));
    }
}

void record_put_xmms(Record *rec, X86VPMU *pmu)
{
    for (int i = 0; i < RECORD_NR_REGS; i++) {
        record_put(rec, pmu->cpu->env.xmm_regs[i].ZMM_Q(0));
        record_put(rec, pmu->cpu->env.xmm_regs[i].ZMM_Q(1));
    }
}

void record_put_branches(Record *rec, X86VPMU *pmu, int count)
{
    for (int age = 0; age < count; age++) {
        uint64_t entry[3];

        intel_lbr_entry(pmu, age, entry);
        for (int field = 0; field < ARRAY_SIZE(entry); field++) {
            record_put(rec, entry[field]);
        }
    }
}

void record_put_counters(Record *rec, X86VPMU *pmu, uint64_t counters,
                         bool metrics)
{
    record_put(rec, counters);
    record_put(rec, metrics ? SNAPSHOT_METRICS : 0);
    vpmu_for_each_bit(i, counters) {
        record_put(rec, pmu->counter[i].value);
    }
    if (metrics) {
        record_put(rec, pmu->counter[SLOTS_COUNTER].value);
        record_put(rec, intel_metrics_read(pmu));
    }
}

void record_clear_status(X86VPMU *pmu, const VPMURetired *r)
{
    vpmu_for_each_bit(i, r->records) {
        pmu->global_status &= ~(BIT_ULL(i) | pmu->counter[i].status);
    }
}
