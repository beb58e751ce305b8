/*
 * State that must survive migration, which the host does within each test
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"
#include "workloads.h"

TEST(every_register_keeps_its_value)
{
    apply_settings();
    await_migration();
    for (int i = 0; i < nr_settings; i++) {
        context("MSR", settings[i].msr);
        CHECK_EQ(rdmsr(settings[i].msr), settings[i].value);
    }
}

/* With a delay, the first sled leaves the record armed. */
static void start_intel(void)
{
    int last = model->gp - 1;

    pebs_init(4096);
    catch_pmis();
    start_counter(1, BRANCHES | USR, overflow_after(1));
    start_counter(FIXED(0), USR | INT, overflow_after(SLED_EVENTS + 20));
    start_pebs(last, INSTRUCTIONS | USR, SLED_EVENTS, NEVER);
    if (model->acr) {
        set_reload(4, BIT(4), 1000);
        start_counter(4, INSTRUCTIONS | USR, overflow_after(1000));
    }
    if (has_arch_lbr()) {
        wrmsr(LBR_CTL, CTL_ON | CTL_USR | CTL_RETURN);
    } else if (has_old_lbr()) {
        wrmsr(LBR_SELECT, LBR_NO_OS | BRANCH_FAR);
    }
    if (has_ds()) {
        bts_init(BTS_ROOMY);
        wrmsr(DEBUGCTL, BTS_ON | BTS_OFF_OS | (has_old_lbr() ? LBR_ON : 0));
    }
}

TEST(intel_goes_on)
{
    NEEDS(!core_is(ZEN), "an Intel CPU");
    start_intel();
    run_user(sled);
    await_migration();
    CHECK(rdmsr(GLOBAL_STATUS) & BIT(1));
    run_user(sled);

    CHECK_EQ(counter_read(1), 2 * USER_EXTRA - 1);
    CHECK_EQ(counter_read(FIXED(0)), SLED_EVENTS - 20);
    CHECK_EQ(pmi_frame.ip, (uint64_t)sled + 20 + option_skid);
    CHECK_EQ(records(), 1);
    CHECK_EQ(record_eventing_ip(0), option_delay
             ? (uint64_t)sled + option_delay - 1 : (uint64_t)leave_user);
    if (model->acr) {
        CHECK_EQ(counter_read(4),
                 overflow_after(1000) + 2 * SLED_EVENTS % 1000);
    }
    if (has_ds()) {
        /* Each run's IRET and RET, and the IRET of the PMI */
        CHECK_EQ(bts_records(), 5);
    }
    if (model->lbr_depth) {
        CHECK_EQ(lbr_entry(0).to, leave_user);
        CHECK_EQ(lbr_entry(1).to, leave_user);
        CHECK_EQ(lbr_entry(2).to, 0);
    }
}

/* One sled leaves fractions that PERF_METRICS doesn't show. */
static uint64_t metrics_of_two_runs(bool migrate)
{
    start_metrics(USR);
    run_user(sled);
    if (migrate) {
        await_migration();
    }
    run_user(fp_bursts);
    run_user(topdown_mix);
    return rdmsr(PERF_METRICS);
}

TEST(the_metrics_keep_their_fractions)
{
    NEEDS(model->metrics, "PERF_METRICS");
    CHECK_EQ(metrics_of_two_runs(true), metrics_of_two_runs(false));
}

TEST(amd_goes_on)
{
    uint64_t op, fetch;

    NEEDS(core_is(ZEN), "an AMD CPU");
    catch_pmis();
    catch_ibs();
    counter_write(1, 0xffff);
    wrmsr(AMD_CTL(1), AMD_MERGE | EN);
    start_counter(0, AMD_FLOPS(0xf) | USR | INT, overflow_after(50));
    start_counter(5, INSTRUCTIONS | USR | INT, overflow_after(1));
    run_user(flops);
    run_after_wrmsr(IBS_OP_CTL, OP_PERIOD(160) | OP_ENABLE, sled);
    run_after_wrmsr(IBS_FETCH_CTL, FETCH_PERIOD(320) | FETCH_ENABLE, sled);
    op = rdmsr(IBS_OP_RIP);
    fetch = rdmsr(IBS_FETCH_ADDRESS);
    pmis = 0;
    await_migration();

    CHECK_EQ(rdmsr(IBS_OP_RIP), op);
    CHECK_EQ(rdmsr(IBS_FETCH_ADDRESS), fetch);
    CHECK(rdmsr(IBS_OP_CTL) & OP_VALID);
    CHECK(rdmsr(IBS_FETCH_CTL) & FETCH_VALID);
    CHECK_EQ(apic_read(APIC_EXTENDED(1)), LVT_NMI);
    if (model->amd_version >= 2) {
        CHECK_EQ(rdmsr(AMD_GLOBAL_STATUS), BIT(5));
    }
    run_user(flops);
    run_user(sled);
    CHECK_EQ(rdpmc(0) & BITS(WIDTH), 30);
    CHECK_EQ(pmis, 1);
}

static bool ticked;

static void tick(Frame *frame)
{
    (void)frame;
    ticked = true;
    apic_write(APIC_EOI, 0);
}

/* The guest's clock stands still for most of a migration. */
TEST(the_deadline_stays_armed)
{
    uint64_t deadline = rdtsc() + BIT(30);

    NEEDS(core_is(ZEN), "the TSC-deadline timer");
    handlers[VECTOR_PMI] = tick;
    apic_write(APIC_LVT_TIMER, LVT_DEADLINE | VECTOR_PMI);
    wrmsr(TSC_DEADLINE, deadline);
    await_migration();
    CHECK(rdmsr(TSC_DEADLINE) == deadline || rdtsc() >= deadline);
    while (!ticked && rdtsc() < deadline + BIT(35)) {
        asm volatile("sti; nop; cli" : : : "memory");
    }
    CHECK(ticked);
    CHECK(rdtsc() >= deadline);
}
