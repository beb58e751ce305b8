/*
 * Virtual PMU: what generated code and the model agree on
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef I386_TCG_VPMU_INSN_H
#define I386_TCG_VPMU_INSN_H

#include "qemu/bitops.h"

/*
 * Guest code is translated in one of three ways, chosen by TB flags.
 *
 * With no flag, nothing counts in the current ring and nothing is emitted.
 *
 * With a level, instructions burn fuel from that level's tanks in
 * env->vpmu_fuel.  The model fills a tank with no more events than can pass
 * before something has to happen: an overflow, a PEBS record or a PMI.  A TB
 * starts only if there is fuel for all of it, so it needs no check between
 * instructions.  If VPMU_TB_REPORT is set too, taken branches call the model.
 *
 * With VPMU_TB_REPORT alone, a TB is one instruction, which reports to the
 * model when it retires.  The model steps through a TB that it has too little
 * fuel for, and for as long as a counter has an event that no level has.
 */
#define VPMU_TB_LEVEL_SHIFT 29
#define VPMU_TB_REPORT      (1u << 31)

typedef enum VPMULevel {
    VPMU_LEVEL_NONE,
    VPMU_LEVEL_INSNS,
    VPMU_LEVEL_COMMON,
    VPMU_LEVEL_ALL,
} VPMULevel;

/* Every event is the sum of some tanks. */
typedef enum VPMUTank {
    /* The kinds: each instruction is of exactly one. */
    VPMU_OTHER,
    VPMU_HALT,
    VPMU_PAUSE,
    VPMU_X87,
    VPMU_MMX,
    VPMU_CLFLUSH,
    VPMU_CPUID,
    VPMU_PREFETCH,

    VPMU_COND_NOT_TAKEN,
    VPMU_COND_BACKWARD,
    VPMU_COND_FORWARD,
    VPMU_JUMP,
    VPMU_JUMP_INDIRECT,
    VPMU_CALL,
    VPMU_CALL_INDIRECT,
    VPMU_RETURN,
    VPMU_FAR,

    /* SSE and AVX arithmetic; VPMU_INSN_TWICE burns two of these. */
    VPMU_FP_SD,
    VPMU_FP_SS,
    VPMU_FP_PD128,
    VPMU_FP_PS128,
    VPMU_FP_PD256,
    VPMU_FP_PS256,

    /* The same, but once whatever the instruction */
    VPMU_ONCE_SD,
    VPMU_ONCE_SS,
    VPMU_ONCE_PD128,
    VPMU_ONCE_PS128,
    VPMU_ONCE_PD256,
    VPMU_ONCE_PS256,

    /* As the kind, for each element of the vector */
    VPMU_LANES_SD,
    VPMU_LANES_SS,
    VPMU_LANES_PD128,
    VPMU_LANES_PS128,
    VPMU_LANES_PD256,
    VPMU_LANES_PS256,

    /* The elements again, in the order of VPMUOperation */
    VPMU_FLOPS_ADD,
    VPMU_FLOPS_MULTIPLY,
    VPMU_FLOPS_DIVIDE,
    VPMU_FLOPS_FUSED,

    VPMU_ANY_BRANCH,
    VPMU_ANY_FP,
    VPMU_FP_FROM_MEMORY,
    VPMU_ANY_INSN,
    VPMU_PLAIN,                 /* neither a branch, nor FP, nor PAUSE */

    VPMU_ONLY_LOADS,
    VPMU_ONLY_STORES,
    VPMU_LOADS_AND_STORES,
    VPMU_LOCKED,
    VPMU_SPLIT_LOAD,
    VPMU_SPLIT_STORE,

    VPMU_NR_TANKS,
} VPMUTank;

#define VPMU_TANK(name)         BIT_ULL(VPMU_##name)
#define VPMU_TANKS(first, last) \
    MAKE_64BIT_MASK(VPMU_##first, VPMU_##last - VPMU_##first + 1)

#define VPMU_COND_TAKEN     VPMU_TANKS(COND_BACKWARD, COND_FORWARD)
#define VPMU_COND           VPMU_TANKS(COND_NOT_TAKEN, COND_FORWARD)
#define VPMU_CALLS          VPMU_TANKS(CALL, CALL_INDIRECT)
#define VPMU_INDIRECT       (VPMU_TANK(JUMP_INDIRECT) | \
                             VPMU_TANK(CALL_INDIRECT))
#define VPMU_NEAR_TAKEN     VPMU_TANKS(COND_BACKWARD, RETURN)
#define VPMU_TAKEN          VPMU_TANKS(COND_BACKWARD, FAR)
#define VPMU_BRANCHES       VPMU_TANKS(COND_NOT_TAKEN, FAR)
#define VPMU_FP             VPMU_TANKS(FP_SD, FP_PS256)
#define VPMU_LOADS          (VPMU_TANK(ONLY_LOADS) | \
                             VPMU_TANK(LOADS_AND_STORES))
#define VPMU_STORES         VPMU_TANKS(ONLY_STORES, LOADS_AND_STORES)

/*
 * The unwind word that holds cc_op also holds what the instructions that have
 * completed still owe to each of these tanks, which nearly all of them burn.
 */
#define VPMU_UNWIND_FIRST   VPMU_ANY_INSN
#define VPMU_UNWIND_LAST    VPMU_LOADS_AND_STORES
#define VPMU_UNWIND_BITS    10
#define VPMU_UNWIND_SHIFT(tank) \
    (8 + VPMU_UNWIND_BITS * ((tank) - VPMU_UNWIND_FIRST))

typedef enum VPMUOperation {
    VPMU_OP_ADD,
    VPMU_OP_MULTIPLY,
    VPMU_OP_DIVIDE,
    VPMU_OP_FUSED,
    VPMU_OP_OTHER,
} VPMUOperation;

/* An instruction is described by its kind and these. */
#define VPMU_INSN_KIND          0xff
#define VPMU_INSN_OP_SHIFT      8           /* a VPMUOperation, in three bits */
#define VPMU_INSN_TWICE         BIT(11)     /* two operations on each element */
#define VPMU_INSN_OPERAND       BIT(12)     /* it has a memory operand */
#define VPMU_INSN_USER          BIT(13)     /* it began at CPL > 0 */
#define VPMU_INSN_TRAPS         BIT(14)     /* its interrupt is the branch */
#define VPMU_INSN_LOCKED        BIT(15)
#define VPMU_INSN_LOAD          BIT(16)
#define VPMU_INSN_STORE         BIT(17)
#define VPMU_INSN_SPLIT_LOAD    BIT(18)     /* these two are known only when */
#define VPMU_INSN_SPLIT_STORE   BIT(19)     /* the instruction has run */
#define VPMU_INSN_DEBUG         BIT(20)     /* no instruction, but a #DB */

static inline bool vpmu_insn_is(uint32_t insn, uint64_t kinds)
{
    return kinds & BIT_ULL(insn & VPMU_INSN_KIND);
}

static inline uint64_t vpmu_level_tanks(VPMULevel level)
{
    switch (level) {
    case VPMU_LEVEL_INSNS:
        return VPMU_TANK(ANY_INSN);
    case VPMU_LEVEL_COMMON:
        return VPMU_TANKS(PAUSE, CPUID) | VPMU_TANK(FAR) | VPMU_FP |
               VPMU_TANKS(ANY_BRANCH, ANY_INSN);
    case VPMU_LEVEL_ALL:
        return VPMU_TANKS(PAUSE, LOCKED);
    default:
        return 0;
    }
}

/* The most that an instruction burns from any one of @tanks */
static inline int vpmu_max_cost(uint64_t tanks)
{
    if (tanks & VPMU_TANKS(LANES_SD, FLOPS_FUSED)) {
        return 16;
    }
    return tanks & VPMU_FP ? 2 : 1;
}

/* Add what @insn burns to @fuel, which has an entry for each tank. */
static inline void vpmu_add_cost(uint8_t *fuel, uint32_t insn)
{
    static const int lanes[] = { 1, 1, 2, 4, 4, 8 };
    int kind = insn & VPMU_INSN_KIND;
    bool load = insn & VPMU_INSN_LOAD, store = insn & VPMU_INSN_STORE;

    fuel[VPMU_ANY_INSN]++;
    if (vpmu_insn_is(insn, VPMU_FP)) {
        int form = kind - VPMU_FP_SD, times = insn & VPMU_INSN_TWICE ? 2 : 1;
        int op = extract32(insn, VPMU_INSN_OP_SHIFT, 3);

        fuel[kind] += times;
        fuel[VPMU_ONCE_SD + form]++;
        fuel[VPMU_LANES_SD + form] += times * lanes[form];
        if (op != VPMU_OP_OTHER) {
            fuel[VPMU_FLOPS_ADD + op] += times * lanes[form];
        }
        fuel[VPMU_ANY_FP]++;
        fuel[VPMU_FP_FROM_MEMORY] += !!(insn & VPMU_INSN_OPERAND);
    } else {
        bool branch = vpmu_insn_is(insn, VPMU_BRANCHES);

        fuel[kind]++;
        fuel[VPMU_ANY_BRANCH] += branch;
        fuel[VPMU_PLAIN] += !branch && kind != VPMU_PAUSE;
    }

    fuel[VPMU_ONLY_LOADS] += load && !store;
    fuel[VPMU_ONLY_STORES] += store && !load;
    fuel[VPMU_LOADS_AND_STORES] += load && store;
    fuel[VPMU_LOCKED] += !!(insn & VPMU_INSN_LOCKED);
    fuel[VPMU_SPLIT_LOAD] += !!(insn & VPMU_INSN_SPLIT_LOAD);
    fuel[VPMU_SPLIT_STORE] += !!(insn & VPMU_INSN_SPLIT_STORE);
}

#endif
