/* SPDX-License-Identifier: GPL-2.0 */
/* The intruders. Each comes a fixed number of instructions after it is aimed. */
#ifndef SWEEP_INTRUDERS_H
#define SWEEP_INTRUDERS_H

#include "remote.h"

struct intruder {
	const char *name;
	void (*aim)(void);
	/* Something that changes when the intruder arrives */
	long (*trace)(void);
	/* Wait for it to end, and check what it did. The operation began at the ledger @before. */
	void (*finish)(struct event *before);
	void (*set_up)(void);	/* before the scene is opened */
	void (*enter)(void);	/* each time after it is opened */
	void (*leave)(void);	/* and before it is closed */
	bool is_late_pmi;
	bool is_overflow;
	bool uses_scene_up;
};

/*
 * A PMI that finds its event stopped writes nothing, and nor does a CPU that
 * waits for a lock. They show only by the time that they take.
 */
static long no_trace(void)
{
	return 0;
}

/* The first event's own PMI or record */

static long own_ring_head(void)
{
	return leader->page ? load(leader->page->data_head) : 0;
}

/* After the delay, a time that is added twice is too large to hide within the bounds. */
static void end_period(void)
{
	delay(LEAD / 4);
	work(stint());
}

static void let_period_run(void)
{
}

/* The NMI of another event */

static int stranger;
static struct perf_event_mmap_page *stranger_page;

static void open_stranger(enum kind kind)
{
	struct perf_event_attr attr = attr_of(&(struct role){ kind, INSNS });

	attr.disabled = 1;
	attr.pinned = 1;
	stranger = must(event_open(&attr, -1, 0, -1, 0), "open the intruding event");
	stranger_page = map_ring(stranger, kind);
}

static void open_plain_stranger(void)
{
	open_stranger(PLAIN);
}

static void open_pebs_stranger(void)
{
	open_stranger(RELOAD);
}

static void start_stranger(void)
{
	long period = LEAD;

	must(ioctl(stranger, PERF_EVENT_IOC_PERIOD, &period), "PERIOD");
	must(ioctl(stranger, PERF_EVENT_IOC_ENABLE, 0), "ENABLE");
}

static long stranger_ring_head(void)
{
	return load(stranger_page->data_head);
}

static void stop_stranger(struct event *before)
{
	must(ioctl(stranger, PERF_EVENT_IOC_DISABLE, 0), "DISABLE");
	store(stranger_page->data_tail, stranger_ring_head());
}

/* The tick, which also ends throttles and rotates events */

static void approach_tick(void)
{
	/* The other CPU's tick takes some of the time of the first stretch. */
	delay(time_to_tick(0) - 3 * LEAD);
	delay(time_to_tick(0) - LEAD);

	/* The APIC's timer has steps of 16 ns. Have it set at the same distance each time. */
	set_timer(timer, LEAD / 2);
	set_timer(timer, 0);
}

static long first_event_has_counter(void)
{
	return load(leader->page->index) != 0;
}

/* A task of higher priority, woken by a timer */

static long preemptions;
static bool preempter_dismissed;

static int preempt_again_and_again(void *unused)
{
	long expirations;

	set_priority(2);
	while (!load(preempter_dismissed)) {
		must(read(timer, &expirations, sizeof(expirations)), "read the timer");
		store(preemptions, preemptions + 1);
	}
	return 0;
}

/* In an open scene, it inherits the events. */
static void fork_preempter(void)
{
	may_lose_cpu = true;
	preempter_dismissed = false;
	start_thread(&helper, preempt_again_and_again);
	sched_yield();
}

static void start_preempter(void)
{
	open_timer();
	fork_preempter();
}

static void dismiss_preempter(void)
{
	store(preempter_dismissed, true);
	set_timer(timer, 1);
	join_thread(&helper);
}

static void set_alarm(void)
{
	set_timer(timer, LEAD);
}

static long count_preemptions(void)
{
	return load(preemptions);
}

static void cancel_alarm(struct event *before)
{
	set_timer(timer, 0);
}

static const struct intruder intruders[] = {
	{ "late_pmi", end_period, no_trace, .is_late_pmi = true },
	{ "overflow", let_period_run, own_ring_head, .is_overflow = true },
	{ "nmi", start_stranger, stranger_ring_head, stop_stranger, open_plain_stranger },
	{ "pebs_nmi", start_stranger, stranger_ring_head, stop_stranger, open_pebs_stranger },
	{ "tick", approach_tick, last_tick, NULL, open_timer },
	{ "rotation", approach_tick, first_event_has_counter, NULL, open_timer },
	{ "preemption", set_alarm, count_preemptions, cancel_alarm, start_preempter },
	{ "child_preemption", set_alarm, count_preemptions, cancel_alarm, open_timer,
	  fork_preempter, dismiss_preempter },
	{ "remote_switch", aim_remote_switch, count_remote_calls, finish_remote_switch,
	  start_sleeper },
	{ "remote_read", aim_remote_read, count_remote_calls, finish_remote_read, start_remote },
	{ "split_read", aim_split_read, no_trace, finish_remote_read, start_remote },
	{ "remote_disable", aim_remote_disable, count_remote_calls, finish_remote_disable,
	  start_remote },
	{ "remote_modify", aim_remote_modify, count_remote_calls, finish_remote_modify,
	  start_remote },
	{ "remote_close", aim_remote_close, count_remote_calls, finish_remote_close, start_remote,
	  .uses_scene_up = true },
};

#endif /* SWEEP_INTRUDERS_H */
