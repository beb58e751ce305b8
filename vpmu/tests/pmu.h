/*
 * The cores under test, and a small driver for their PMUs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef PMU_H
#define PMU_H

#include "guest.h"
#include "msrs.h"

/* models.c */

/* Each has its own event codes. */
typedef enum Core {
    HASWELL = 1 << 0,
    SKYLAKE = 1 << 1,
    SUNNY_COVE = 1 << 2,
    GOLDEN_COVE = 1 << 3,
    LION_COVE = 1 << 4,
    PANTHER_COVE = 1 << 5,
    GRACEMONT = 1 << 6,
    SKYMONT = 1 << 7,
    ZEN = 1 << 8,
    ATOMS = GRACEMONT | SKYMONT,
    INTEL_CORES = ZEN - 1,
} Core;

/* As in CPUID leaf 0x1a */
#define E_CORE              0x20
#define P_CORE              0x40

#define ARCH_PEBS_FORMAT    15
#define ARCH_LBR_FORMAT     0x3f

typedef struct Model {
    const char *name;
    int family, number;
    Core core;
    int version;        /* of Intel's architecture, or 0 */
    int amd_version;
    int hybrid;
    int gp;
    int common_gp;      /* on both kinds of core in a hybrid */
    uint64_t fixed;     /* a mask */
    uint64_t acr;       /* counters that can be reloaded, and can cause that */
    int pebs_format;
    int lbr_format, lbr_depth;
    int slots;          /* in a cycle */
    int metrics;
} Model;

extern const Model models[], *model;

static inline bool core_is(Core cores)
{
    return model->core & cores;
}

static inline bool has_arch_pebs(void)
{
    return model->pebs_format == ARCH_PEBS_FORMAT;
}

static inline bool has_arch_lbr(void)
{
    return model->lbr_format == ARCH_LBR_FORMAT;
}

static inline bool has_old_lbr(void)
{
    return model->lbr_depth && !has_arch_lbr();
}

/* The debug store, and so BTS */
static inline bool has_ds(void)
{
    return model->pebs_format && !has_arch_pebs();
}

static inline bool has_data_cfg(void)
{
    return has_ds() && model->pebs_format >= 4;
}

/* pmu.c */

/* How many counters the manual gives addresses to */
#define MOST_GP             10
#define MOST_FIXED          7

/* The PMIs taken since catch_pmis(), and the first one's state */
extern int pmis;
extern Frame pmi_frame;

uint64_t all_counters(void);

/* Those that can count one for each instruction; the others count slots. */
uint64_t plain_counters(void);

#define for_each_bit(i, mask)                                               \
    for (int i = next_bit(mask, 0); i < 64; i = next_bit(mask, i + 1))
#define for_each_counter(i)         for_each_bit(i, all_counters())
#define for_each_plain_counter(i)   for_each_bit(i, plain_counters())

int next_bit(uint64_t mask, int from);

void pmu_reset(void);
uint32_t counter_msr(int counter);
uint32_t evtsel_msr(int counter);
uint64_t counter_read(int counter);
void counter_write(int counter, uint64_t value);

/* The value from which a counter overflows on its @n'th event */
uint64_t overflow_after(uint64_t n);

/*
 * Set a counter's controls and value, but not its global enable.  A fixed
 * counter takes only USR, OS, INT and ADAPTIVE from @evtsel.
 */
void program(int counter, uint64_t evtsel, uint64_t value);

/* The same, and enable it. */
void start_counter(int counter, uint64_t evtsel, uint64_t value);

/* Start the slots and the metrics from 0. */
void start_metrics(uint64_t evtsel);

/* When any of @causes overflows, @counter is to overflow after @period. */
void set_reload(int counter, uint64_t causes, uint32_t period);

/* Codes that differ among the cores; @umask is that of Skylake's c7. */
uint64_t branch_event(void);
uint64_t fp_event(uint64_t umask);

/*
 * Use counter 3 for an edge-detected event.  That cannot change what the
 * others see, but it makes QEMU take its one-instruction-at-a-time path.
 */
void force_stepping(void);
uint64_t stepping_event(void);

/* What counter 0 makes of run_user(@fn) */
uint64_t count_user(uint64_t evtsel, void (*fn)(void));

/* Take PMIs as NMIs; the handler does not unmask the LVT entry. */
void catch_pmis(void);

/* The same for IBS's interrupt */
void catch_ibs(void);

/* buffers.c */

typedef struct Branch {
    uint64_t from, to, flags;
} Branch;

typedef struct DebugStore {
    uint64_t bts_base, bts_index, bts_maximum, bts_threshold;
    uint64_t base, index, maximum, threshold;
    uint64_t reset[48];
} DebugStore;

/* All are where only ring 0 can reach them. */
extern DebugStore *const ds;
extern uint64_t *const pebs_buffer;
extern Branch *const bts_buffer;

#define ROOMY               0x100000    /* the size of pebs_buffer */
#define BTS_ROOMY           10000       /* records in bts_buffer */
#define NEVER               BIT(30)     /* a period */
#define POISON              0xeeeeeeeeeeeeeeee

/*
 * An empty buffer of @size bytes, with a threshold that is never reached.
 * Architectural PEBS rounds the size up to 4 KiB times a power of two.
 */
void pebs_init(uint64_t size);
void set_pebs_threshold(uint64_t bytes);
uint64_t pebs_bytes(void);

/* The status bit that the threshold sets */
uint64_t threshold_status(void);

void enable_pebs(int counter, bool on);
void set_pebs_period(int counter, uint64_t period);

/* Start a counter with PEBS, to overflow after @first events, then @period. */
void start_pebs(int counter, uint64_t evtsel, uint64_t first, uint64_t period);

/* Have @counter record addresses; returns a flag for its event select. */
uint64_t ask_for_addresses(int counter);

/* The same for the values of @counters, which may include GLOBAL_METRICS */
uint64_t ask_for_snapshot(int counter, uint64_t counters);

/* Of a record that has no optional group */
int record_size(void);

int records(void);
const uint64_t *record(int n);
uint64_t record_eventing_ip(int n);
uint64_t record_counters(int n);

/* These need the memory group, where that is optional. */
uint64_t record_address(int n);
uint64_t record_source(int n);
uint64_t record_latency(int n);

/* An empty buffer for @count branches, with a threshold that isn't reached */
void bts_init(int count);
int bts_records(void);

/* The entry that is @age older than the top of the stack */
Branch lbr_entry(int age);
void lbr_clear(void);

/* checks.c */

/* Each bit of @valid can be set; any other raises #GP and changes nothing. */
void check_bits(uint32_t msr, uint64_t valid);

/* The same, but leave out @open, on which the manuals are silent. */
void check_known_bits(uint32_t msr, uint64_t valid, uint64_t open);

void check_absent(uint32_t msr);

/* The newest entry is the @n'th of jumps(), and the older ones follow. */
void check_jumps(Branch (*entry)(int age), int count, int n);

/* state.c */

typedef struct Setting {
    uint32_t msr;
    uint64_t value;
    uint64_t at_reset;
    uint64_t lost_at_init;      /* bits of the value */
} Setting;

#define MOST_SETTINGS       200

/* A value for each register that holds one; together they count nothing. */
extern Setting settings[MOST_SETTINGS];
extern int nr_settings;

void list_settings(void);
void apply_settings(void);

#endif
