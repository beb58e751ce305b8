/*
 * Virtual PMU: code generation; insn.h describes the scheme
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tcg/tcg-temp-internal.h"
#include "tcg/tcg-internal.h"
#include "classify.c.inc"
#include "accesses.c.inc"

/* Add to @fuel what @insn burns from the tanks of the TB's level. */
static void vpmu_add_fuel(DisasContext *s, int *fuel, uint32_t insn)
{
    uint8_t cost[VPMU_NR_TANKS] = { };
    uint64_t tanks = vpmu_level_tanks(s->vpmu.level);

    vpmu_add_cost(cost, insn);
    for (; tanks; tanks &= tanks - 1) {
        fuel[ctz64(tanks)] += cost[ctz64(tanks)];
    }
}

static int vpmu_tank_offset(DisasContext *s, int tank)
{
    return offsetof(CPUX86State, vpmu_fuel[CPL(s) != 0][tank]);
}

static void gen_vpmu_burn(DisasContext *s, const int *fuel)
{
    for (int tank = 0; tank < VPMU_NR_TANKS; tank++) {
        if (fuel[tank]) {
            TCGv_i64 t = tcg_temp_ebb_new_i64();

            tcg_gen_ld_i64(t, tcg_env, vpmu_tank_offset(s, tank));
            tcg_gen_subi_i64(t, t, fuel[tank]);
            tcg_gen_st_i64(t, tcg_env, vpmu_tank_offset(s, tank));
            tcg_temp_free_i64(t);
        }
    }
}

static void gen_vpmu_burn_owed(DisasContext *s)
{
    gen_vpmu_burn(s, s->vpmu.owed);
    memset(s->vpmu.owed, 0, sizeof(s->vpmu.owed));
}

static bool vpmu_steps(DisasContext *s)
{
    return (s->flags & VPMU_TB_REPORT) && !s->vpmu.level;
}

static void vpmu_tb_start(DisasContext *s)
{
    s->vpmu = (VPMUDisas) {
        .level = extract32(s->flags, VPMU_TB_LEVEL_SHIFT, 2),
    };
    if (vpmu_steps(s)) {
        s->base.max_insns = 1;
    }
}

/* All of the current instruction's accesses have been emitted. */
static void vpmu_insn_known(DisasContext *s)
{
    VPMUDisas *v = &s->vpmu;

    if (v->known || v->charge == VPMU_CHARGE_NONE) {
        return;
    }
    v->known = true;
    if (vpmu_steps(s) || v->level == VPMU_LEVEL_ALL) {
        v->insn |= vpmu_find_accesses(s, vpmu_steps(s) && !v->has_turns);
    }
    if (v->charge != VPMU_CHARGE_FUEL) {
        return;
    }
    vpmu_add_fuel(s, v->total, v->insn);

    /* There must be fuel for whichever way a conditional branch goes. */
    if (v->level == VPMU_LEVEL_ALL && vpmu_insn_is(v->insn, VPMU_COND)) {
        v->total[VPMU_COND_BACKWARD] = v->total[VPMU_COND_FORWARD] = 1;
    }
}

static void vpmu_insn_decoded(DisasContext *s, X86DecodedInsn *decode)
{
    VPMUDisas *v = &s->vpmu;

    /*
     * WRMSR retires under the controls that it has just written, which the
     * TB's flags and fuel know nothing of.
     */
    if (vpmu_steps(s) || decode->e.gen == gen_WRMSR) {
        v->charge = VPMU_CHARGE_HELPER;
    } else if (v->level) {
        v->charge = VPMU_CHARGE_FUEL;
    } else {
        return;
    }
    v->insn = vpmu_classify(s, decode);
    v->known = false;
    v->size = 1 << decode->op[0].ot;

    /* Whether these load or store depends on their count. */
    if ((vpmu_steps(s) || v->level == VPMU_LEVEL_ALL) &&
        vpmu_is_rep_string(s, decode)) {
        v->charge = VPMU_CHARGE_HELPER;
        v->scans = decode->e.gen == gen_SCAS;
        v->has_turns = gen_vpmu_has_turns(s);
    }

    v->traced = v->level && (s->flags & VPMU_TB_REPORT) &&
                vpmu_insn_is(v->insn, VPMU_BRANCHES) &&
                !(v->insn & VPMU_INSN_TRAPS);
    if (v->charge == VPMU_CHARGE_HELPER || v->traced) {
        v->ip = tcg_temp_new();
        tcg_gen_addi_tl(v->ip, eip_cur_tl(s), s->cs_base);
        if (!CODE64(s)) {
            tcg_gen_ext32u_tl(v->ip, v->ip);
        }
    }

    /* These cannot fault, so they can pay in advance along with the rest. */
    if (v->charge == VPMU_CHARGE_FUEL &&
        vpmu_insn_is(v->insn, VPMU_TANK(JUMP) |
                              (v->level < VPMU_LEVEL_ALL ? VPMU_COND : 0))) {
        vpmu_insn_known(s);
        vpmu_add_fuel(s, v->owed, v->insn);
        gen_vpmu_burn_owed(s);
        v->charge = VPMU_CHARGE_NONE;
    }
}

QEMU_BUILD_BUG_ON(TCG_MAX_INSNS >= BIT(VPMU_UNWIND_BITS));

/* Must the fuel that is owed be burnt before the current instruction? */
static bool vpmu_must_burn_first(DisasContext *s)
{
    bool can_unwind = true;

    if (s->base.is_jmp == DISAS_NORETURN) {
        return true;
    }
    for (int tank = 0; tank < VPMU_NR_TANKS; tank++) {
        if (tank < VPMU_UNWIND_FIRST || tank > VPMU_UNWIND_LAST) {
            can_unwind &= !s->vpmu.owed[tank];
        }
    }
    for (TCGOp *op = s->base.insn_start; op; op = QTAILQ_NEXT(op, link)) {
        if (op->opc == INDEX_op_call) {
            /* It may read a counter, or leave the TB without unwinding. */
            if (!(tcg_call_flags(op) & TCG_CALL_NO_SIDE_EFFECTS)) {
                return true;
            }
        } else if (tcg_op_defs[op->opc].flags & TCG_OPF_SIDE_EFFECTS) {
            /* A load or store; if it faults or restarts, it unwinds. */
            if (!can_unwind) {
                return true;
            }
        }
    }
    return false;
}

/*
 * Fuel is burnt as late as possible, for most TBs only at the end.  If one is
 * left early, the unwind data tell what the completed instructions owe.
 */
static void vpmu_insn_end(DisasContext *s)
{
    VPMUDisas *v = &s->vpmu;
    TCGOp *start = s->base.insn_start;
    uint64_t unwind = tcg_get_insn_start_param(start, 1);

    vpmu_insn_known(s);
    if (!v->level) {
        return;
    }
    if (!v->first_op) {
        v->first_op = start;
    }
    if (v->owed[VPMU_ANY_INSN] && vpmu_must_burn_first(s)) {
        tcg_ctx->emit_before_op = QTAILQ_NEXT(start, link);
        gen_vpmu_burn_owed(s);
        tcg_ctx->emit_before_op = NULL;
    }
    for (int tank = VPMU_UNWIND_FIRST; tank <= VPMU_UNWIND_LAST; tank++) {
        unwind |= (uint64_t)v->owed[tank] << VPMU_UNWIND_SHIFT(tank);
    }
    tcg_set_insn_start_param(start, 1, unwind);

    if (v->charge == VPMU_CHARGE_FUEL) {
        if (s->base.is_jmp != DISAS_NORETURN) {
            vpmu_add_fuel(s, v->owed, v->insn);
        }
        v->charge = VPMU_CHARGE_NONE;
    }
}

static bool vpmu_direct_jump(DisasContext *s, int diff, int tb_num)
{
    VPMUDisas *v = &s->vpmu;

    if (vpmu_insn_is(v->insn, VPMU_COND)) {
        v->insn &= ~VPMU_INSN_KIND;
        v->insn |= tb_num ? VPMU_COND_NOT_TAKEN :
                   diff < 0 ? VPMU_COND_BACKWARD : VPMU_COND_FORWARD;
    }
    v->repeats = vpmu_insn_is(v->insn, VPMU_TANK(OTHER)) && diff < 0;

    /* The helper may change the flags that the next TB needs. */
    return v->charge != VPMU_CHARGE_HELPER;
}

static void gen_vpmu_retire(DisasContext *s)
{
#ifndef CONFIG_USER_ONLY
    VPMUDisas *v = &s->vpmu;

    if (v->repeats) {
        return;
    }
    vpmu_insn_known(s);
    if (v->charge == VPMU_CHARGE_FUEL) {
        int fuel[VPMU_NR_TANKS] = { };

        vpmu_add_fuel(s, fuel, v->insn);
        gen_vpmu_burn(s, fuel);
    } else if (v->charge == VPMU_CHARGE_HELPER) {
        TCGv_i32 insn = v->has_turns ? gen_vpmu_string_done(s)
                                     : tcg_constant_i32(v->insn);

        gen_helper_vpmu_retire(tcg_env, insn, v->ip);
    }
    if (v->traced && vpmu_insn_is(v->insn, VPMU_TAKEN)) {
        gen_helper_vpmu_branch(tcg_env, tcg_constant_i32(v->insn), v->ip);
    }
#endif
}

/* Now that its cost is known, let the TB start only if it has the fuel. */
static void gen_vpmu_fuel_check(DisasContext *s)
{
#ifndef CONFIG_USER_ONLY
    VPMUDisas *v = &s->vpmu;
    TCGLabel *out_of_fuel = gen_new_label();
    TCGv_i64 fuel = tcg_temp_new_i64();

    tcg_ctx->emit_before_op = v->first_op;
    for (int tank = 0; tank < VPMU_NR_TANKS; tank++) {
        if (v->total[tank]) {
            tcg_gen_ld_i64(fuel, tcg_env, vpmu_tank_offset(s, tank));
            tcg_gen_brcondi_i64(TCG_COND_LT, fuel, v->total[tank], out_of_fuel);
        }
    }
    tcg_ctx->emit_before_op = NULL;

    /* With CF_PCREL, EIP still points to the start of the TB. */
    gen_set_label(out_of_fuel);
    if (tb_cflags(s->base.tb) & CF_USE_ICOUNT) {
        intptr_t offset =
            offsetof(X86CPU, parent_obj.neg.icount_decr.u16.low) -
            offsetof(X86CPU, env);
        TCGv_i32 icount = tcg_temp_new_i32();

        tcg_gen_ld16u_i32(icount, tcg_env, offset);
        tcg_gen_addi_i32(icount, icount, s->base.num_insns);
        tcg_gen_st16_i32(icount, tcg_env, offset);
    }
    gen_helper_vpmu_out_of_fuel(tcg_env, tcg_constant_i32(s->base.num_insns));
    tcg_gen_exit_tb(NULL, 0);
#endif
}

/* All instructions have been translated, but the TB may not have ended yet. */
static void vpmu_tb_last_insn(DisasContext *s)
{
    gen_vpmu_burn_owed(s);
}

static void vpmu_tb_stop(DisasContext *s)
{
    if (s->vpmu.total[VPMU_ANY_INSN]) {
        gen_vpmu_fuel_check(s);
    }
}
