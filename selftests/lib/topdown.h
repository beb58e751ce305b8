/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Intel's topdown groups: a slots leader, and metrics that divide its count.
 */
#ifndef PERF_EVENTS_LIB_TOPDOWN_H
#define PERF_EVENTS_LIB_TOPDOWN_H

#include "sampling.h"
#include "x86.h"

#define SLOTS		0x0400
#define METRIC(i)	(0x8000 + 0x100 * (i))

/* Level 1. Each metric of level 2 is a part of the one that is NR_METRICS lower. */
enum metric { RETIRING, BAD_SPECULATION, FRONT_END, BACK_END, NR_METRICS };

#define WORK_ROUNDS	50000

struct topdown {
	int slots;
	int metric[NR_METRICS];
};

/* The slots of work(1). */
static s64 work_slots;

/* Equal numbers of additions, decrements and branches. */
static inline void work(long units)
{
	run_insn(INSN_ADDSD, units * WORK_ROUNDS);
}

/* A disabled event, in user mode. */
static inline struct perf_event_attr slots_attr(void)
{
	struct perf_event_attr attr = user_raw_attr(SLOTS);

	attr.disabled = 1;
	return attr;
}

static inline s64 measure_work(void)
{
	struct perf_event_attr attr = slots_attr();
	int fd = open_self(&attr, -1);
	s64 slots;

	enable_event(fd);
	work(1);
	disable_event(fd);
	slots = read_count(fd);
	close_fd(fd);
	return slots;
}

static inline void topdown_setup(void)
{
	if (!IS_X86 || access(pmu_path("events/slots"), F_OK) ||
	    access(pmu_path("events/topdown-retiring"), F_OK))
		skip_test("the CPU has no PERF_METRICS");
	stay_on_cpu();

	/* The first run takes the page faults. */
	measure_work();
	work_slots = measure_work();
	if (measure_work() != work_slots)
		skip_test("the same work takes another number of slots each time");
	EXPECT_AT_LEAST("slots of the work", work_slots, WORK_ROUNDS);
}

static inline void require_clear_mode(void)
{
	if (access(pmu_path("format/metrics_clear"), F_OK))
		skip_test("RDPMC can't clear the metrics");
}

/* An enabled metric, for a leader that was opened with @attr. */
static inline int open_metric(struct perf_event_attr attr, int metric, pid_t pid, int cpu,
			      int leader)
{
	attr.config = METRIC(metric);
	attr.config1 = 0;
	attr.disabled = 0;
	attr.read_format &= ~PERF_FORMAT_GROUP;
	return open_event(&attr, pid, cpu, leader);
}

static inline struct topdown open_topdown(struct perf_event_attr attr, pid_t pid, int cpu)
{
	struct topdown group = { .slots = open_event(&attr, pid, cpu, -1) };

	for (int i = 0; i < NR_METRICS; i++)
		group.metric[i] = open_metric(attr, i, pid, cpu, group.slots);
	return group;
}

/* An enabled group of the calling thread. */
static inline struct topdown start_topdown(void)
{
	struct topdown group = open_topdown(slots_attr(), 0, -1);

	enable_event(group.slots);
	return group;
}

static inline s64 sum_of_metrics(const struct topdown *group)
{
	s64 sum = 0;

	for (int i = 0; i < NR_METRICS; i++)
		sum += read_count(group->metric[i]);
	return sum;
}

/* The slack is for the test's own instructions, and for shares that are in 255ths. */
static inline void check_slots_at(const char *place, const char *what, s64 got, s64 right)
{
	check_range(place, what, got, right - work_slots / 20, right + work_slots / 20);
}

#define expect_slots(...)	check_slots_at(HERE, __VA_ARGS__)

/* Stop the group, which must have counted work(@units). */
static inline void check_totals_at(const char *place, const struct topdown *group, long units)
{
	disable_event(group->slots);
	check_slots_at(place, "slots", read_count(group->slots), units * work_slots);
	check_slots_at(place, "sum of the metrics", sum_of_metrics(group), units * work_slots);
}

#define expect_totals(...)	check_totals_at(HERE, __VA_ARGS__)

#endif /* PERF_EVENTS_LIB_TOPDOWN_H */
