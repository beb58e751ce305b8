/*
 * RESET and INIT
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"

#define CMOS_INDEX      0x70
#define CMOS_DATA       0x71
#define CMOS_SPARE      0x7e    /* survives a reset */
#define RESET_CONTROL   0xcf9

typedef struct MsrSwap {
    uint64_t msr, old, new;
} MsrSwap;

static uint64_t at_boot[MOST_SETTINGS];

void note_boot_state(void)
{
    for (int i = 0; i < nr_settings; i++) {
        at_boot[i] = rdmsr(settings[i].msr);
    }
}

/* This comes first, since the guest runs twice up to here. */
TEST(reset_clears_everything)
{
    outb(CMOS_INDEX, CMOS_SPARE);
    if (!inb(CMOS_DATA)) {
        outb(CMOS_DATA, 1);
        apply_settings();
        outb(RESET_CONTROL, 6);
        for (;;) {
            asm volatile("hlt");
        }
    }
    for (int i = 0; i < nr_settings; i++) {
        context("MSR", settings[i].msr);
        CHECK_EQ(at_boot[i], settings[i].at_reset);
    }
}

/*
 * INIT another CPU of this one's kind, and have it write settings[].  Returns
 * what it read first.
 */
static const MsrSwap *restart_other_cpu(void)
{
    MsrSwap *swaps = (void *)(AP_START + ap_code_end - ap_code);
    MsrSwap *last = &swaps[nr_settings];

    for (int i = 0; i < nr_settings; i++) {
        swaps[i] = (MsrSwap) { settings[i].msr, .new = settings[i].value };
    }
    *last = (MsrSwap) { };
    start_cpu((apic_read(APIC_ID) >> 24) + 2, ap_code, ap_code_end);
    while (!last->old) {
        asm volatile("pause" : : : "memory");
    }
    return swaps;
}

TEST(each_cpu_has_its_own_pmu)
{
    const MsrSwap *seen;

    counter_write(0, 0x1000);
    seen = restart_other_cpu();
    for (int i = 0; i < nr_settings; i++) {
        uint32_t msr = settings[i].msr;

        context("MSR", msr);
        CHECK_EQ(seen[i].old, settings[i].at_reset);
        CHECK_EQ(rdmsr(msr), msr == counter_msr(0) ? 0x1000 :
                             msr == LBR_DEPTH ? settings[i].at_reset : 0);
    }
}

TEST(init_stops_pebs_and_bts_and_keeps_the_rest)
{
    const MsrSwap *seen;

    restart_other_cpu();
    seen = restart_other_cpu();
    for (int i = 0; i < nr_settings; i++) {
        context("MSR", settings[i].msr);
        CHECK_EQ(seen[i].old, settings[i].value & ~settings[i].lost_at_init);
    }
}
