/*
 * Virtual PMU: single instructions, branches and interrupts, as they happen
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "engine.h"

#define CACHE_LINE  64

/* QEMU has the compiler clear each local variable. */
#if __has_attribute(uninitialized)
#define NOT_CLEARED __attribute__((uninitialized))
#else
#define NOT_CLEARED
#endif

static uint64_t linear_ip(CPUX86State *env, target_ulong eip)
{
    if (env->hflags & HF_CS64_MASK) {
        return eip;
    }
    return (uint32_t)(env->segs[R_CS].base + eip);
}

/* @insn has just taken the CPU from @from to where it is. */
static void trace(X86VPMU *pmu, uint32_t insn, uint64_t from)
{
    CPUX86State *env = &pmu->cpu->env;
    VPMUBranch b = {
        .kind = insn & VPMU_INSN_KIND,
        .from = from,
        .to = linear_ip(env, env->eip),
        .from_user = insn & VPMU_INSN_USER,
        .to_user = env->hflags & HF_CPL_MASK,
        .is_debug_exception = insn & VPMU_INSN_DEBUG,
    };

    vpmu_for_each_hook(f, pmu, branch) {
        f->branch(pmu, &b);
    }
}

/* Add @n events to a counter, and note in @r what that leads to. */
static void advance(X86VPMU *pmu, int idx, unsigned n, VPMURetired *r)
{
    VPMUCounter *c = &pmu->counter[idx];

    if (c->pebs_wait) {
        c->pebs_wait -= MIN(n, c->pebs_wait);
        if (!c->pebs_wait && c->pebs) {
            r->records |= BIT_ULL(idx);
        }
    }

    c->value += n;
    if (c->value <= VPMU_COUNTER_MAX) {
        return;
    }
    c->value &= VPMU_COUNTER_MAX;
    r->overflowed |= BIT_ULL(idx);
    pmu->global_status |= c->status;
    if (c->pebs) {
        /* What is left in the counter came after the overflow. */
        if (pmu->cpu->vpmu_pebs_delay > c->value) {
            c->pebs_wait = pmu->cpu->vpmu_pebs_delay - c->value;
        } else {
            r->records |= BIT_ULL(idx);
        }
    }
}

static void overflow(X86VPMU *pmu, const VPMURetired *r)
{
    bool pmi = false, named = true;

    vpmu_for_each_bit(i, r->overflowed) {
        if (pmu->counter[i].pmi) {
            pmi = true;
            named &= pmu->counter[i].status != 0;
        }
    }
    vpmu_for_each_hook(f, pmu, overflow) {
        f->overflow(pmu, r);
    }
    if (pmi) {
        vpmu_request(pmu, VPMU_LINE_PMI, named);
    }
}

/* If @branches, the instruction has taken the CPU to where it is. */
static void retire(X86VPMU *pmu, VPMURetired *r, bool branches)
{
    uint8_t cost[VPMU_NR_TANKS] = { };

    vpmu_settle(pmu);
    for (int line = 0; line < VPMU_NR_LINES; line++) {
        if (pmu->interrupt[line].pending && pmu->interrupt[line].skid_left) {
            pmu->interrupt[line].skid_left--;
        }
    }
    vpmu_add_cost(cost, r->insn);
    vpmu_for_each_bit(i, pmu->live) {
        advance(pmu, i, vpmu_event_count(&pmu->counter[i], r->insn, cost), r);
    }

    if (branches && pmu->traces) {
        trace(pmu, r->insn, r->ip);
    }
    if (r->overflowed || r->records) {
        overflow(pmu, r);
        pmu->steps_left = 0;    /* that is what the fuel ran out for */
    }
    vpmu_deliver(pmu, vpmu_insn_is(r->insn, VPMU_TANK(HALT)));

    if (pmu->steps_left) {
        pmu->steps_left--;
    }
    vpmu_refuel(pmu);
}

/* Field by field, because clearing all of @r would take as long as a step. */
static void describe(VPMURetired *r, CPUX86State *env, uint32_t insn,
                     uint64_t ip, target_ulong next_eip)
{
    r->insn = insn;
    r->ip = ip;
    r->next_ip = linear_ip(env, next_eip);
    r->sp = env->regs[R_ESP];
    r->flags = cpu_compute_eflags(env);
    r->load = r->store = (VPMUData) { };
    r->overflowed = r->records = 0;
}

static bool is_busy(X86VPMU *pmu)
{
    return pmu->live || pmu->traces || pmu->interrupt[VPMU_LINE_PMI].pending ||
           pmu->interrupt[VPMU_LINE_IBS].pending;
}

/* An instruction that has accesses begins. */
void helper_vpmu_forget_data(CPUX86State *env)
{
    X86VPMU *pmu = env_archcpu(env)->vpmu;

    pmu->load = pmu->store = (VPMUData) { };
}

void helper_vpmu_data(CPUX86State *env, target_ulong address, uint32_t size,
                      uint32_t is_store)
{
    X86VPMU *pmu = env_archcpu(env)->vpmu;
    VPMUData *d = is_store ? &pmu->store : &pmu->load;

    if (!d->any) {
        d->first = address;
    }
    /* The translator makes a wide access in pieces. */
    if (!d->any || address != d->end) {
        d->last = address;
    }
    d->any = true;
    d->end = address + size;
    if (!d->any_split && d->last / CACHE_LINE != (d->end - 1) / CACHE_LINE) {
        d->any_split = true;
        d->split = d->last;
    }
}

/* @ip is the instruction's linear address; the CPU is in the state after it. */
void helper_vpmu_retire(CPUX86State *env, uint32_t insn, target_ulong ip)
{
    X86VPMU *pmu = env_archcpu(env)->vpmu;
    VPMURetired r NOT_CLEARED;

    /* WRMSR comes here on every CPU. */
    if (!pmu || !is_busy(pmu)) {
        return;
    }
    describe(&r, env, insn, ip, env->eip);
    if ((insn & (VPMU_INSN_LOAD | VPMU_INSN_STORE)) ||
        vpmu_insn_is(insn, VPMU_TANK(PREFETCH))) {
        r.load = pmu->load;
        r.store = pmu->store;
        r.insn |= (r.load.any_split ? VPMU_INSN_SPLIT_LOAD : 0) |
                  (r.store.any_split ? VPMU_INSN_SPLIT_STORE : 0);
    }
    retire(pmu, &r,
           vpmu_insn_is(insn, VPMU_TAKEN) && !(insn & VPMU_INSN_TRAPS));
}

/*
 * A branch that has paid with fuel, or an interrupt.  The next TB may have been
 * chained before a PMI that this leads to, but it checks the fuel and the
 * interrupts before it starts.
 */
static void trace_alone(X86VPMU *pmu, uint32_t insn, uint64_t from)
{
    VPMUInterrupt *pmi = &pmu->interrupt[VPMU_LINE_PMI];
    bool was_pending = pmi->pending;

    if (!pmu->traces) {
        return;
    }
    trace(pmu, insn, from);
    if (pmi->pending && !was_pending) {
        vpmu_deliver(pmu, false);
        vpmu_refuel(pmu);
    }
}

void helper_vpmu_branch(CPUX86State *env, uint32_t insn, target_ulong ip)
{
    trace_alone(env_archcpu(env)->vpmu, insn, ip);
}

void x86_vpmu_mwait(X86CPU *cpu, int len)
{
    CPUX86State *env = &cpu->env;

    helper_vpmu_retire(env, VPMU_HALT, linear_ip(env, env->eip - len));
}

void x86_vpmu_interrupt_begin(X86CPU *cpu, target_ulong next_eip)
{
    CPUX86State *env = &cpu->env;
    uint32_t user = env->hflags & HF_CPL_MASK ? VPMU_INSN_USER : 0;

    describe(&cpu->vpmu->interrupted, env, VPMU_FAR | user,
             linear_ip(env, env->eip), next_eip);
}

void x86_vpmu_interrupt_end(X86CPU *cpu, int vector, bool is_int)
{
    X86VPMU *pmu = cpu->vpmu;
    uint32_t debug = vector == EXCP01_DB ? VPMU_INSN_DEBUG : 0;

    if (is_int) {
        retire(pmu, &pmu->interrupted, true);
    } else {
        trace_alone(pmu, pmu->interrupted.insn | debug, pmu->interrupted.ip);
    }
}
