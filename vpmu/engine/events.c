/*
 * Virtual PMU: from an event select register to what it counts
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
/*
 * The modelled core retires one instruction in each cycle.  So every event is
 * a property of instructions.
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "engine.h"

/* More than any of the real cores retires in a cycle */
#define CMASK_NEVER_REACHED     10

/* The tanks that @row has for @umask, or none if it does not know that */
static uint64_t row_tanks(const VPMUEventRow *row, int umask)
{
    uint64_t tanks = 0;

    if (!row->by_bit) {
        return row->umask == umask ? row->tanks : 0;
    }
    if (row->flags & VPMU_ROW_INVERTED) {
        umask ^= 0xff;
    }
    vpmu_for_each_bit(i, umask) {
        if (!row->by_bit[i]) {
            return 0;
        }
        tanks |= row->by_bit[i];
    }
    return tanks;
}

static const VPMUEventRow *find_row(X86VPMU *pmu, int event, int umask,
                                    bool unreached)
{
    unsigned unfit = (pmu->cpu->vpmu_strict ? VPMU_ROW_BORROWED : 0) |
                     (unreached ? 0 : VPMU_ROW_UNREACHED);

    for (const VPMUEventRow *const *list = pmu->core->events; *list; list++) {
        for (const VPMUEventRow *row = *list; row->event; row++) {
            if (row->event == event && !(row->flags & unfit) &&
                row_tanks(row, umask)) {
                return row;
            }
        }
    }
    return NULL;
}

bool vpmu_has_event(X86VPMU *pmu, int event, int umask)
{
    return find_row(pmu, event, umask, false);
}

static const char *event_name(int event, int umask)
{
    switch (event << 16 | umask) {
    case 0x2e004f:
        return ", LLC references";
    case 0x2e0041:
        return ", LLC misses";
    default:
        return "";
    }
}

static void warn_not_modelled(int event, int umask)
{
    static GHashTable *warned;

    BQL_LOCK_GUARD();
    if (!warned) {
        warned = g_hash_table_new(NULL, NULL);
    }
    if (g_hash_table_add(warned, GINT_TO_POINTER(event << 16 | umask))) {
        warn_report("vpmu: event 0x%02x%02x (event=0x%02x,umask=0x%02x%s) "
                    "is not modelled and counts nothing", umask & 0xff,
                    event & 0xff, event, umask, event_name(event, umask));
    }
}

VPMUEvent vpmu_event_decode(X86VPMU *pmu, int event, int umask, uint64_t evtsel)
{
    uint8_t cmask = extract64(evtsel, 24, 8);
    bool invert = cmask && (evtsel & EVTSEL_INV);
    bool edge = evtsel & EVTSEL_EDGE;
    const VPMUEventRow *row = find_row(pmu, event, umask,
                                       invert && cmask >= CMASK_NEVER_REACHED);
    VPMUEvent e = { .scale = 1 };
    int most;

    if (!row) {
        warn_not_modelled(event, umask);
        return e;
    }
    e.tanks = row_tanks(row, umask) & ~VPMU_NOTHING;
    if (e.tanks == VPMU_BRANCHES) {
        e.tanks = VPMU_TANK(ANY_BRANCH);
    }
    if (row->flags & VPMU_ROW_SLOTS) {
        e.scale = pmu->core->width;
    }
    e.has_address = row->flags & VPMU_ROW_ADDRESS;
    e.precise = (row->flags & VPMU_ROW_PRECISE) ||
                !(pmu->core->few_precise && pmu->cpu->vpmu_strict);
    if ((row->flags & VPMU_ROW_PULSE) && !invert) {
        edge = false;
    }

    /* Keep the comparisons whose outcome is plain off the slow path. */
    most = vpmu_max_cost(e.tanks) * e.scale;
    if (!edge && cmask > most) {
        e.tanks = invert ? VPMU_TANK(ANY_INSN) : 0;
        e.scale = 1;
    } else if (edge || invert || (cmask && most > 1)) {
        e.cmask = MAX(cmask, 1);
        e.invert = invert;
        e.edge = edge;
    }
    return e;
}

unsigned vpmu_event_count(VPMUCounter *c, uint32_t insn, const uint8_t *cost)
{
    const VPMUEvent *e = &c->event;
    bool in_ring = c->rings & (insn & VPMU_INSN_USER ? VPMU_RING_USR
                                                     : VPMU_RING_OS);
    bool was_asserted = c->asserted;
    unsigned n = 0;

    vpmu_for_each_bit(tank, e->tanks) {
        n += cost[tank] * e->scale;
    }
    if (!e->cmask) {
        return in_ring ? n : 0;
    }
    c->asserted = in_ring && (n >= e->cmask) != e->invert;
    return c->asserted && !(e->edge && was_asserted);
}

uint64_t vpmu_event_address(const VPMUEvent *e, const VPMURetired *r)
{
    if (e->tanks == VPMU_TANK(SPLIT_LOAD)) {
        return r->load.split;
    }
    if (e->tanks == VPMU_TANK(SPLIT_STORE)) {
        return r->store.split;
    }
    return e->tanks == VPMU_STORES || !r->load.any ? r->store.first
                                                   : r->load.first;
}
