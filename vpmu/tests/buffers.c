/*
 * A small driver for what keeps records: both kinds of PEBS, BTS and the LBR
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"

DebugStore *const ds = (void *)KERNEL_PAGE;
Branch *const bts_buffer = (void *)(KERNEL_PAGE + ROOMY / 2);
uint64_t *const pebs_buffer = (void *)(KERNEL_PAGE + ROOMY);

void pebs_init(uint64_t size)
{
    int order = 0;

    if (has_ds()) {
        ds->base = ds->index = (uint64_t)pebs_buffer;
        ds->maximum = ds->base + size;
        ds->threshold = UINT64_MAX;
        memset(ds->reset, 0, sizeof(ds->reset));
        wrmsr(DS_AREA, (uint64_t)ds);
        return;
    }
    while (4096u << order < size) {
        order++;
    }
    wrmsr(PEBS_BASE, (uint64_t)pebs_buffer | order);
    wrmsr(PEBS_INDEX, INDEX_ENABLE | INDEX_THRESHOLD(INDEX_OFFSET));
}

void set_pebs_threshold(uint64_t bytes)
{
    if (has_ds()) {
        ds->threshold = ds->base + bytes;
    } else {
        wrmsr(PEBS_INDEX, pebs_bytes() | INDEX_ENABLE | INDEX_THRESHOLD(bytes));
    }
}

uint64_t pebs_bytes(void)
{
    return has_ds() ? ds->index - ds->base : rdmsr(PEBS_INDEX) & INDEX_OFFSET;
}

uint64_t threshold_status(void)
{
    return has_ds() ? STATUS_BUFFER : STATUS_ARCH_PEBS;
}

static void change_msr(uint32_t msr, uint64_t clear, uint64_t set)
{
    wrmsr(msr, (rdmsr(msr) & ~clear) | set);
}

void enable_pebs(int counter, bool on)
{
    uint64_t bit = has_ds() ? BIT(counter) : ARCH_ENABLE;

    change_msr(has_ds() ? PEBS_ENABLE : CFG_C(counter), bit, on ? bit : 0);
}

void set_pebs_period(int counter, uint64_t period)
{
    int first_fixed = model->pebs_format >= 5 ? 32 : 8;

    if (has_arch_pebs()) {
        change_msr(CFG_C(counter), BITS(32), (uint32_t)-period);
    } else if (counter < FIXED(0)) {
        ds->reset[counter] = overflow_after(period);
    } else {
        ds->reset[first_fixed + counter - FIXED(0)] = overflow_after(period);
    }
}

void start_pebs(int counter, uint64_t evtsel, uint64_t first, uint64_t period)
{
    set_pebs_period(counter, period);
    enable_pebs(counter, true);
    start_counter(counter, evtsel, overflow_after(first));
}

uint64_t ask_for_addresses(int counter)
{
    if (has_arch_pebs()) {
        change_msr(CFG_C(counter), 0, ARCH_MEMORY);
    } else if (has_data_cfg()) {
        change_msr(PEBS_DATA_CFG, 0, CFG_MEMORY);
    }
    return has_data_cfg() ? ADAPTIVE : 0;
}

uint64_t ask_for_snapshot(int counter, uint64_t counters)
{
    uint64_t gp = counters & BITS(32), fixed = counters >> FIXED(0) & 0xff;
    bool metrics = counters & GLOBAL_METRICS;

    if (has_ds()) {
        change_msr(PEBS_DATA_CFG, ~BITS(32) | CFG_METRICS,
                   CFG_COUNTERS | (metrics ? CFG_METRICS : 0) | gp << 32 |
                   fixed << 48);
        return ADAPTIVE;
    }
    for_each_counter(i) {
        change_msr(CFG_C(i), ARCH_RECORD_ME,
                   counters & BIT(i) ? ARCH_RECORD_ME : 0);
    }
    change_msr(CFG_C(counter), ARCH_GP | ARCH_FIXED | ARCH_METRICS,
               (gp ? ARCH_GP : 0) | (fixed ? ARCH_FIXED : 0) |
               (metrics ? ARCH_METRICS : 0));
    return 0;
}

/* One of three values: for fixed, adaptive and architectural records */
static int by_layout(int fixed, int adaptive, int architectural)
{
    if (has_arch_pebs()) {
        return architectural;
    }
    return has_data_cfg() ? adaptive : fixed;
}

int record_size(void)
{
    return by_layout(model->pebs_format == 2 ? 0xc0 : 0xc8, 0x20, 0x40);
}

static const uint64_t *next_record(const uint64_t *rec)
{
    int size = by_layout(record_size(), rec[0] >> 48, rec[0] & 0xffff);

    if (size < record_size()) {
        bail_out("a PEBS record has the size", size);
    }
    return rec + size / 8;
}

int records(void)
{
    const uint64_t *rec = pebs_buffer, *end = rec + pebs_bytes() / 8;
    int n;

    for (n = 0; rec < end; n++) {
        rec = next_record(rec);
    }
    return n;
}

const uint64_t *record(int n)
{
    static const uint64_t missing[512];
    const uint64_t *rec = pebs_buffer, *end = rec + pebs_bytes() / 8;

    while (n-- && rec < end) {
        rec = next_record(rec);
    }
    return rec < end ? rec : missing;
}

uint64_t record_eventing_ip(int n)
{
    return record(n)[by_layout(0xb0, 0x08, 0x10) / 8];
}

uint64_t record_counters(int n)
{
    return record(n)[by_layout(0x90, 0x10, 0x18) / 8];
}

uint64_t record_address(int n)
{
    return record(n)[by_layout(0x98, 0x20, 0x40) / 8];
}

uint64_t record_source(int n)
{
    return record(n)[by_layout(0xa0, 0x28, 0x68) / 8];
}

uint64_t record_latency(int n)
{
    return record(n)[by_layout(0xa8, 0x30, 0x70) / 8];
}

void bts_init(int count)
{
    ds->bts_base = ds->bts_index = (uint64_t)bts_buffer;
    ds->bts_maximum = (uint64_t)(bts_buffer + count);
    ds->bts_threshold = UINT64_MAX;
    wrmsr(DS_AREA, (uint64_t)ds);
}

int bts_records(void)
{
    return (ds->bts_index - ds->bts_base) / sizeof(Branch);
}

Branch lbr_entry(int age)
{
    int i;

    if (has_arch_lbr()) {
        return (Branch) {
            .from = rdmsr(ARCH_LBR_FROM0 + age),
            .to = rdmsr(ARCH_LBR_TO0 + age),
            .flags = rdmsr(ARCH_LBR_INFO0 + age),
        };
    }
    i = (rdmsr(LBR_TOS) - age) & (model->lbr_depth - 1);
    return (Branch) {
        .from = rdmsr(LBR_FROM0 + i),
        .to = rdmsr(LBR_TO0 + i),
        .flags = model->lbr_format >= 5 ? rdmsr(LBR_INFO0 + i) : 0,
    };
}

void lbr_clear(void)
{
    wrmsr(LBR_TOS, 0);
    for (int i = 0; i < model->lbr_depth; i++) {
        wrmsr(LBR_FROM0 + i, 0);
        wrmsr(LBR_TO0 + i, 0);
        if (model->lbr_format >= 5) {
            wrmsr(LBR_INFO0 + i, 0);
        }
    }
}
