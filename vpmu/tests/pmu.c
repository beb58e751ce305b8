/*
 * A small driver for the counters
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"

int pmis;
Frame pmi_frame;

uint64_t all_counters(void)
{
    return BITS(model->gp) | model->fixed << FIXED(0);
}

uint64_t plain_counters(void)
{
    return all_counters() & BITS(model->slots == 1 ? SLOTS + 1 : SLOTS);
}

int next_bit(uint64_t mask, int from)
{
    return from < 64 && mask >> from ? from + __builtin_ctzll(mask >> from)
                                     : 64;
}

uint32_t counter_msr(int counter)
{
    if (core_is(ZEN)) {
        return AMD_CTR(counter);
    }
    if (model->version >= 6) {
        return V6_CTR(counter);
    }
    return counter < FIXED(0) ? A_PMC0 + counter
                              : FIXED_CTR0 + counter - FIXED(0);
}

uint32_t evtsel_msr(int counter)
{
    if (core_is(ZEN)) {
        return AMD_CTL(counter);
    }
    return model->version >= 6 ? CFG_A(counter) : EVTSEL0 + counter;
}

uint64_t counter_read(int counter)
{
    return rdmsr(counter_msr(counter));
}

void counter_write(int counter, uint64_t value)
{
    wrmsr(counter_msr(counter), value);
}

uint64_t overflow_after(uint64_t n)
{
    return BIT(WIDTH) - n;
}

static void reset_counters(void)
{
    for_each_counter(i) {
        if (i < FIXED(0)) {
            wrmsr(evtsel_msr(i), 0);
        }
        counter_write(i, 0);
    }
}

static void reset_amd(void)
{
    apic_write(APIC_EXTENDED(1), LVT_MASKED);
    wrmsr(IBS_OP_CTL, 0);
    wrmsr(IBS_FETCH_CTL, 0);
    reset_counters();
    if (model->amd_version >= 2) {
        wrmsr(AMD_GLOBAL_CTRL, 0);
        wrmsr(AMD_STATUS_CLEAR, all_counters());
    }
}

static void reset_intel(void)
{
    wrmsr(GLOBAL_CTRL, 0);
    wrmsr(DEBUGCTL, 0);
    wrmsr(FIXED_CTR_CTRL, 0);
    if (has_ds()) {
        wrmsr(PEBS_ENABLE, 0);
        wrmsr(DS_AREA, 0);
    } else {
        wrmsr(PEBS_INDEX, 0);
        wrmsr(PEBS_BASE, 0);
    }
    if (has_data_cfg()) {
        wrmsr(PEBS_DATA_CFG, 0);
    }
    for_each_bit(i, model->acr) {
        wrmsr(CFG_B(i), 0);
    }
    for_each_bit(i, has_arch_pebs() ? all_counters() : model->acr) {
        wrmsr(CFG_C(i), 0);
    }
    reset_counters();
    if (model->metrics) {
        wrmsr(PERF_METRICS, 0);
    }
    if (has_arch_lbr()) {
        wrmsr(LBR_CTL, 0);
        wrmsr(LBR_DEPTH, model->lbr_depth);
    } else if (has_old_lbr()) {
        wrmsr(LBR_SELECT, 0);
        lbr_clear();
    }
    wrmsr(GLOBAL_STATUS_RESET, rdmsr(GLOBAL_STATUS));
}

void pmu_reset(void)
{
    apic_write(APIC_LVTPC, LVT_MASKED);
    if (core_is(ZEN)) {
        reset_amd();
    } else {
        reset_intel();
    }

    /* Let a PMI that is on its way run into the mask. */
    for (uint64_t i = 0; i < option_skid; i++) {
        asm volatile("");
    }
}

void program(int counter, uint64_t evtsel, uint64_t value)
{
    counter_write(counter, value);
    if (counter < FIXED(0)) {
        wrmsr(evtsel_msr(counter), evtsel | EN);
    } else {
        int shift = 4 * (counter - FIXED(0));
        uint64_t others = rdmsr(FIXED_CTR_CTRL) & ~((BIT(32) | 0xf) << shift);
        uint64_t ctrl = (evtsel & OS ? 1 : 0) | (evtsel & USR ? 2 : 0) |
                        (evtsel & INT ? 8 : 0) |
                        (evtsel & ADAPTIVE ? BIT(32) : 0);

        wrmsr(FIXED_CTR_CTRL, others | ctrl << shift);
    }
}

void start_counter(int counter, uint64_t evtsel, uint64_t value)
{
    uint32_t ctrl = core_is(ZEN) ? AMD_GLOBAL_CTRL : GLOBAL_CTRL;

    program(counter, evtsel, value);
    if (model->amd_version != 1) {
        wrmsr(ctrl, rdmsr(ctrl) | BIT(counter));
    }
}

void start_metrics(uint64_t evtsel)
{
    program(SLOTS, evtsel, 0);
    wrmsr(PERF_METRICS, 0);
    wrmsr(GLOBAL_CTRL, rdmsr(GLOBAL_CTRL) | BIT(SLOTS) | GLOBAL_METRICS);
}

void set_reload(int counter, uint64_t causes, uint32_t period)
{
    wrmsr(CFG_B(counter), causes);
    wrmsr(CFG_C(counter), (rdmsr(CFG_C(counter)) & ~BITS(32)) | -period);
}

uint64_t branch_event(void)
{
    return core_is(ZEN) ? AMD_BRANCHES : BRANCHES;
}

uint64_t fp_event(uint64_t umask)
{
    if (core_is(SKYMONT)) {
        return FP_ARITH((umask & 0x15) << 1 | (umask & 0x2a) >> 1);
    }
    return core_is(PANTHER_COVE) ? umask << 8 | 0xc8 : FP_ARITH(umask);
}

uint64_t stepping_event(void)
{
    return (core_is(ZEN) ? AMD_CYCLES : CYCLES) | USR | CMASK(1) | EDGE;
}

void force_stepping(void)
{
    start_counter(3, stepping_event(), 0);
}

uint64_t count_user(uint64_t evtsel, void (*fn)(void))
{
    start_counter(0, evtsel | USR, 0);
    run_user(fn);
    return counter_read(0);
}

static void note_pmi(Frame *frame)
{
    if (!pmis++) {
        pmi_frame = *frame;
    }
}

static void catch_nmis(int lvt)
{
    pmis = 0;
    handlers[VECTOR_NMI] = note_pmi;
    apic_write(lvt, LVT_NMI);
}

void catch_pmis(void)
{
    catch_nmis(APIC_LVTPC);
}

void catch_ibs(void)
{
    catch_nmis(APIC_EXTENDED(1));
}
