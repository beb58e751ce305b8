/*
 * Virtual PMU: counters, and the fuel that they run on; see insn.h
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "engine.h"

QEMU_BUILD_BUG_ON(sizeof_field(CPUX86State, vpmu_fuel) !=
                  sizeof_field(X86VPMU, filled));

static uint64_t fuel_burnt(X86VPMU *pmu, unsigned rings, uint64_t tanks)
{
    uint64_t n = 0;

    vpmu_for_each_bit(ring, rings) {
        vpmu_for_each_bit(tank, tanks & pmu->limited[ring]) {
            n += pmu->filled[ring][tank] - pmu->cpu->env.vpmu_fuel[ring][tank];
        }
    }
    return n;
}

/* Can the fuel burnt tell how often @e has happened? */
static bool runs_on_fuel(const VPMUEvent *e)
{
    return !e->cmask && !(e->tanks & ~vpmu_level_tanks(VPMU_LEVEL_ALL));
}

static uint64_t unsettled(X86VPMU *pmu, const VPMUCounter *c)
{
    if (!runs_on_fuel(&c->event)) {
        return 0;
    }
    return fuel_burnt(pmu, c->rings, c->event.tanks) * c->event.scale;
}

static void note_filled(X86VPMU *pmu)
{
    for (int ring = 0; ring < VPMU_NR_RINGS; ring++) {
        vpmu_for_each_bit(tank, pmu->limited[ring]) {
            pmu->filled[ring][tank] = pmu->cpu->env.vpmu_fuel[ring][tank];
        }
    }
}

void vpmu_settle(X86VPMU *pmu)
{
    if (!fuel_burnt(pmu, VPMU_RING_BOTH, UINT64_MAX)) {
        return;
    }
    vpmu_for_each_bit(i, pmu->live) {
        VPMUCounter *c = &pmu->counter[i];
        uint64_t n = unsettled(pmu, c);

        c->value += n;
        if (c->pebs_wait) {
            c->pebs_wait -= n;
        }
    }
    for (int line = 0; line < VPMU_NR_LINES; line++) {
        if (pmu->interrupt[line].pending) {
            pmu->interrupt[line].skid_left -=
                fuel_burnt(pmu, VPMU_RING_BOTH, VPMU_TANK(ANY_INSN));
        }
    }
    note_filled(pmu);
}

/*
 * Let no more than @n burn from @tanks, in @rings, taken together.  The current
 * ring gets most, so that the rest has to be shared out again less often.
 */
static void limit_fuel(X86VPMU *pmu, unsigned rings, uint64_t tanks, uint64_t n)
{
    CPUX86State *env = &pmu->cpu->env;
    int current = (env->hflags & HF_CPL_MASK) != 0;
    uint64_t each = is_power_of_2(tanks) ? n : n / ctpop64(tanks);

    vpmu_for_each_bit(ring, rings) {
        int64_t share = rings != VPMU_RING_BOTH ? each :
                        ring == current ? each - each / 32 : each / 32;

        vpmu_for_each_bit(tank, tanks) {
            env->vpmu_fuel[ring][tank] = MIN(env->vpmu_fuel[ring][tank], share);
        }
        pmu->limited[ring] |= tanks;
    }
}

static uint32_t tb_flags(X86VPMU *pmu, int ring, bool stepped)
{
    VPMULevel level = pmu->traces ? VPMU_LEVEL_INSNS : VPMU_LEVEL_NONE;

    while (pmu->limited[ring] & ~vpmu_level_tanks(level)) {
        level++;
    }
    if (stepped || (pmu->steps_left && pmu->limited[ring])) {
        return VPMU_TB_REPORT;
    }
    return level << VPMU_TB_LEVEL_SHIFT | (pmu->traces ? VPMU_TB_REPORT : 0);
}

/* Fill the tanks and choose the TB flags.  The counters must be settled. */
void vpmu_refuel(X86VPMU *pmu)
{
    CPUX86State *env = &pmu->cpu->env;
    unsigned stepped_rings = 0;

    for (int ring = 0; ring < VPMU_NR_RINGS; ring++) {
        vpmu_for_each_bit(tank, pmu->limited[ring]) {
            env->vpmu_fuel[ring][tank] = INT64_MAX;
        }
        pmu->limited[ring] = 0;
    }

    vpmu_for_each_bit(i, pmu->live) {
        VPMUCounter *c = &pmu->counter[i];
        uint64_t headroom = VPMU_COUNTER_MAX - c->value;

        if (c->pebs_wait) {
            headroom = MIN(headroom, c->pebs_wait - 1);
        }
        if (runs_on_fuel(&c->event)) {
            limit_fuel(pmu, c->rings, c->event.tanks,
                       headroom / c->event.scale);
        } else {
            /* Leaving the counter's ring is an edge too. */
            stepped_rings |= c->event.edge ? VPMU_RING_BOTH : c->rings;
        }
    }
    for (int line = 0; line < VPMU_NR_LINES; line++) {
        VPMUInterrupt *irq = &pmu->interrupt[line];

        if (irq->pending) {
            limit_fuel(pmu, VPMU_RING_BOTH, VPMU_TANK(ANY_INSN),
                       irq->skid_left ? irq->skid_left - 1 : 0);
        }
    }

    for (int ring = 0; ring < VPMU_NR_RINGS; ring++) {
        env->vpmu_tb_flags[ring] = tb_flags(pmu, ring,
                                            stepped_rings & BIT(ring));
    }
    note_filled(pmu);
}

/* A TB of @insns instructions did not start, for want of fuel. */
void helper_vpmu_out_of_fuel(CPUX86State *env, uint32_t insns)
{
    X86VPMU *pmu = env_archcpu(env)->vpmu;
    int ring = (env->hflags & HF_CPL_MASK) != 0;

    /* It may be enough to share out what other tanks have not used. */
    vpmu_settle(pmu);
    vpmu_refuel(pmu);
    vpmu_for_each_bit(tank, pmu->limited[ring]) {
        if (env->vpmu_fuel[ring][tank] < insns * vpmu_max_cost(BIT_ULL(tank))) {
            pmu->steps_left = insns;
            vpmu_refuel(pmu);
            return;
        }
    }
}

void vpmu_reprogram(X86VPMU *pmu)
{
    pmu->live = 0;
    pmu->traces = false;
    vpmu_for_each_hook(f, pmu, program) {
        f->program(pmu);
    }
    vpmu_refuel(pmu);
}

static void start(X86VPMU *pmu, int idx, unsigned rings)
{
    VPMUCounter *c = &pmu->counter[idx];

    c->rings = rings;
    c->status = 0;
    c->pmi = c->pebs = false;
    if (rings && c->event.tanks) {
        pmu->live |= BIT_ULL(idx);
    }
}

VPMUCounter *vpmu_start(X86VPMU *pmu, int idx, unsigned rings, uint64_t tanks,
                        int scale)
{
    VPMUCounter *c = &pmu->counter[idx];

    c->event = (VPMUEvent) { .tanks = tanks, .scale = scale, .precise = true };
    start(pmu, idx, rings);
    return c;
}

void vpmu_start_selected(X86VPMU *pmu, int idx, int event, int umask)
{
    VPMUCounter *c = &pmu->counter[idx];
    unsigned rings = (c->evtsel & EVTSEL_OS ? VPMU_RING_OS : 0) |
                     (c->evtsel & EVTSEL_USR ? VPMU_RING_USR : 0);

    if (!rings || !(c->evtsel & EVTSEL_EN)) {
        return;
    }
    if (c->decoded != c->evtsel) {
        c->event = vpmu_event_decode(pmu, event, umask, c->evtsel);
        c->decoded = c->evtsel;
    }
    start(pmu, idx, rings);
    c->status = BIT_ULL(idx);
    c->pmi = c->evtsel & EVTSEL_INT;
}

uint64_t vpmu_counter_read(X86VPMU *pmu, int idx)
{
    VPMUCounter *c = &pmu->counter[idx];

    return c->value + (pmu->live & BIT_ULL(idx) ? unsettled(pmu, c) : 0);
}

VPMUAccess vpmu_counter_write(X86VPMU *pmu, int idx, uint64_t val)
{
    VPMUCounter *c = &pmu->counter[idx];

    if (val > VPMU_COUNTER_MAX) {
        return VPMU_FAULT;
    }
    c->value = val;
    c->pebs_wait = 0;
    return VPMU_OK;
}

VPMUAccess vpmu_select_write(X86VPMU *pmu, int idx, uint64_t val,
                             uint64_t valid)
{
    VPMUCounter *c = &pmu->counter[idx];

    if (val & ~valid) {
        return VPMU_FAULT;
    }
    c->evtsel = val;
    c->asserted = false;
    return VPMU_OK;
}
