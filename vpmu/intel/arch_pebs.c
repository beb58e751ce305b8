/*
 * Virtual PMU: architectural PEBS, which is set up in MSRs alone
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/log.h"
#include "qemu/rcu.h"
#include "exec/memory.h"
#include "record.h"

#define MSR_PEBS_BASE           0x3f4
#define MSR_PEBS_INDEX          0x3f5

#define SUBLEAF_GROUPS          4
#define SUBLEAF_COUNTERS        5

#define BASE_SIZE               MAKE_64BIT_MASK(0, 4)
#define BASE_ADDRESS_SHIFT      12

/* The offsets in PEBS_INDEX count this many bytes. */
#define UNIT                    16
#define OFFSET_BITS             23
#define INDEX_WRITE_SHIFT       4
#define INDEX_FULL              BIT_ULL(31)
#define INDEX_THRESHOLD_ON      BIT_ULL(32)
#define INDEX_THRESHOLD_SHIFT   36
#define INDEX_BITS  (MAKE_64BIT_MASK(INDEX_WRITE_SHIFT, OFFSET_BITS) | \
                     MAKE_64BIT_MASK(INDEX_THRESHOLD_SHIFT, OFFSET_BITS) | \
                     INDEX_FULL | INDEX_THRESHOLD_ON)

/* CFG_C.  A record's header has its groups in the same bits. */
#define CFG_RECORDABLE          BIT_ULL(35)
#define CFG_GP                  BIT_ULL(36)
#define CFG_FIXED               BIT_ULL(37)
#define CFG_METRICS             BIT_ULL(38)
#define CFG_LBR_SHIFT           40          /* 8, 16, or all entries */
#define CFG_LBR                 MAKE_64BIT_MASK(CFG_LBR_SHIFT, 2)
#define CFG_XMMS                BIT_ULL(49)
#define CFG_GPRS                BIT_ULL(61)
#define CFG_MEMORY              BIT_ULL(62)
#define CFG_ENABLE              BIT_ULL(63)
#define CFG_SNAPSHOT            (CFG_GP | CFG_FIXED | CFG_METRICS)
#define CFG_GROUPS              (CFG_SNAPSHOT | CFG_LBR | CFG_XMMS | \
                                 CFG_GPRS | CFG_MEMORY)

#define HEADER_64_BIT           BIT_ULL(30)
#define HEADER_BASIC            BIT_ULL(63)

static uint64_t recordable(X86VPMU *pmu, uint64_t groups)
{
    uint64_t counters = 0;

    vpmu_for_each_bit(i, pmu->core->counters) {
        if ((pmu->cfg.c[i] & CFG_RECORDABLE) &&
            (groups & (i < VPMU_FIXED0 ? CFG_GP : CFG_FIXED))) {
            counters |= BIT_ULL(i);
        }
    }
    return counters;
}

static void format(X86VPMU *pmu, const VPMURetired *r, uint64_t groups,
                   Record *rec)
{
    bool is_64_bit = pmu->cpu->env.hflags & HF_CS64_MASK;

    rec->len = 0;
    record_put_zeros(rec, 2);           /* the header, below */
    record_put(rec, r->ip);
    record_put(rec, r->records);
    record_put(rec, vpmu_tsc(pmu));
    record_put_zeros(rec, 3);           /* the retire latency is not valid */
    if (groups & CFG_MEMORY) {
        RecordData data = record_data(pmu, r);

        record_put(rec, data.address);
        record_put_zeros(rec, 4);
        record_put(rec, data.source);
        record_put_zeros(rec, 2);       /* latency, TSX abort information */
    }
    if (groups & CFG_GPRS) {
        record_put_gprs(rec, pmu, r);
        record_put_zeros(rec, 2);       /* the shadow stack pointer */
    }
    if (groups & CFG_XMMS) {
        record_put(rec, XSTATE_SSE_MASK);
        record_put_zeros(rec, 1);
        record_put_xmms(rec, pmu);
    }
    if (groups & CFG_LBR) {
        int depth = intel_arch_lbr_depth(pmu);
        int asked = 8 * extract64(groups, CFG_LBR_SHIFT, 2);

        record_put_zeros(rec, 1);
        record_put(rec, pmu->arch_lbr.ctl);
        record_put(rec, depth);
        record_put_zeros(rec, 3);       /* the last event record */
        record_put_branches(rec, pmu, asked <= 16 ? asked : depth);
    }
    if (groups & CFG_SNAPSHOT) {
        record_put_counters(rec, pmu, recordable(pmu, groups),
                            groups & CFG_METRICS);
    }
    record_put_zeros(rec, rec->len % (UNIT / 8));
    rec->quad[0] = cpu_to_le64(HEADER_BASIC | groups | rec->len * 8 |
                               (is_64_bit ? HEADER_64_BIT : 0));
}

/* A device must not see the write, as this is no instruction's access. */
static bool write_ram(X86VPMU *pmu, hwaddr addr, const Record *rec)
{
    AddressSpace *as = CPU(pmu->cpu)->as;
    hwaddr size = rec->len * 8, len = size, offset;
    MemoryRegion *mr;

    RCU_READ_LOCK_GUARD();
    mr = address_space_translate(as, addr, &offset, &len, true,
                                 MEMTXATTRS_UNSPECIFIED);
    if (len < size || !memory_region_is_ram(mr) || memory_region_is_rom(mr)) {
        qemu_log_mask(LOG_GUEST_ERROR, "vpmu: PEBS address 0x%" HWADDR_PRIx
                      " is not writable RAM\n", addr);
        return false;
    }
    return address_space_write(as, addr, MEMTXATTRS_UNSPECIFIED, rec->quad,
                               size) == MEMTX_OK;
}

static void arch_pebs_overflow(X86VPMU *pmu, const VPMURetired *r)
{
    uint64_t at = extract64(pmu->pebs_index, INDEX_WRITE_SHIFT, OFFSET_BITS);
    uint64_t room = (BIT_ULL(BASE_ADDRESS_SHIFT) <<
                     (pmu->pebs_base & BASE_SIZE)) / UNIT;
    uint64_t groups = 0, end;
    Record rec;

    if (!r->records || !intel_has_arch_pebs(pmu->core) ||
        (pmu->cpu->env.hflags & HF_SMM_MASK)) {
        return;
    }
    vpmu_for_each_bit(i, r->records) {
        groups |= pmu->cfg.c[i] & CFG_GROUPS;
    }
    format(pmu, r, groups, &rec);

    end = at + rec.len * 8 / UNIT;
    if (end > MIN(room, BIT(OFFSET_BITS) - 1) ||
        (pmu->pebs_index & INDEX_FULL)) {
        qemu_log_mask(LOG_GUEST_ERROR, "vpmu: the PEBS buffer is full\n");
        pmu->pebs_index |= INDEX_FULL;
        return;
    }
    if (!write_ram(pmu, (pmu->pebs_base & ~BASE_SIZE) + at * UNIT, &rec)) {
        return;
    }
    pmu->pebs_index = deposit64(pmu->pebs_index, INDEX_WRITE_SHIFT, OFFSET_BITS,
                                end);

    if (groups & CFG_METRICS) {
        intel_metrics_clear(pmu);
    }
    vpmu_for_each_bit(i, r->records) {
        intel_reload_counter(pmu, i);
    }
    record_clear_status(pmu, r);
    if ((pmu->pebs_index & INDEX_THRESHOLD_ON) &&
        end >= extract64(pmu->pebs_index, INDEX_THRESHOLD_SHIFT, OFFSET_BITS)) {
        pmu->global_status |= STATUS_ARCH_PEBS;
        vpmu_request(pmu, VPMU_LINE_PMI, true);
    }
}

static void arch_pebs_cpuid(X86VPMU *pmu, VPMUCpuid *id)
{
    if (id->leaf != CPUID_LEAF_PERFMON_EXT || !intel_has_arch_pebs(pmu->core)) {
        return;
    }
    switch (id->subleaf) {
    case 0:
        id->eax |= BIT(SUBLEAF_GROUPS) | BIT(SUBLEAF_COUNTERS);
        break;
    case SUBLEAF_GROUPS:
        id->ebx = (CFG_RECORDABLE | CFG_GROUPS) >> 32;
        break;
    case SUBLEAF_COUNTERS:
        /* Each has PEBS, with a precise distribution. */
        id->eax = id->ebx = vpmu_gp_mask(pmu->core);
        id->ecx = id->edx = pmu->core->counters >> VPMU_FIXED0;
        break;
    }
}

/* The counter whose CFG_C is @msr, or -1 to leave that to reload.c */
static int cfg_c_counter(X86VPMU *pmu, uint32_t msr)
{
    int idx = intel_v6_counter(msr, COUNTER_CFG_C);

    return idx >= 0 && intel_has_arch_pebs(pmu->core) &&
           (pmu->core->counters & BIT_ULL(idx)) ? idx : -1;
}

static VPMUAccess arch_pebs_rdmsr(X86VPMU *pmu, uint32_t msr, uint64_t *val)
{
    int idx = cfg_c_counter(pmu, msr);

    if (idx >= 0) {
        return vpmu_give(val, pmu->cfg.c[idx]);
    }
    if (msr != MSR_PEBS_BASE && msr != MSR_PEBS_INDEX) {
        return VPMU_NOT_OURS;
    }
    if (!intel_has_arch_pebs(pmu->core)) {
        return VPMU_FAULT;
    }
    return vpmu_give(val, msr == MSR_PEBS_BASE ? pmu->pebs_base
                                               : pmu->pebs_index);
}

static VPMUAccess arch_pebs_wrmsr(X86VPMU *pmu, uint32_t msr, uint64_t val)
{
    int idx = cfg_c_counter(pmu, msr);

    if (idx >= 0) {
        return vpmu_store(&pmu->cfg.c[idx], val, UINT32_MAX | CFG_RECORDABLE |
                                                 CFG_GROUPS | CFG_ENABLE);
    }
    if (msr != MSR_PEBS_BASE && msr != MSR_PEBS_INDEX) {
        return VPMU_NOT_OURS;
    }
    if (!intel_has_arch_pebs(pmu->core)) {
        return VPMU_FAULT;
    }
    if (msr == MSR_PEBS_INDEX) {
        return vpmu_store(&pmu->pebs_index, val, INDEX_BITS);
    }
    return vpmu_store(&pmu->pebs_base, val, BASE_SIZE |
                      MAKE_64BIT_MASK(BASE_ADDRESS_SHIFT, pmu->cpu->phys_bits -
                                                          BASE_ADDRESS_SHIFT));
}

static void arch_pebs_program(X86VPMU *pmu)
{
    if (intel_has_arch_pebs(pmu->core)) {
        vpmu_for_each_bit(i, pmu->live & pmu->core->counters) {
            pmu->counter[i].pebs = pmu->cfg.c[i] & CFG_ENABLE;
        }
    }
}

static void arch_pebs_init_signal(X86VPMU *pmu)
{
    for (int i = 0; i < VPMU_NR_VISIBLE; i++) {
        pmu->cfg.c[i] &= ~CFG_ENABLE;
    }
}

const VPMUFeature intel_arch_pebs = {
    .cpuid = arch_pebs_cpuid,
    .rdmsr = arch_pebs_rdmsr,
    .wrmsr = arch_pebs_wrmsr,
    .program = arch_pebs_program,
    .overflow = arch_pebs_overflow,
    .init_signal = arch_pebs_init_signal,
};

static bool arch_pebs_needed(void *opaque)
{
    X86VPMU *pmu = opaque;

    return pmu->pebs_base || pmu->pebs_index;
}

const VMStateDescription vmstate_vpmu_arch_pebs = {
    .name = "x86-vpmu/arch-pebs",
    .version_id = 1,
    .minimum_version_id = 1,
    .needed = arch_pebs_needed,
    .fields = (const VMStateField[]) {
        VMSTATE_UINT64(pebs_base, X86VPMU),
        VMSTATE_UINT64(pebs_index, X86VPMU),
        VMSTATE_END_OF_LIST()
    }
};
