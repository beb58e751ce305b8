/*
 * Checks of a register that several suites make
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"
#include "workloads.h"

void check_known_bits(uint32_t msr, uint64_t valid, uint64_t open)
{
    for_each_bit(bit, valid | ~open) {
        context("MSR and bit", (uint64_t)msr << 8 | bit);
        wrmsr(msr, 0);
        CHECK_EQ(wrmsr_faults(msr, BIT(bit)), !(valid & BIT(bit)));
        CHECK_EQ(rdmsr(msr), valid & BIT(bit));
    }
    wrmsr(msr, 0);
}

void check_bits(uint32_t msr, uint64_t valid)
{
    check_known_bits(msr, valid, 0);
}

void check_absent(uint32_t msr)
{
    context("MSR", msr);
    CHECK(rdmsr_faults(msr));
    CHECK(wrmsr_faults(msr, 0));
}

void check_jumps(Branch (*entry)(int age), int count, int n)
{
    uint64_t direct_jump = has_arch_lbr() ? 2ull << 56 : 0;

    for (int age = 0; age < count; age++) {
        CHECK_EQ(entry(age).from, (uint64_t)jumps + 2 * (n - age - 1));
        CHECK_EQ(entry(age).to, (uint64_t)jumps + 2 * (n - age));
        CHECK_EQ(entry(age).flags, direct_jump);
    }
}
