/*
 * Virtual PMU: the parts that PEBS records of several formats have
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef I386_TCG_VPMU_RECORD_H
#define I386_TCG_VPMU_RECORD_H

#include "intel.h"

#define RECORD_NR_REGS      16

/* More than all groups take together, with 256 LBR entries */
#define RECORD_MAX_QUADS    1024

typedef struct Record {
    int len;
    uint64_t quad[RECORD_MAX_QUADS];    /* little-endian */
} Record;

/* What the memory group says of a load or store event; else zeros */
typedef struct RecordData {
    uint64_t address;
    uint64_t source;
} RecordData;

RecordData record_data(X86VPMU *pmu, const VPMURetired *r);
uint64_t record_reg(X86VPMU *pmu, const VPMURetired *r, int reg);

void record_put(Record *rec, uint64_t val);
void record_put_zeros(Record *rec, int quads);

/* The flags, the next IP, and the registers in the order of their encoding */
void record_put_gprs(Record *rec, X86VPMU *pmu, const VPMURetired *r);
void record_put_xmms(Record *rec, X86VPMU *pmu);

/* From, to and info of the @count newest branches */
void record_put_branches(Record *rec, X86VPMU *pmu, int count);

/* A snapshot.  Once it is in memory, the caller must clear the @metrics. */
void record_put_counters(Record *rec, X86VPMU *pmu, uint64_t counters,
                         bool metrics);

/* The record is in memory, so the overflows that it is for have been served. */
void record_clear_status(X86VPMU *pmu, const VPMURetired *r);

#endif
