/*
 * Virtual PMU: its state, and how the engine and the features work together
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef I386_TCG_VPMU_ENGINE_H
#define I386_TCG_VPMU_ENGINE_H

#include "migration/vmstate.h"
#include "../vpmu.h"
#include "model.h"

/*
 * Counters are numbered as in the global control register.  After them come
 * those that features keep for themselves.
 */
#define VPMU_FIXED0             32
#define VPMU_NR_VISIBLE         (VPMU_FIXED0 + 7)
#define VPMU_TOPDOWN0           VPMU_NR_VISIBLE
#define VPMU_NR_METRICS         8
#define VPMU_IBS0               (VPMU_TOPDOWN0 + VPMU_NR_METRICS)
#define VPMU_NR_IBS             2
#define VPMU_NR_COUNTERS        (VPMU_IBS0 + VPMU_NR_IBS)

#define VPMU_COUNTER_BITS       48
#define VPMU_COUNTER_MAX        MAKE_64BIT_MASK(0, VPMU_COUNTER_BITS)

/* In the global control and status registers; it is no counter. */
#define VPMU_GLOBAL_METRICS     BIT_ULL(48)

#define VPMU_MAX_LBR            32
#define VPMU_NR_IBS_MSRS        12

/* The bits of an event select register that both vendors have */
#define EVTSEL_USR              BIT_ULL(16)
#define EVTSEL_OS               BIT_ULL(17)
#define EVTSEL_EDGE             BIT_ULL(18)
#define EVTSEL_INT              BIT_ULL(20)
#define EVTSEL_EN               BIT_ULL(22)
#define EVTSEL_INV              BIT_ULL(23)

/* A ring is 0 for CPL 0 and 1 for the others; these are sets of rings. */
#define VPMU_RING_OS            BIT(0)
#define VPMU_RING_USR           BIT(1)
#define VPMU_RING_BOTH          (VPMU_RING_OS | VPMU_RING_USR)
#define VPMU_NR_RINGS           2

#define vpmu_for_each_bit(i, mask) \
    for (uint64_t i##_left = (mask), i; \
         i = ctz64(i##_left), i##_left; \
         i##_left &= i##_left - 1)

/* What a counter counts */
typedef struct VPMUEvent {
    uint64_t tanks;             /* their sum, ... */
    uint8_t scale;              /* ... times this */
    uint8_t cmask;
    bool invert;
    bool edge;
    bool precise;
    bool has_address;
} VPMUEvent;

typedef struct VPMUCounter {
    uint64_t value;             /* short of the fuel burnt since the refuel */
    uint64_t evtsel;            /* general-purpose counters only */
    uint32_t pebs_wait;         /* if armed, events until the record */
    bool asserted;              /* the edge detector's last input */

    /* Decoded from the control registers by vpmu_reprogram() */
    VPMUEvent event;
    uint64_t decoded;           /* the evtsel that event was made from */
    uint8_t rings;
    uint64_t status;            /* the bits that an overflow sets */
    bool pmi;
    bool pebs;
} VPMUCounter;

/* The accesses of one instruction, in one direction */
typedef struct VPMUData {
    uint64_t first;
    uint64_t split;             /* the one that crosses a cache line */
    uint64_t last, end;
    bool any, any_split;
} VPMUData;

/* An instruction that has retired, and the state that it left */
typedef struct VPMURetired {
    uint32_t insn;              /* VPMU_INSN_* */
    uint64_t ip;
    uint64_t next_ip;
    uint64_t sp;
    uint64_t flags;
    VPMUData load, store;

    uint64_t overflowed;        /* the counters that it overflowed */
    uint64_t records;           /* those that are due for a PEBS record */
} VPMURetired;

/* A taken branch, an interrupt or an exception */
typedef struct VPMUBranch {
    VPMUTank kind;
    uint64_t from, to;
    bool from_user, to_user;
    bool is_debug_exception;
} VPMUBranch;

typedef enum VPMULine {
    VPMU_LINE_PMI,
    VPMU_LINE_IBS,
    VPMU_NR_LINES,
} VPMULine;

typedef struct VPMUInterrupt {
    bool pending;               /* requested, but not yet at the APIC */
    bool unnamed;               /* one of its causes has no status bit */
    uint32_t skid_left;         /* instructions until it gets there */
} VPMUInterrupt;

struct X86VPMU {
    X86CPU *cpu;
    const VPMUModel *model;
    const VPMUCore *core;
    QEMUTimer *deadline_timer;

    /* RESET clears all from here on. */
    uint8_t model_id;           /* for migration to compare */
    VPMUCounter counter[VPMU_NR_COUNTERS];
    uint64_t global_ctrl;
    uint64_t global_status;
    VPMUInterrupt interrupt[VPMU_NR_LINES];

    /* Intel */
    uint64_t fixed_ctrl;
    uint64_t debugctl;
    uint64_t ds_area;
    uint64_t pebs_enable;
    uint64_t pebs_data_cfg;
    uint64_t metrics[VPMU_NR_METRICS];
    struct {
        uint64_t b[VPMU_NR_VISIBLE], c[VPMU_NR_VISIBLE];
    } cfg;
    uint64_t pebs_base, pebs_index;
    struct {
        uint64_t select, tos;
        uint64_t from[VPMU_MAX_LBR], to[VPMU_MAX_LBR], info[VPMU_MAX_LBR];
    } lbr;
    struct {
        uint64_t ctl;
        uint8_t depth;          /* 0 until it is written */
    } arch_lbr;

    /* AMD */
    uint64_t ibs[VPMU_NR_IBS_MSRS];

    /* Not visible to the guest */
    uint64_t live;              /* the counters that are counting */
    bool traces;                /* a feature wants the taken branches */
    uint32_t steps_left;        /* instructions to step before using fuel */
    uint64_t limited[VPMU_NR_RINGS];    /* the tanks that someone reads */
    int64_t filled[VPMU_NR_RINGS][VPMU_NR_TANKS];
    VPMUData load, store;       /* of the instruction that is running */
    VPMURetired interrupted;    /* the state before the current delivery */
};

typedef enum VPMUAccess {
    VPMU_NOT_OURS,
    VPMU_OK,
    VPMU_FAULT,
} VPMUAccess;

typedef struct VPMUCpuid {
    uint32_t leaf, subleaf;
    uint32_t eax, ebx, ecx, edx;
} VPMUCpuid;

/*
 * A part of a PMU.  Any hook may be missing.  All the features of a vendor are
 * called on each of its cores, in order, so that a feature can also refuse its
 * registers where it is absent.
 */
typedef struct VPMUFeature {
    void (*cpuid)(X86VPMU *pmu, VPMUCpuid *id);

    /* Reading must not refuel: the rest of the TB counts on the fuel it saw. */
    VPMUAccess (*rdmsr)(X86VPMU *pmu, uint32_t msr, uint64_t *val);
    bool (*rdpmc)(X86VPMU *pmu, uint32_t index, uint64_t *val);
    VPMUAccess (*wrmsr)(X86VPMU *pmu, uint32_t msr, uint64_t val);

    /* Work out from the registers what counts, and what an overflow does. */
    void (*program)(X86VPMU *pmu);

    /* @r has overflowed a counter, or is due for a record. */
    void (*overflow)(X86VPMU *pmu, const VPMURetired *r);
    void (*branch)(X86VPMU *pmu, const VPMUBranch *b);

    /* A PMI has been requested; returns whether that has changed a control. */
    bool (*pmi)(X86VPMU *pmu);
    void (*init_signal)(X86VPMU *pmu);
} VPMUFeature;

typedef struct VPMURange {
    uint32_t first, last;
} VPMURange;

struct VPMUVendor {
    const char *cpuid_name;
    const VPMUFeature *const *features;

    /* Those of other PMUs.  They fault, where TCG would ignore them. */
    const VPMURange *foreign_msrs;

    /* Amend the CPU's own properties. */
    void (*realize)(X86VPMU *pmu);

    /* Pass an interrupt to the local APIC; false if that has it masked. */
    bool (*deliver)(X86VPMU *pmu, VPMULine line);
};

#define vpmu_for_each_hook(f, pmu, hook) \
    for (const VPMUFeature *const *f##_at = (pmu)->model->vendor->features, \
         *f; (f = *f##_at) != NULL; f##_at++) \
        if (f->hook)

static inline uint64_t vpmu_gp_mask(const VPMUCore *core)
{
    return (uint32_t)core->counters;
}

static inline VPMUAccess vpmu_give(uint64_t *val, uint64_t reg)
{
    *val = reg;
    return VPMU_OK;
}

/* Write a register that has only the bits in @valid. */
static inline VPMUAccess vpmu_store(uint64_t *reg, uint64_t val, uint64_t valid)
{
    if (val & ~valid) {
        return VPMU_FAULT;
    }
    *reg = val;
    return VPMU_OK;
}

/* clock.c */

/* Linux multiplies the TSC ratio's numerator by the APIC kHz, in 32 bits. */
#define VPMU_TSC_STEP_MHZ       2

uint32_t vpmu_tsc_mhz(void);
uint64_t vpmu_tsc(X86VPMU *pmu);

/* counters.c */

/*
 * Whatever changes a counter or a control must call vpmu_settle() first, to
 * add the fuel burnt to the counters, and vpmu_reprogram() afterwards.  The
 * engine does both around a WRMSR, and settles before an overflow hook.
 */
void vpmu_settle(X86VPMU *pmu);
void vpmu_reprogram(X86VPMU *pmu);
void vpmu_refuel(X86VPMU *pmu);
uint64_t vpmu_counter_read(X86VPMU *pmu, int idx);
VPMUAccess vpmu_counter_write(X86VPMU *pmu, int idx, uint64_t val);
VPMUAccess vpmu_select_write(X86VPMU *pmu, int idx, uint64_t val,
                             uint64_t valid);

/* For VPMUFeature.program: count @tanks.  An overflow does nothing so far. */
VPMUCounter *vpmu_start(X86VPMU *pmu, int idx, unsigned rings, uint64_t tanks,
                        int scale);

/* The same, as the counter's evtsel says; that holds @event and @umask. */
void vpmu_start_selected(X86VPMU *pmu, int idx, int event, int umask);

/* events.c */
bool vpmu_has_event(X86VPMU *pmu, int event, int umask);
VPMUEvent vpmu_event_decode(X86VPMU *pmu, int event, int umask,
                            uint64_t evtsel);

/* How much @c advances in the cycle in which @insn retires, at @cost */
unsigned vpmu_event_count(VPMUCounter *c, uint32_t insn, const uint8_t *cost);

/* The address of the access by which @r has caused @e */
uint64_t vpmu_event_address(const VPMUEvent *e, const VPMURetired *r);

/* interrupt.c */

/* @named says that the global status register shows the cause. */
void vpmu_request(X86VPMU *pmu, VPMULine line, bool named);

/* Deliver the interrupts whose skid is over, or all of them at a @halt. */
void vpmu_deliver(X86VPMU *pmu, bool halt);

/* Of the status bits, those in @causes raise a PMI. */
void vpmu_clear_status(X86VPMU *pmu, uint64_t bits, uint64_t causes);

/* state.c */
X86VPMU *vpmu_new(X86CPU *cpu, const VPMUModel *model);

/* The features' subsections */
extern const VMStateDescription vmstate_vpmu_arch_lbr, vmstate_vpmu_arch_pebs,
    vmstate_vpmu_deadline, vmstate_vpmu_ibs, vmstate_vpmu_lbr,
    vmstate_vpmu_reload, vmstate_vpmu_topdown;

#endif
