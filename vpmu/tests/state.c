/*
 * A value for each register, for the tests of reset and migration
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "pmu.h"

Setting settings[MOST_SETTINGS];
int nr_settings;

static Setting *add(uint32_t msr, uint64_t value)
{
    if (nr_settings == MOST_SETTINGS) {
        bail_out("no room for a setting of", msr);
    }
    settings[nr_settings] = (Setting) { .msr = msr, .value = value };
    return &settings[nr_settings++];
}

static void list_amd(void)
{
    if (model->amd_version >= 2) {
        add(AMD_GLOBAL_CTRL, 0x15)->at_reset = all_counters();
    }
    add(IBS_OP_CTL, OP_PERIOD(0x1234560) | OP_COUNT_OPS | OP_COUNT(0x12380));
    add(IBS_FETCH_CTL, FETCH_PERIOD(0x4560));
}

static void list_pebs(void)
{
    if (has_arch_pebs()) {
        add(PEBS_BASE, (uint64_t)pebs_buffer | 3);
        add(PEBS_INDEX, 0x40 | INDEX_ENABLE | INDEX_THRESHOLD(0x800));
        for_each_counter(i) {
            add(CFG_C(i), ARCH_ENABLE | ARCH_GPRS | (0xffff0000 + i))
                ->lost_at_init = ARCH_ENABLE;
        }
        return;
    }
    add(DS_AREA, KERNEL_PAGE);
    add(PEBS_ENABLE, BIT(1))->lost_at_init = BIT(1);
    if (has_data_cfg()) {
        add(PEBS_DATA_CFG, CFG_GPRS | (model->pebs_format == 6
                                       ? CFG_COUNTERS | BIT(33) | BIT(48) : 0));
    }
}

static void list_lbr(void)
{
    add(LBR_SELECT, LBR_NO_OS | BRANCH_FAR);
    add(LBR_TOS, 11);
    for (int i = 0; i < model->lbr_depth; i++) {
        add(LBR_FROM0 + i, 0x1000 + i);
        add(LBR_TO0 + i, 0xffff800000002000 + i);
        if (model->lbr_format >= 5) {
            add(LBR_INFO0 + i, BIT(63) + i);
        }
    }
}

/* A write of the depth would clear the entries, so they are left out. */
static void list_arch_lbr(void)
{
    add(LBR_DEPTH, 16)->at_reset = model->lbr_depth;
    add(LBR_CTL, CTL_STACK | CTL_USR | CTL_CALL);
}

static void list_intel(void)
{
    uint64_t rings = 0;

    for_each_bit(i, model->fixed) {
        rings |= 2ull << 4 * i;
    }
    add(FIXED_CTR_CTRL, rings);
    add(GLOBAL_CTRL, (all_counters() & ~BIT(0)) |
        (model->metrics ? GLOBAL_METRICS : 0))->at_reset = BITS(model->gp);
    add(DEBUGCTL, FREEZE_ON_PMI |
        (has_ds() ? BTS_ON | BTS_OFF_OS | BTS_OFF_USR : 0))
        ->lost_at_init = BTS_ON;
    if (model->metrics) {
        add(PERF_METRICS, 0x0f1e3c96 | (model->metrics > 4 ? BIT(34) : 0));
    }
    for_each_bit(i, model->acr) {
        add(CFG_B(i), BIT(i) | BIT(2));
        if (!has_arch_pebs()) {
            add(CFG_C(i), 0xffff0000 + i);
        }
    }
    list_pebs();
    if (has_arch_lbr()) {
        list_arch_lbr();
    } else if (has_old_lbr()) {
        list_lbr();
    }
}

void list_settings(void)
{
    for_each_counter(i) {
        add(counter_msr(i), 0x123456789a00 + i);
        if (i < FIXED(0)) {
            add(evtsel_msr(i), INSTRUCTIONS | USR | EN | CMASK(i));
        }
    }
    if (core_is(ZEN)) {
        list_amd();
    } else {
        list_intel();
    }
}

void apply_settings(void)
{
    for (int i = 0; i < nr_settings; i++) {
        wrmsr(settings[i].msr, settings[i].value);
    }
}
