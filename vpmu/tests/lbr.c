/*
 * The last branch record, as it was before it became architectural
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"
#include "workloads.h"

#define NEEDS_LBR()     NEEDS(has_old_lbr(), "the older LBR")
#define MOST_DEPTH      32
#define CORE_2_FROM0    0x40
#define CORE_2_TO0      0x60
#define KERNEL_ADDRESS  0xffff800000001000

static void record_user(uint64_t select, void (*fn)(void))
{
    lbr_clear();
    wrmsr(LBR_SELECT, select);
    wrmsr(DEBUGCTL, LBR_ON);
    run_user(fn);
    wrmsr(DEBUGCTL, 0);
}

/* The stack has those of the @count hops that are of @kinds, and no more. */
static void check_stack(const Hop *list, int count, uint64_t kinds)
{
    int age = 0;

    while (count--) {
        if (list[count].kind & kinds) {
            CHECK_EQ(lbr_entry(age).from, list[count].from);
            CHECK_EQ(lbr_entry(age).to, list[count].to);
            age++;
        }
    }
    CHECK_EQ(rdmsr(LBR_TOS), age);
}

TEST(registers_beyond_the_depth_are_absent)
{
    for (int i = 0; i < MOST_DEPTH; i++) {
        if (!has_old_lbr() || i >= model->lbr_depth) {
            check_absent(LBR_FROM0 + i);
            check_absent(LBR_TO0 + i);
        }
        if (!has_old_lbr() || model->lbr_format < 5) {
            check_absent(LBR_INFO0 + i);
        }
    }
    if (!has_old_lbr()) {
        check_absent(LBR_SELECT);
        check_absent(LBR_TOS);
    }

    /* Software finds the stack by trying these first. */
    check_absent(CORE_2_FROM0);
    check_absent(CORE_2_TO0);
}

TEST(reserved_bits)
{
    NEEDS_LBR();
    check_bits(LBR_SELECT, BITS(10));
    check_known_bits(LBR_TOS, model->lbr_depth - 1, UINT64_MAX);
}

TEST(addresses_must_be_canonical)
{
    NEEDS_LBR();
    for (uint32_t msr = LBR_FROM0; msr <= LBR_TO0; msr += LBR_TO0 - LBR_FROM0) {
        bool has_flags = msr == LBR_FROM0 && model->lbr_format == 4;

        context("MSR", msr);
        CHECK(!wrmsr_faults(msr, KERNEL_ADDRESS));
        CHECK(wrmsr_faults(msr, BIT(60)));
        CHECK_EQ(rdmsr(msr), KERNEL_ADDRESS);
        CHECK_EQ(wrmsr_faults(msr, BIT(63)), !has_flags);
    }
}

TEST(nothing_is_recorded_while_it_is_off)
{
    NEEDS_LBR();
    run_user(tour);
    check_stack(hops, 0, 0);
    CHECK_EQ(lbr_entry(0).from, 0);
}

TEST(each_bit_of_the_filter_suppresses_its_kind)
{
    NEEDS_LBR();
    for (uint64_t kinds = 0; kinds <= (BRANCH_NEAR | BRANCH_FAR); kinds += 4) {
        context("suppressed", kinds);
        record_user(LBR_NO_OS | kinds, tour);
        check_stack(hops, NR_HOPS, ~kinds);
    }
}

TEST(entries_to_the_kernel_are_far_branches_of_ring_0)
{
    NEEDS_LBR();
    handle_awkward_traps();
    record_user(LBR_NO_USR | BRANCH_NEAR, kernel_entries);
    check_stack(entries, entries_end - entries, BRANCH_FAR);
    record_user(LBR_NO_USR | LBR_NO_OS, kernel_entries);
    check_stack(entries, 0, 0);
}

TEST(an_interrupt_comes_from_the_next_instruction)
{
    NEEDS_LBR();
    catch_pmis();
    start_counter(0, INSTRUCTIONS | USR | INT, overflow_after(10));
    record_user(LBR_NO_USR | BRANCH_NEAR, sled);
    CHECK_EQ(rdmsr(LBR_TOS), 2);
    CHECK_EQ(lbr_entry(1).from, pmi_frame.ip);
    CHECK_EQ(lbr_entry(1).to, trap_stubs + VECTOR_NMI * STUB_SIZE);
}

TEST(the_stack_is_a_ring)
{
    NEEDS_LBR();
    for (int i = 0; i < model->lbr_depth && model->lbr_format >= 5; i++) {
        wrmsr(LBR_INFO0 + i, BIT(63) | 99);
    }
    wrmsr(LBR_TOS, 3);
    wrmsr(LBR_SELECT, LBR_NO_OS | BRANCH_FAR | BRANCH_RETURN);
    wrmsr(DEBUGCTL, LBR_ON);
    run_user(jumps);
    CHECK_EQ(rdmsr(LBR_TOS), (3 + JUMPS) % model->lbr_depth);
    check_jumps(lbr_entry, model->lbr_depth, JUMPS);
}

TEST(a_return_pops_the_call_stack)
{
    NEEDS_LBR();
    record_user(LBR_CALL_STACK | LBR_NO_OS | BRANCH_COND | BRANCH_JUMP |
                BRANCH_IND_JUMP | BRANCH_FAR, nested_calls);
    check_stack(open_calls, 2, BRANCH_NEAR);
}

static void overflow_in_jumps(uint64_t debugctl)
{
    catch_pmis();
    wrmsr(LBR_SELECT, LBR_NO_OS | BRANCH_FAR | BRANCH_RETURN);
    wrmsr(DEBUGCTL, debugctl);
    start_counter(0, INSTRUCTIONS | USR | INT, overflow_after(50));
    run_user(jumps);
}

TEST(a_pmi_freezes_it_if_asked_to)
{
    bool streamlined = model->version >= 4;

    NEEDS_LBR();
    overflow_in_jumps(LBR_ON | FREEZE_LBR_ON_PMI);
    check_jumps(lbr_entry, model->lbr_depth, 50);
    CHECK_EQ(counter_read(0), JUMPS + USER_EXTRA - 50);
    CHECK_EQ(rdmsr(DEBUGCTL), FREEZE_LBR_ON_PMI | (streamlined ? LBR_ON : 0));
    CHECK_EQ(rdmsr(GLOBAL_STATUS),
             BIT(0) | (streamlined ? STATUS_LBR_FROZEN : 0));

    if (streamlined) {
        wrmsr(GLOBAL_STATUS_RESET, STATUS_LBR_FROZEN);
    } else {
        wrmsr(DEBUGCTL, LBR_ON);
    }
    run_user(jumps);
    check_jumps(lbr_entry, model->lbr_depth, JUMPS);
}

TEST(otherwise_a_pmi_leaves_it_on)
{
    NEEDS_LBR();
    overflow_in_jumps(LBR_ON);
    check_jumps(lbr_entry, model->lbr_depth, JUMPS);
    CHECK_EQ(rdmsr(GLOBAL_STATUS), BIT(0));
}

TEST(a_debug_exception_turns_it_off)
{
    NEEDS_LBR();
    handle_awkward_traps();
    wrmsr(DEBUGCTL, LBR_ON);
    run_user(kernel_entries);
    CHECK_EQ(rdmsr(DEBUGCTL), LBR_ON);
    run_user(medley);
    CHECK_EQ(rdmsr(DEBUGCTL), 0);
}

TEST(it_changes_no_count)
{
    NEEDS_LBR();
    handle_awkward_traps();
    for (const Workload *w = awkward; w < awkward_end; w++) {
        context(w->name, 0);
        wrmsr(DEBUGCTL, LBR_ON);
        CHECK_EQ(count_user(INSTRUCTIONS, w->run),
                 w->instructions + USER_EXTRA);
    }
}

static Branch recorded_entry(int age)
{
    return ((const Branch *)(pebs_buffer + record_size() / 8))[age];
}

TEST(a_pebs_record_has_the_newest_entries_first)
{
    NEEDS(has_old_lbr() && has_data_cfg(), "that LBR and adaptive PEBS");
    for (int count = 8; count <= MOST_DEPTH; count *= 2) {
        pebs_init(ROOMY);
        wrmsr(PEBS_DATA_CFG, CFG_LBRS | LBR_ENTRIES(count));
        start_pebs(0, INSTRUCTIONS | USR | ADAPTIVE, 50, NEVER);
        record_user(LBR_NO_OS, jumps);
        CHECK_EQ(pebs_bytes(), record_size() + count * sizeof(Branch));
        check_jumps(recorded_entry, count, 50);
    }
}
