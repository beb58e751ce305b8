/*
 * Virtual PMU: how a processor is described
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef I386_TCG_VPMU_MODEL_H
#define I386_TCG_VPMU_MODEL_H

#include "cpu.h"
#include "insn.h"

/* In VPMUEventRow.flags */
#define VPMU_ROW_SLOTS      BIT(0)  /* it counts the core's width each time */
#define VPMU_ROW_PRECISE    BIT(1)  /* even on a core with few_precise */
#define VPMU_ROW_BORROWED   BIT(2)  /* the real core lacks it */
#define VPMU_ROW_PULSE      BIT(3)  /* each occurrence is an edge of its own */
#define VPMU_ROW_ADDRESS    BIT(4)  /* a record has its data address */
#define VPMU_ROW_INVERTED   BIT(5)  /* by_bit goes by the clear bits */
#define VPMU_ROW_UNREACHED  BIT(6)  /* only below a cmask that nothing meets */

#define VPMU_UMASK_BITS     16

/* In by_bit: the instructions are ones that TCG lacks. */
#define VPMU_NOTHING        BIT_ULL(VPMU_NR_TANKS)

/* An event with one unit mask, or with any combination of some bits */
typedef struct VPMUEventRow {
    uint16_t event;
    uint16_t umask;
    uint64_t tanks;
    unsigned flags;
    const uint64_t *by_bit;     /* the tanks of each of VPMU_UMASK_BITS */
} VPMUEventRow;

/* The formats that IA32_PERF_CAPABILITIES then has */
#define VPMU_PEBS_ARCHITECTURAL 15
#define VPMU_LBR_ARCHITECTURAL  63

/* A kind of core */
typedef struct VPMUCore {
    /* Lists that end with an empty row; the first row that fits is used. */
    const VPMUEventRow *const *events;
    uint64_t counters;          /* as in the global control register */
    uint8_t version;            /* of the vendor's performance monitoring */

    /* Intel */
    uint8_t width;              /* issue slots in a cycle */
    uint8_t metrics;            /* bytes of PERF_METRICS */
    bool metrics_clear;         /* RDPMC can clear them */
    uint8_t pebs_format;
    bool few_precise;           /* the real core has PEBS for some events */
    bool umask2;                /* the unit mask has a second byte */
    uint64_t reloadable;        /* the counters with auto counter reload */
    uint8_t lbr_format;
    uint8_t lbr_depth;
    uint32_t hybrid_type;       /* CPUID.1AH:EAX */
} VPMUCore;

typedef struct VPMUVendor VPMUVendor;

typedef struct VPMUModel {
    const char *name;
    uint8_t id;                 /* in the migration stream; never changes */
    const VPMUVendor *vendor;
    uint8_t family;
    uint8_t cpuid_model;
    const VPMUCore *core;
    const VPMUCore *odd_core;   /* if hybrid, that of the odd APIC ids */
} VPMUModel;

/* models.c; the list ends with an empty row. */
extern const VPMUModel vpmu_models[];

#endif
