/* SPDX-License-Identifier: GPL-2.0 */
/* The scenes: which events are open while an operation runs. */
#ifndef SWEEP_SCENES_H
#define SWEEP_SCENES_H

#include "machine.h"

#define MAX_EVENTS	3
#define RING_SIZE	PAGE

/* What an event counts */
enum source {
	ADDS,		/* only those of fire_first(), so the right count is known */
	WRITES,		/* to the word that a watchpoint is on, which are known exactly too */
	INSNS,		/* in the kernel too, so it can overflow inside an operation */
	CPU_CLOCK,
	TASK_CLOCK,
	NR_SOURCES
};

enum kind {
	ABSENT,
	COUNTING,
	FREQUENCY,
	PLAIN,		/* sampling without PEBS */
	LARGE,		/* PEBS: the hardware reloads, many records an interrupt */
	RELOAD,		/* PEBS: the hardware reloads, an interrupt for each record */
	SINGLE,		/* PEBS: the interrupt reloads */
};

/* When the events have the PMU. Unless ALWAYS, only one general counter is free. */
enum presence { ALWAYS, SOMETIMES, NEVER };

struct role {
	enum kind kind;
	enum source source;
	bool apart;		/* not in the first event's group */
	bool private;		/* not inherited */
	int lag;		/* its period is longer by this much */
};

struct scene {
	const char *name;
	struct role roles[MAX_EVENTS];
	enum presence presence;
	bool inherit;
	bool inherit_stat;
	bool group_format;	/* the first event reads its whole group, whatever the operation */
	bool follows;		/* the first event is a sibling, of a leader that is always on */
	bool remote;		/* the events watch a task that sleeps on the other CPU */
	bool throttles;		/* at every sample */
	bool sample_read;
	bool rotated;		/* the last event has the counter when the operation begins */
	bool armed;		/* the operation comes between an overflow and its PEBS record */
	int limit;		/* the first event is started by REFRESH with this */
};

static const struct scene scenes[] = {
	{ "counting", { { COUNTING } } },
	{ "frequency", { { FREQUENCY } } },
	{ "plain", { { PLAIN } } },
	{ "large", { { LARGE } } },
	{ "reload", { { RELOAD } } },
	{ "single", { { SINGLE } } },

	{ "kernel_plain", { { PLAIN, INSNS } } },
	{ "kernel_large", { { LARGE, INSNS } } },
	{ "kernel_reload", { { RELOAD, INSNS } } },
	{ "kernel_single", { { SINGLE, INSNS } } },
	{ "kernel_group", { { PLAIN, INSNS }, { COUNTING, INSNS } }, .sample_read = true },
	{ "kernel_cpu_clock", { { PLAIN, INSNS }, { COUNTING, CPU_CLOCK } }, .sample_read = true },
	{ "kernel_task_clock", { { PLAIN, INSNS }, { COUNTING, TASK_CLOCK } },
	  .sample_read = true },
	{ "kernel_sibling", { { PLAIN, INSNS } }, .sample_read = true, .follows = true },
	{ "kernel_pebs_group", { { RELOAD, INSNS }, { COUNTING, INSNS } }, .sample_read = true },
	{ "counting_clock", { { COUNTING, TASK_CLOCK } } },
	{ "cpu_clock", { { PLAIN, CPU_CLOCK } } },
	{ "task_clock", { { PLAIN, TASK_CLOCK } } },
	{ "clock_group", { { PLAIN, CPU_CLOCK }, { COUNTING } }, .sample_read = true },

	{ "group", { { COUNTING }, { COUNTING } } },
	{ "plain_group", { { PLAIN }, { COUNTING } }, .sample_read = true },
	{ "pebs_group", { { RELOAD }, { COUNTING } }, .sample_read = true },
	{ "large_group", { { LARGE }, { COUNTING } }, .sample_read = true },
	{ "single_group", { { SINGLE }, { COUNTING } }, .sample_read = true },
	{ "two_pebs_group", { { RELOAD }, { LARGE, .lag = 5 } }, .sample_read = true },
	{ "mixed_group", { { LARGE }, { PLAIN } }, .sample_read = true },
	{ "pebs_pair", { { RELOAD }, { LARGE, .apart = true, .lag = 5 } } },
	{ "large_pair", { { LARGE }, { LARGE, .apart = true } } },
	{ "large_staggered", { { LARGE }, { LARGE, .apart = true, .lag = 1 } } },
	{ "armed_large", { { LARGE } }, .armed = true },
	{ "armed_reload", { { RELOAD } }, .armed = true },

	{ "limited_pair", { { RELOAD }, { LARGE, .apart = true, .lag = 5 } }, .limit = 1000 },
	{ "last_plain", { { PLAIN } }, .limit = 1 },
	{ "last_reload", { { RELOAD } }, .limit = 1 },

	{ "throttled_plain", { { PLAIN } }, .throttles = true },
	{ "throttled_reload", { { RELOAD } }, .throttles = true },
	{ "throttled_pebs_leader", { { RELOAD }, { PLAIN } }, .throttles = true },
	{ "throttled_large_leader", { { LARGE }, { PLAIN } }, .throttles = true },
	{ "throttled_pebs_sibling", { { PLAIN }, { LARGE } }, .throttles = true },

	{ "remote", { { COUNTING } }, .remote = true },
	{ "rotating", { { COUNTING }, { COUNTING, .apart = true } }, SOMETIMES },
	{ "rotated", { { COUNTING }, { COUNTING, .apart = true } }, SOMETIMES, .rotated = true },
	{ "unfit", { { COUNTING }, { COUNTING }, { COUNTING, CPU_CLOCK } }, NEVER },
	{ "unfit_clock", { { COUNTING, CPU_CLOCK }, { COUNTING }, { COUNTING } }, NEVER },

	/* A switch between parent and child swaps their contexts, unless one event is private. */
	{ "inherited", { { COUNTING } }, .inherit = true },
	{ "inherited_group", { { COUNTING }, { COUNTING } }, .inherit = true,
	  .group_format = true },
	{ "inherited_plain", { { PLAIN } }, .inherit = true },
	{ "inherited_stat", { { PLAIN } }, .inherit = true, .inherit_stat = true },
	{ "inherited_reload", { { RELOAD } }, .inherit = true },
	{ "unswapped", { { COUNTING }, { COUNTING, .apart = true, .private = true } },
	  .inherit = true },
	{ "unswapped_group",
	  { { COUNTING }, { COUNTING }, { COUNTING, .apart = true, .private = true } },
	  .inherit = true, .group_format = true },
	{ "unswapped_watchpoint",
	  { { COUNTING, WRITES }, { COUNTING, .apart = true, .private = true } }, .inherit = true },
};

/* The emulator slows down every access to the page of a watchpoint. */
static alignas(PAGE) long targets[PAGE / sizeof(long)];
static long *watched = targets;

/* Only the program causes these events, one by one. */
static bool is_exact(const struct role *role)
{
	return role->source == ADDS || role->source == WRITES;
}

static long period_of(const struct role *role)
{
	if (role->kind < PLAIN)
		return 0;
	return (is_exact(role) ? 40 : 60000) + role->lag;
}

static bool uses_pebs(const struct scene *scene)
{
	for (int i = 0; i < MAX_EVENTS; i++) {
		if (scene->roles[i].kind >= LARGE)
			return true;
	}
	return false;
}

static bool is_clock(const struct role *role)
{
	return role->source == CPU_CLOCK || role->source == TASK_CLOCK;
}

static struct perf_event_attr attr_of(const struct role *role)
{
	struct perf_event_attr attr = exact_attr(EXACT_FIRST, 0);

	if (role->source == INSNS)
		attr.config = INSTRUCTIONS;
	else if (role->source == CPU_CLOCK)
		attr = event_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	else if (role->source == TASK_CLOCK)
		attr = event_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	else if (role->source == WRITES)
		attr = watchpoint_attr((long)watched, sizeof(*watched));
	attr.exclude_kernel = is_exact(role);

	attr.sample_period = period_of(role);
	if (role->kind == FREQUENCY) {
		attr.freq = 1;
		attr.sample_freq = 1000;
	}
	if (role->kind != COUNTING)
		attr.sample_type = PERF_SAMPLE_IP;
	if (role->kind >= LARGE)
		attr.precise_ip = 2;
	if (role->kind == RELOAD)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (role->kind == SINGLE)
		attr.wakeup_events = 1;
	attr.exclude_callchain_kernel = 1;
	attr.exclude_callchain_user = 1;
	return attr;
}

static size_t map_size(enum kind kind)
{
	return kind == COUNTING ? PAGE : PAGE + RING_SIZE;
}

static struct perf_event_mmap_page *map_ring(int fd, enum kind kind)
{
	void *page = mmap(NULL, map_size(kind), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	return page;
}

static void leave_one_counter(void)
{
	struct perf_event_attr attr = exact_attr(EXACT_FIRST, 0);

	/* Without fixed counters, the ruler has a general one. */
	attr.pinned = 1;
	for (int left = general_counters(0) - is_amd; left > 1; left--)
		must(event_open(&attr, -1, 0, -1, 0), "open a pinned event");
}

#endif /* SWEEP_SCENES_H */
