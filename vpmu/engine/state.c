/*
 * Virtual PMU: lifetime, reset and migration
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "system/reset.h"
#include "engine.h"

/* The counters that the main section of the stream has */
#define NR_FIRST_COUNTERS   (VPMU_FIXED0 + 4)

static void vpmu_reset(void *opaque)
{
    X86VPMU *pmu = opaque;

    *pmu = (X86VPMU) {
        .cpu = pmu->cpu,
        .model = pmu->model,
        .core = pmu->core,
        .deadline_timer = pmu->deadline_timer,
        .model_id = pmu->model->id,
        /* So that software that knows no global control works */
        .global_ctrl = vpmu_gp_mask(pmu->core),
    };
    for (int ring = 0; ring < VPMU_NR_RINGS; ring++) {
        for (int tank = 0; tank < VPMU_NR_TANKS; tank++) {
            pmu->cpu->env.vpmu_fuel[ring][tank] = INT64_MAX;
        }
    }
    vpmu_reprogram(pmu);
}

/* Unlike RESET, INIT leaves the counters and their controls as they are. */
void x86_vpmu_init_signal(X86CPU *cpu)
{
    X86VPMU *pmu = cpu->vpmu;

    vpmu_settle(pmu);
    memset(pmu->interrupt, 0, sizeof(pmu->interrupt));
    vpmu_for_each_hook(f, pmu, init_signal) {
        f->init_signal(pmu);
    }
    vpmu_reprogram(pmu);
}

static int vpmu_pre_save(void *opaque)
{
    vpmu_settle(opaque);
    return 0;
}

/* What a subsection would have held is as after RESET if it is missing. */
static int vpmu_pre_load(void *opaque)
{
    vpmu_reset(opaque);
    return 0;
}

static int vpmu_post_load(void *opaque, int version_id)
{
    X86VPMU *pmu = opaque;
    uint64_t metrics = pmu->core->metrics ? VPMU_GLOBAL_METRICS : 0;

    if (pmu->global_ctrl & ~(pmu->core->counters | metrics)) {
        return -EINVAL;
    }
    for (int i = 0; i < VPMU_NR_COUNTERS; i++) {
        if (pmu->counter[i].value > VPMU_COUNTER_MAX) {
            return -EINVAL;
        }
    }
    vpmu_reprogram(pmu);
    return 0;
}

static const VMStateDescription vmstate_vpmu_counter = {
    .name = "x86-vpmu/counter",
    .version_id = 1,
    .minimum_version_id = 1,
    .fields = (const VMStateField[]) {
        VMSTATE_UINT64(value, VPMUCounter),
        VMSTATE_UINT64(evtsel, VPMUCounter),
        VMSTATE_UINT32(pebs_wait, VPMUCounter),
        VMSTATE_BOOL(asserted, VPMUCounter),
        VMSTATE_END_OF_LIST()
    }
};

static bool more_counters_needed(void *opaque)
{
    X86VPMU *pmu = opaque;

    for (int i = NR_FIRST_COUNTERS; i < VPMU_NR_COUNTERS; i++) {
        if (pmu->counter[i].value || pmu->counter[i].pebs_wait) {
            return true;
        }
    }
    return false;
}

static const VMStateDescription vmstate_vpmu_more_counters = {
    .name = "x86-vpmu/more-counters",
    .version_id = 1,
    .minimum_version_id = 1,
    .needed = more_counters_needed,
    .fields = (const VMStateField[]) {
        VMSTATE_STRUCT_SUB_ARRAY(counter, X86VPMU, NR_FIRST_COUNTERS,
                                 VPMU_NR_COUNTERS - NR_FIRST_COUNTERS, 1,
                                 vmstate_vpmu_counter, VPMUCounter),
        VMSTATE_END_OF_LIST()
    }
};

static bool interrupts_needed(void *opaque)
{
    X86VPMU *pmu = opaque;

    return pmu->interrupt[VPMU_LINE_PMI].unnamed ||
           pmu->interrupt[VPMU_LINE_IBS].pending;
}

static const VMStateDescription vmstate_vpmu_interrupts = {
    .name = "x86-vpmu/interrupts",
    .version_id = 1,
    .minimum_version_id = 1,
    .needed = interrupts_needed,
    .fields = (const VMStateField[]) {
        VMSTATE_BOOL(interrupt[VPMU_LINE_PMI].unnamed, X86VPMU),
        VMSTATE_BOOL(interrupt[VPMU_LINE_IBS].pending, X86VPMU),
        VMSTATE_UINT32(interrupt[VPMU_LINE_IBS].skid_left, X86VPMU),
        VMSTATE_END_OF_LIST()
    }
};

/* The fields are as they were released; anything new goes in a subsection. */
static const VMStateDescription vmstate_vpmu = {
    .name = "x86-vpmu",
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_save = vpmu_pre_save,
    .pre_load = vpmu_pre_load,
    .post_load = vpmu_post_load,
    .fields = (const VMStateField[]) {
        VMSTATE_UINT8_EQUAL(model_id, X86VPMU, "the vpmu models differ"),
        VMSTATE_STRUCT_SUB_ARRAY(counter, X86VPMU, 0, NR_FIRST_COUNTERS, 1,
                                 vmstate_vpmu_counter, VPMUCounter),
        VMSTATE_UINT64(fixed_ctrl, X86VPMU),
        VMSTATE_UINT64(global_ctrl, X86VPMU),
        VMSTATE_UINT64(global_status, X86VPMU),
        VMSTATE_UINT64(debugctl, X86VPMU),
        VMSTATE_UINT64(ds_area, X86VPMU),
        VMSTATE_UINT64(pebs_enable, X86VPMU),
        VMSTATE_UINT64(pebs_data_cfg, X86VPMU),
        VMSTATE_BOOL(interrupt[VPMU_LINE_PMI].pending, X86VPMU),
        VMSTATE_UINT32(interrupt[VPMU_LINE_PMI].skid_left, X86VPMU),
        VMSTATE_END_OF_LIST()
    },
    .subsections = (const VMStateDescription * const []) {
        &vmstate_vpmu_more_counters,
        &vmstate_vpmu_interrupts,
        &vmstate_vpmu_topdown,
        &vmstate_vpmu_reload,
        &vmstate_vpmu_arch_pebs,
        &vmstate_vpmu_lbr,
        &vmstate_vpmu_arch_lbr,
        &vmstate_vpmu_ibs,
        &vmstate_vpmu_deadline,
        NULL
    }
};

X86VPMU *vpmu_new(X86CPU *cpu, const VPMUModel *model)
{
    X86VPMU *pmu = g_new0(X86VPMU, 1);

    pmu->cpu = cpu;
    pmu->model = model;
    pmu->core = model->odd_core && (cpu->apic_id & 1) ? model->odd_core
                                                      : model->core;
    vpmu_reset(pmu);
    qemu_register_reset(vpmu_reset, pmu);
    vmstate_register(NULL, cpu->apic_id, &vmstate_vpmu, pmu);
    return pmu;
}

void x86_vpmu_unrealize(X86CPU *cpu)
{
    vmstate_unregister(NULL, &vmstate_vpmu, cpu->vpmu);
    qemu_unregister_reset(vpmu_reset, cpu->vpmu);
    timer_free(cpu->vpmu->deadline_timer);
    g_clear_pointer(&cpu->vpmu, g_free);
}
