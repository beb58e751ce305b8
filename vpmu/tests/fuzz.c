/*
 * Seeded random use and misuse of the PMU
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"
#include "workloads.h"

#define ABUSE_ROUNDS    20000
#define COMPARE_ROUNDS  100

#define PICK(list)      ((list)[next() % ARRAY_SIZE(list)])

/* splitmix64 */
static uint64_t next(void)
{
    uint64_t z = option_seed += 0x9e3779b97f4a7c15;

    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static bool one_in(int n)
{
    return next() % n == 0;
}

/* Each Intel core lacks a few of these. */
static uint64_t random_event(void)
{
    static const uint64_t amd[] = {
        AMD_CYCLES, INSTRUCTIONS, AMD_BRANCHES, 0x00c4, 0x00d1, 0x0129, 0x0229,
        0x0429, AMD_FLOPS(0x1), AMD_FLOPS(0xf), AMD_FLOPS(0xf), AMD_MERGE,
        0x03cb, 0x0027, AMD_FLOPS(0xf) | CMASK(2),
    };
    const uint64_t intel[] = {
        CYCLES, INSTRUCTIONS, BRANCHES, BRANCHES | CMASK(1) | INV,
        (core_is(ATOMS) ? 0xc000 : 0x2000) | BRANCHES, 0x0100 | BRANCHES,
        fp_event(0x01), fp_event(0x3f), FP_ARITH(0x3f), fp_event(1) | CMASK(2),
        LOADS, STORES, LOCKED_LOADS, SPLIT_LOADS, SPLIT_STORES,
        core_is(LION_COVE | PANTHER_COVE) ? 0x87d0 : 0x83d0,
        core_is(ATOMS) ? 0x0073 : model->slots > 1 ? 0x40ec : 0x40cc,
        core_is(ATOMS) ? 0x02c2 : core_is(HASWELL) ? 0x02c0 : 0x01a4,
    };

    return core_is(ZEN) ? PICK(amd) : PICK(intel);
}

/* Anywhere but in this program */
static uint64_t random_address(void)
{
    static const uint64_t bases[] = {
        KERNEL_PAGE + 0x10000, KERNEL_PAGE + 0x10000, KERNEL_PAGE + 0x10000,
        READ_ONLY_PAGE, ABSENT_PAGE, APIC_BASE, BIOS_ROM, BIT(31), BIT(32),
        BIT(47), BIT(63), UINT64_MAX - 4096,
    };

    return PICK(bases) + next() % 8192 - 4096;
}

static uint64_t random_evtsel(uint64_t r)
{
    return random_event() | EN | (r & (USR | OS | INT)) |
           (core_is(ZEN) ? 0 : r & ADAPTIVE) |
           (r & 7 ? 0 : r & (EDGE | INV | CMASK(3)));
}

static uint64_t random_cfg_c(uint64_t r)
{
    uint64_t flags = ARCH_GROUPS | ARCH_RECORD_ME | ARCH_ENABLE;

    return (has_arch_pebs() ? r & flags : 0) | (uint32_t)-(r % 100);
}

/* Mostly values that the register takes, or nothing much would run. */
static uint64_t random_value(uint32_t msr)
{
    uint64_t r = next(), counters = all_counters();
    uint64_t metrics = model->metrics ? GLOBAL_METRICS : 0;

    if (msr == DS_AREA) {
        return r & 3 ? (uint64_t)ds + (r & 0x30 ? 0 : r >> 58)
                     : random_address() | BIT(31);
    }
    if (msr == PEBS_BASE) {
        return (random_address() & ~BITS(12)) | r % 8;
    }
    if (one_in(8)) {
        return r >> next() % 64;
    }
    switch (msr) {
    case EVTSEL0 ... EVTSEL0 + MOST_GP - 1:
    case AMD_LEGACY_CTL0 ... AMD_LEGACY_CTL0 + 3:
        return random_evtsel(r);
    case AMD_CTL(0) ... AMD_CTR(5):
        return msr & 1 ? overflow_after(1 + r % 100) : random_evtsel(r);
    case V6_GP0 ... V6_FIXED0 + 4 * MOST_FIXED - 1:
        return msr % 4 == 1 ? random_evtsel(r) :
               msr % 4 == 2 ? r & r >> 8 & model->acr :
               msr % 4 == 3 ? random_cfg_c(r) : overflow_after(1 + r % 100);
    case FIXED_CTR_CTRL:
        return r & (r & BIT(63) ? 0xfff :
                    core_is(SKYMONT) ? 0x01110111ull << 32 | 0x0fff0fff
                                     : 0x11110000ffff);
    case GLOBAL_CTRL:
        return r & (counters | metrics);
    case PEBS_ENABLE:
    case AMD_GLOBAL_CTRL:
        return r & counters;
    case GLOBAL_STATUS_RESET:
        return core_is(ZEN) ? 0 : rdmsr(GLOBAL_STATUS);
    case GLOBAL_STATUS_SET:
        return r & (counters | metrics | STATUS_FROZEN | STATUS_LBR_FROZEN);
    case PEBS_DATA_CFG:
        return r & (model->pebs_format < 6 ? 0xff00000f :
                    0xff00001f | (metrics ? CFG_METRICS : 0) |
                    BITS(model->gp) << 32 | model->fixed << 48);
    case PEBS_INDEX:
        return (r & (r & 7 ? 0x1ff0 : INDEX_OFFSET | INDEX_FULL)) |
               INDEX_ENABLE | (r & INDEX_THRESHOLD(0x1ff0));
    case DEBUGCTL:
        return (r & r >> 32 & (FREEZE_ON_PMI | FREEZE_LBR_ON_PMI | BTS_INT |
                               BTS_OFF_USR | LBR_ON)) |
               (r & BIT(63) && has_ds() ? BTS_ON | (r & BTS_OFF_OS) : 0);
    case LBR_SELECT:
        return r & r >> 32 & BITS(10);
    case LBR_CTL:
        return (r | r >> 32) & (BITS(4) | CTL_ANY);
    case LBR_DEPTH:
        return r % 6 * 8;
    case LBR_TOS:
        return r % 32;
    case PERF_METRICS:
        return r & 1 ? r : r >> 32;
    case IBS_OP_CTL:
        return OP_ENABLE | (r & (BITS(4) | OP_COUNT(BITS(8)) | OP_COUNT_OPS));
    case IBS_FETCH_CTL:
        return FETCH_ENABLE | (r & 0xf000f);
    }
    return overflow_after(1 + r % 100);
}

static void random_write(void)
{
    static const struct {
        uint32_t first, count;
    } ranges[] = {
        { PMC0, MOST_GP }, { A_PMC0, MOST_GP }, { EVTSEL0, MOST_GP },
        { FIXED_CTR0, MOST_FIXED }, { FIXED_CTR_CTRL, 6 }, { GLOBAL_CTRL, 2 },
        { PEBS_ENABLE, 2 }, { PEBS_BASE, 2 }, { DS_AREA, 1 }, { DEBUGCTL, 1 },
        { PERF_METRICS, 1 }, { V6_GP0, 4 * MOST_GP },
        { V6_FIXED0, 4 * MOST_FIXED }, { LBR_SELECT, 2 }, { LBR_FROM0, 128 },
        { LBR_INFO0, 33 }, { AMD_CTL(0), 14 }, { AMD_LEGACY_CTL0, 8 },
        { AMD_GLOBAL_STATUS, 4 }, { IBS_FETCH_CTL, 12 }, { TSC_DEADLINE, 1 },
        { LBR_CTL, 2 }, { ARCH_LBR_FROM0, 33 }, { ARCH_LBR_TO0, 33 },
        { ARCH_LBR_INFO0, 33 },
    };
    int i = next() % ARRAY_SIZE(ranges);
    uint32_t msr = ranges[i].first + next() % ranges[i].count;

    /* Half of the writes go to a register that is surely there. */
    if (one_in(2)) {
        msr = settings[next() % nr_settings].msr;
    }
    wrmsr_faults(msr, random_value(msr));
}

static void scramble_debug_store(void)
{
    uint64_t running = rdmsr(GLOBAL_CTRL), debugctl = rdmsr(DEBUGCTL);
    uint64_t *field = (uint64_t *)ds;

    /* A half-written debug store might point into this program. */
    wrmsr(GLOBAL_CTRL, 0);
    wrmsr(DEBUGCTL, 0);
    for (unsigned i = 0; i < sizeof(*ds) / 8 + 8; i++) {
        field[i] = next() & 1 ? next() | BIT(62) : -(next() % 100);
    }

    /* BTS's and PEBS's base, index, maximum and threshold */
    for (int i = 0; i < 8; i += 4) {
        field[i] = random_address();
        field[i + 1] = random_address();
        field[i + 2] = next() & 1 ? field[i + 1] + next() % 16384 : next();
        field[i + 3] = field[i + 1] + next() % 1024;
    }
    wrmsr(DEBUGCTL, debugctl);
    wrmsr(GLOBAL_CTRL, running);
}

static void all_accesses(void)
{
    for (const Access *a = accesses; a < accesses_end; a++) {
        a->run();
    }
}

/* Random writes alone seldom get all of this right at once. */
static void start_sampling(void)
{
    if (core_is(ZEN)) {
        wrmsr_faults(IBS_OP_CTL, random_value(IBS_OP_CTL));
        return;
    }
    wrmsr(GLOBAL_STATUS_RESET, rdmsr(GLOBAL_STATUS));
    start_pebs(next() % model->gp, random_event() | USR, 1, 1 + next() % 50);
}

/* It changes whenever the PMU takes a sample. */
static uint64_t sample_mark(void)
{
    return core_is(ZEN) ? rdmsr(IBS_OP_RIP) : pebs_bytes();
}

TEST(nothing_upsets_the_emulator)
{
    static void (*const loads[])(void) = {
        medley, medley, all_accesses, topdown_mix, tour, flops,
    };
    int sampled = 0, traced = 0;

    catch_pmis();
    if (core_is(ZEN)) {
        catch_ibs();
    }
    for (int round = 0; round < ABUSE_ROUNDS; round++) {
        random_write();
        if (round % 64 == 0) {
            uint64_t mark, bts_index;

            if (has_ds()) {
                scramble_debug_store();
            }
            if (one_in(2)) {
                start_sampling();
            }
            mark = sample_mark();
            bts_index = ds->bts_index;

            apic_write(APIC_LVTPC, LVT_NMI);
            handle_awkward_traps();
            run_user(PICK(loads));
            sampled += sample_mark() != mark;
            traced += ds->bts_index != bts_index;

            /* A read of one of AMD's pairs has 64 bits. */
            for_each_bit(i, core_is(ZEN) ? 0x2a : all_counters()) {
                CHECK_EQ(counter_read(i) >> WIDTH, 0);
            }
        }
    }
    CHECK(sampled);
    CHECK_EQ(!!traced, has_ds());
    CHECK(pmis);

    pmu_reset();
    CHECK_EQ(count_user(INSTRUCTIONS, sled), SLED_EVENTS);
}

/* What a run leads to, as a digest of each part */
enum { COUNTS, STATUS, PMI, METRICS_WORD, PEBS, LBR, BTS, IBS, NR_PARTS };

static const char *const part_names[] = {
    "counts", "status", "PMI", "metrics", "PEBS", "LBR", "BTS", "IBS",
};

static uint64_t *digests;

static void mix(int part, uint64_t value)
{
    digests[part] = (digests[part] ^ value) * 0x100000001b3;
}

/* What workloads() turns on; the same instructions follow, stepped or not. */
static uint32_t tracer_msr;
static uint64_t tracer_value;

static void workloads(void)
{
    wrmsr(tracer_msr, tracer_value);
    run_user(medley);
    /* Its debug exceptions have turned the LBR off. */
    if (!core_is(ZEN)) {
        wrmsr(tracer_msr, tracer_value);
    }
    run_user(all_accesses);
    run_user(fp_bursts);
    run_user(flops);
    run_user(oddities);
    run_user(topdown_mix);
    run_user(sled);
    run_user(branch_mix);
    tracer_value = rdmsr(tracer_msr);
    wrmsr(tracer_msr, 0);
}

static void set_up_counter(int i, bool precise)
{
    uint64_t r = next(), period = 1 + (r >> 32) % (r & 0x300 ? 300 : 10);
    uint64_t evtsel = random_event() | USR | (r & 0x30 ? 0 : INT);

    if (precise) {
        enable_pebs(i, true);
        set_pebs_period(i, period + 8);
        evtsel |= ask_for_addresses(i);
        if (model->pebs_format >= 6 && one_in(2)) {
            ask_for_snapshot(i, next() & ~BIT(3) & (all_counters() |
                             (model->metrics ? GLOBAL_METRICS : 0)));
        }
    }
    if (model->acr & BIT(i) && one_in(2)) {
        set_reload(i, next() & model->acr & ~BIT(3), period + 8);
    }

    /* Without a global enable, ring 0 would count this set-up. */
    if (core_is(ZEN)) {
        start_counter(i, evtsel, overflow_after(period));
    } else {
        program(i, evtsel | (r & 3 ? 0 : OS), overflow_after(period));
    }
}

static void run_amd(bool stepped)
{
    catch_ibs();
    for_each_bit(i, all_counters() & ~BIT(3)) {
        set_up_counter(i, false);
    }
    tracer_msr = IBS_OP_CTL;
    tracer_value = one_in(2) ? OP_PERIOD(16 + next() % 8000) | OP_ENABLE : 0;
    if (stepped) {
        force_stepping();
    }
    workloads();
    mix(IBS, tracer_value);
    mix(IBS, tracer_value & OP_VALID ? rdmsr(IBS_OP_RIP) : 0);
    mix(STATUS, model->amd_version >= 2 ? rdmsr(AMD_GLOBAL_STATUS) : 0);
}

static void digest_records(void)
{
    int basic = record_size() / 8, memory = has_arch_pebs() ? 8 : 4;

    for (int n = 0, count = records(); n < count; n++) {
        mix(PEBS, record_eventing_ip(n));
        mix(PEBS, record_counters(n));
        mix(PEBS, record_address(n));
        if (model->pebs_format >= 6) {
            const uint64_t *rec = record(n);
            int size = has_ds() ? rec[0] >> 48 : rec[0] & 0xffff;

            for (int i = basic + memory; i < size / 8; i++) {
                mix(PEBS, rec[i]);
            }
        }
    }
    for (int age = 0; age < model->lbr_depth; age++) {
        mix(LBR, lbr_entry(age).from);
        mix(LBR, lbr_entry(age).to);
    }
    for (int n = 0; has_ds() && n < bts_records(); n++) {
        mix(BTS, bts_buffer[n].from);
        mix(BTS, bts_buffer[n].to);
    }
}

static void run_intel(bool stepped)
{
    uint64_t counters = (next() & next() & all_counters() & ~BIT(3)) | BIT(2);

    pebs_init(0x10000);
    for_each_bit(i, counters) {
        set_up_counter(i, (i < FIXED(0) || model->pebs_format >= 4) &&
                          one_in(2));
    }
    if (model->metrics && one_in(2)) {
        program(SLOTS, one_in(2) ? USR : USR | OS, 0);
        counters |= BIT(SLOTS) | GLOBAL_METRICS;
    }

    tracer_msr = DEBUGCTL;
    tracer_value = 0;
    if (has_ds()) {
        bts_init(BTS_ROOMY);
        tracer_value |= one_in(4) ? BTS_ON | (next() & BTS_OFF_OS) : 0;
    }
    if (has_arch_lbr() && one_in(3)) {
        wrmsr(DEBUGCTL, next() & FREEZE_LBR_ON_PMI);
        tracer_msr = LBR_CTL;
        tracer_value = CTL_ON | random_value(LBR_CTL);
    } else if (has_old_lbr() && one_in(3)) {
        wrmsr(LBR_SELECT, next() & next() & BITS(10));
        tracer_value |= LBR_ON | (next() & FREEZE_LBR_ON_PMI);
    }

    program(3, stepping_event(), 0);
    run_kernel(workloads, counters | (stepped ? BIT(3) : 0));
    sled();
    mix(STATUS, rdmsr(GLOBAL_STATUS));
    mix(METRICS_WORD, model->metrics ? rdmsr(PERF_METRICS) : 0);
    digest_records();
}

/* Counter 3 is kept for stepping; all else is set up at random. */
static void outcome(uint64_t seed, bool stepped, uint64_t *parts)
{
    digests = memset(parts, 0, NR_PARTS * sizeof(*parts));
    option_seed = seed;
    pmu_reset();
    catch_pmis();
    set_page_present(ABSENT_PAGE, false);
    if (core_is(ZEN)) {
        run_amd(stepped);
    } else {
        run_intel(stepped);
    }
    for_each_bit(i, all_counters() & ~BIT(3)) {
        mix(COUNTS, counter_read(i));
    }
    mix(PMI, pmis ? pmi_frame.ip : 0);
}

static bool has_part(int part)
{
    switch (part) {
    case STATUS:
        return model->amd_version != 1;
    case METRICS_WORD:
        return model->metrics;
    case PEBS:
        return model->pebs_format;
    case LBR:
        return model->lbr_depth;
    case BTS:
        return has_ds();
    case IBS:
        return core_is(ZEN);
    }
    return true;
}

TEST(whole_blocks_and_single_steps_agree)
{
    int exercised[NR_PARTS] = { };

    handle_awkward_traps();
    for (int round = 0; round < COMPARE_ROUNDS; round++) {
        uint64_t seed = next(), whole_blocks[NR_PARTS], stepped[NR_PARTS];

        outcome(seed, false, whole_blocks);
        outcome(seed, true, stepped);
        for (int part = 0; part < NR_PARTS; part++) {
            context(part_names[part], round);
            CHECK_EQ(whole_blocks[part], stepped[part]);
            exercised[part] += stepped[part] != 0;
        }
    }
    for (int part = 0; part < NR_PARTS; part++) {
        context(part_names[part], exercised[part]);
        CHECK_EQ(exercised[part] >= COMPARE_ROUNDS / 10, has_part(part));
    }
}
