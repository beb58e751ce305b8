/*
 * The architectural last branch record
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"
#include "workloads.h"

#define NEEDS_ARCH_LBR()    NEEDS(has_arch_lbr(), "an architectural LBR")
#define MOST_DEPTH          32
#define TYPE(info)          ((info) >> 56 & 0xf)
#define OTHER_TYPE          8       /* and those above it */
#define CALLS_AND_RETURNS   (CTL_CALL | CTL_IND_CALL | CTL_RETURN)

static const struct {
    uint64_t kind, filter, type;
} kinds[] = {
    { BRANCH_COND, CTL_COND, 0 },
    { BRANCH_IND_JUMP, CTL_IND_JUMP, 1 },
    { BRANCH_JUMP, CTL_JUMP, 2 },
    { BRANCH_IND_CALL, CTL_IND_CALL, 3 },
    { BRANCH_CALL, CTL_CALL, 4 },
    { BRANCH_RETURN, CTL_RETURN, 5 },
    { BRANCH_FAR, CTL_OTHER, OTHER_TYPE },
};

static void record_user(uint64_t ctl, void (*fn)(void))
{
    wrmsr(LBR_DEPTH, rdmsr(LBR_DEPTH));
    wrmsr(LBR_CTL, CTL_ON | ctl);
    run_user(fn);
    wrmsr(LBR_CTL, 0);
}

static bool is_in_ring_0(uint64_t source)
{
    return source == (uint64_t)enter_user || source == (uint64_t)syscall_entry;
}

/* The stack has those of the @count hops that @ctl lets pass, and no more. */
static void check_stack(const Hop *list, int count, uint64_t ctl)
{
    int age = 0;

    while (count--) {
        uint64_t from = list[count].from, type = TYPE(lbr_entry(age).flags);
        bool is_hidden = !(ctl & (is_in_ring_0(from) ? CTL_OS : CTL_USR));
        int n = 0;

        while (kinds[n].kind != list[count].kind) {
            n++;
        }
        if (ctl & kinds[n].filter) {
            CHECK_EQ(lbr_entry(age).from, is_hidden ? UINT64_MAX : from);
            CHECK_EQ(lbr_entry(age).to, list[count].to);
            CHECK_EQ(type & OTHER_TYPE ?: type, kinds[n].type);
            age++;
        }
    }
    CHECK_EQ(lbr_entry(age).from, 0);
    CHECK_EQ(lbr_entry(age).to, 0);
}

TEST(cpuid_and_the_registers_agree)
{
    CHECK_EQ(cpuid(7).edx >> 19 & 1, has_arch_lbr());
    if (!has_arch_lbr()) {
        check_absent(LBR_CTL);
        check_absent(LBR_DEPTH);
        check_absent(ARCH_LBR_FROM0);
        check_absent(ARCH_LBR_TO0);
        check_absent(ARCH_LBR_INFO0 + MOST_DEPTH - 1);
        return;
    }
    CHECK(cpuid(0).eax >= 0x1c);
    CHECK_EQ(cpuid(0x1c).ebx, 7);           /* both filters, the call stack */
    CHECK_EQ(cpuid(0x1c).ecx, BIT(2));      /* types; no cycles, no misses */
    check_bits(LBR_CTL, CTL_ON | CTL_OS | CTL_USR | CTL_STACK | CTL_ANY);

    for (uint64_t depth = 0; depth <= 256 + MOST_DEPTH; depth++) {
        bool is_listed = depth && depth <= 64 && depth % 8 == 0 &&
                         (cpuid(0x1c).eax & BIT(depth / 8 - 1));

        context("depth", depth);
        CHECK_EQ(wrmsr_faults(LBR_DEPTH, depth), !is_listed);
    }
    CHECK_EQ(rdmsr(LBR_DEPTH), MOST_DEPTH);
}

TEST(a_new_depth_clears_the_entries_and_hides_the_rest)
{
    NEEDS_ARCH_LBR();
    for (int depth = 8; depth <= MOST_DEPTH; depth *= 2) {
        context("depth", depth);
        record_user(CTL_USR | CTL_JUMP, jumps);
        wrmsr(LBR_DEPTH, depth);
        for (int i = 0; i < depth; i++) {
            CHECK_EQ(lbr_entry(i).from | lbr_entry(i).to | lbr_entry(i).flags,
                     0);
        }
        for (int i = depth; i < MOST_DEPTH; i++) {
            check_absent(ARCH_LBR_FROM0 + i);
            check_absent(ARCH_LBR_TO0 + i);
            check_absent(ARCH_LBR_INFO0 + i);
        }
    }
}

TEST(an_address_is_made_canonical)
{
    NEEDS_ARCH_LBR();
    wrmsr(ARCH_LBR_FROM0, BIT(60) | 0x1000);
    wrmsr(ARCH_LBR_TO0, BIT(56) | BITS(9) << 47);
    CHECK_EQ(lbr_entry(0).from, 0x1000);
    CHECK_EQ(lbr_entry(0).to, UINT64_MAX << 47);
}

TEST(only_its_own_enable_starts_it)
{
    NEEDS_ARCH_LBR();
    wrmsr(LBR_CTL, CTL_USR | CTL_OS | CTL_ANY);
    wrmsr(DEBUGCTL, LBR_ON);
    run_user(tour);
    CHECK_EQ(rdmsr(DEBUGCTL), 0);
    check_stack(hops, 0, 0);
}

TEST(each_bit_of_the_filter_admits_its_kind)
{
    NEEDS_ARCH_LBR();
    for (uint64_t ctl = CTL_USR; ctl <= (CTL_USR | CTL_ANY); ctl += CTL_COND) {
        context("control", ctl);
        record_user(ctl, tour);
        check_stack(hops, NR_HOPS, ctl);
    }
}

TEST(a_change_of_ring_counts_where_it_ends)
{
    NEEDS_ARCH_LBR();
    handle_awkward_traps();
    record_user(CTL_OS | CTL_OTHER, kernel_entries);
    check_stack(entries, entries_end - entries, CTL_OS | CTL_OTHER);
    record_user(CTL_ANY, kernel_entries);
    check_stack(entries, 0, 0);

    /* With both rings on, no source is hidden. */
    record_user(CTL_OS | CTL_USR | CTL_OTHER, sled);
    CHECK_EQ(lbr_entry(0).from, leave_user);
    CHECK_EQ(lbr_entry(1).from, enter_user);
}

TEST(the_newest_entry_is_the_first)
{
    NEEDS_ARCH_LBR();
    for (int depth = 8; depth <= MOST_DEPTH; depth *= 2) {
        context("depth", depth);
        wrmsr(LBR_DEPTH, depth);
        record_user(CTL_USR | CTL_JUMP, jumps);
        check_jumps(lbr_entry, depth, JUMPS);
    }
}

TEST(a_return_pops_the_call_stack)
{
    NEEDS_ARCH_LBR();
    record_user(CTL_USR | CTL_STACK | CALLS_AND_RETURNS, nested_calls);
    check_stack(open_calls, 2, CTL_USR | CALLS_AND_RETURNS);
}

TEST(a_pop_brings_back_no_entry_that_was_pushed_out)
{
    NEEDS_ARCH_LBR();
    wrmsr(LBR_DEPTH, 8);
    record_user(CTL_USR | CTL_JUMP, jumps);
    wrmsr(LBR_CTL, CTL_ON | CTL_USR | CTL_STACK | CALLS_AND_RETURNS);
    run_user(sled);
    check_jumps(lbr_entry, 7, JUMPS - 1);
    CHECK_EQ(lbr_entry(7).from, 0);
}

TEST(a_pmi_freezes_it_if_asked_to)
{
    NEEDS_ARCH_LBR();
    for (int freezes = 0; freezes < 2; freezes++) {
        pmu_reset();
        catch_pmis();
        wrmsr(DEBUGCTL, freezes ? FREEZE_LBR_ON_PMI : 0);
        wrmsr(LBR_CTL, CTL_ON | CTL_USR | CTL_JUMP);
        start_counter(0, INSTRUCTIONS | USR | INT, overflow_after(50));
        run_user(jumps);
        check_jumps(lbr_entry, MOST_DEPTH, freezes ? 50 : JUMPS);
        CHECK_EQ(rdmsr(GLOBAL_STATUS),
                 BIT(0) | (freezes ? STATUS_LBR_FROZEN : 0));
    }
    wrmsr(GLOBAL_STATUS_RESET, STATUS_LBR_FROZEN);
    run_user(jumps);
    check_jumps(lbr_entry, MOST_DEPTH, JUMPS);
}

TEST(a_debug_exception_turns_it_off)
{
    NEEDS_ARCH_LBR();
    handle_awkward_traps();
    wrmsr(LBR_CTL, CTL_ON | CTL_USR | CTL_ANY);
    run_user(kernel_entries);
    CHECK_EQ(rdmsr(LBR_CTL), CTL_ON | CTL_USR | CTL_ANY);
    run_user(medley);
    CHECK_EQ(rdmsr(LBR_CTL), CTL_USR | CTL_ANY);
}

static const uint64_t *group;

static Branch recorded_entry(int age)
{
    return ((const Branch *)group)[age];
}

TEST(an_adaptive_record_has_the_entries)
{
    NEEDS(has_arch_lbr() && has_data_cfg(), "such an LBR and adaptive PEBS");
    pebs_init(ROOMY);
    wrmsr(PEBS_DATA_CFG, CFG_LBRS | LBR_ENTRIES(MOST_DEPTH));
    start_pebs(0, INSTRUCTIONS | USR | ADAPTIVE, 50, NEVER);
    record_user(CTL_USR | CTL_JUMP, jumps);
    group = pebs_buffer + record_size() / 8;
    check_jumps(recorded_entry, MOST_DEPTH, 50);
}

TEST(an_architectural_record_has_8_or_16_or_all)
{
    NEEDS(has_arch_pebs(), "architectural PEBS");
    for (uint64_t size = 1; size <= 3; size++) {
        int count = size < 3 ? 8 * size : MOST_DEPTH;

        context("size", size);
        pebs_init(ROOMY);
        wrmsr(CFG_C(0), size << 40);
        start_pebs(0, INSTRUCTIONS | USR, 50, NEVER);
        record_user(CTL_USR | CTL_JUMP, jumps);
        CHECK_EQ(*record(0) & ARCH_LBRS, size << 40);
        CHECK_EQ(pebs_bytes(), record_size() + 6 * 8 + count * sizeof(Branch));

        group = pebs_buffer + record_size() / 8;
        CHECK_EQ(group[1], CTL_ON | CTL_USR | CTL_JUMP);
        CHECK_EQ(group[2], MOST_DEPTH);
        group += 6;
        check_jumps(recorded_entry, count, 50);
    }
}
