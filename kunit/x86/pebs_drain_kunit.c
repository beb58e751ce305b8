// SPDX-License-Identifier: GPL-2.0
/*
 * A record that waits in the PEBS buffer gives the sample that a PMI would have given at once.
 */
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/task_work.h>

#include "lib/ambush.h"
#include "pebs_events.h"

static void each_sample_traps(struct kunit *test)
{
	struct perf_event_attr attr;
	int traps = 0;

	require_pebs(test);
	attr = pebs_attr(EXACT_A, LARGE, PERIOD);
	attr.sigtrap = 1;
	attr.remove_on_exec = 1;
	allow_signal(SIGTRAP);
	perf_kunit_enable(test, open_mapped(test, attr, 0));

	cause(EXACT_A, PERIOD / 2);
	for (int i = 0; i < 5; i++) {
		cause(EXACT_A, PERIOD);
		/* A kernel thread has no return to user mode. */
		task_work_run();
		traps += kernel_dequeue_signal() == SIGTRAP;
	}

	PERF_EXPECT_VALUE(test, "SIGTRAPs", traps, 5);
}

static void pause_loses_only_its_own_samples(struct kunit *test)
{
	struct perf_kunit_totals totals;
	struct perf_event *event;

	require_pebs(test);
	event = start(test, EXACT_A, LARGE, PERIOD);
	cause(EXACT_A, 10500);
	perf_kunit_ioctl(test, event, PERF_EVENT_IOC_PAUSE_OUTPUT, 1);
	cause(EXACT_A, 5000);
	perf_kunit_ioctl(test, event, PERF_EVENT_IOC_PAUSE_OUTPUT, 0);
	cause(EXACT_A, 3000);
	perf_kunit_disable(test, event);

	totals = perf_kunit_drain(test, event);
	PERF_EXPECT_VALUE(test, "samples from outside the pause", totals.samples, 13);
	PERF_EXPECT_VALUE(test, "samples lost inside it", totals.lost, 5);
}

static void detachment_leaves_earlier_samples(struct kunit *test)
{
	struct perf_event *event, *old;
	struct perf_event_attr attr;

	require_pebs(test);
	attr = pebs_attr(EXACT_A, LARGE, PERIOD);
	old = open_mapped(test, attr, 0);
	event = perf_kunit_open_self(test, &attr, NULL);
	perf_kunit_set_output(test, event, old);
	perf_kunit_enable(test, event);
	cause(EXACT_A, 10500);
	perf_kunit_ioctl(test, event, PERF_EVENT_IOC_SET_OUTPUT, -1);
	cause(EXACT_A, 3000);
	perf_kunit_disable(test, event);

	PERF_EXPECT_VALUE(test, "samples in the old ring", perf_kunit_drain(test, old).samples, 10);
}

static int work_and_exit(void *unused)
{
	cause(EXACT_A, 10500);
	return 0;
}

/* Nobody waits for a kernel thread, so it has lost its pid by its last context switch. */
static void last_samples_name_their_task(struct kunit *test)
{
	struct perf_kunit_sample sample;
	struct perf_event_attr attr;
	struct perf_event *event;
	struct task_struct *task;
	int named = 0;
	pid_t pid;

	require_pebs(test);
	attr = pebs_attr(EXACT_A, LARGE, PERIOD);
	attr.sample_type |= PERF_SAMPLE_TID;
	event = open_mapped(test, attr, -1);
	perf_kunit_enable(test, event);

	task = kthread_create(work_and_exit, NULL, "perf_kunit_exit");
	PERF_ASSERT(test, !IS_ERR(task));
	pid = task_pid_nr(task);
	kthread_bind(task, 0);
	sched_set_fifo(task);
	get_task_struct(task);
	wake_up_process(task);
	for (int i = 0; i < 10 * HZ && READ_ONCE(task->__state) != TASK_DEAD; i++)
		schedule_timeout_uninterruptible(1);
	put_task_struct(task);
	perf_kunit_disable(test, event);

	while (perf_kunit_next_sample(test, event, &sample))
		named += sample.pid == pid && sample.tid == pid;
	PERF_EXPECT_VALUE(test, "samples with the task's pid and tid", named, 10);
}

/* Retire twice @n instructions, and a constant number more. */
static void delay(long n)
{
	asm volatile("1:	dec	%0\n"
		     "	jns	1b\n" : "+r" (n) : : "cc");
}

/* If PMIs skid, the leader's lands at another place in the sibling's read in each round. */
static void throttle_inside_a_drain_keeps_the_record(struct kunit *test)
{
	const long period = 100, events = period + perf_kunit_pebs_shadow;
	long rounds = 0, samples = 0, throttles = 0, count;
	struct perf_event *leader, *sibling;
	struct perf_event_attr attr;

	require_pebs(test);
	attr = pebs_attr(EXACT_A, LARGE, period);
	perf_kunit_set_samples_per_tick(test, 1);
	attr.precise_ip = 0;
	leader = open_mapped(test, attr, 0);
	attr = pebs_attr(EXACT_B, LARGE, period);
	attr.disabled = 0;
	sibling = perf_kunit_open_self(test, &attr, leader);
	perf_kunit_map(test, sibling, 1);
	perf_kunit_enable(test, leader);

	for (long i = perf_kunit_skid / 2 + 20; i >= 0; i -= 2, rounds++) {
		fire(EXACT_B, events);
		fire(EXACT_A, period);
		delay(i);
		local_irq_disable();
		sibling->pmu->read(sibling);
		local_irq_enable();
		delay(perf_kunit_skid / 2);
		/* This ends the throttle. */
		perf_kunit_set_period(test, leader, period);

		samples += perf_kunit_drain(test, sibling).samples;
		throttles += perf_kunit_drain(test, leader).throttles;
	}
	count = perf_kunit_count(test, sibling);

	PERF_ASSERT(test, throttles >= rounds / 2);
	PERF_EXPECT_BETWEEN(test, "samples", samples, rounds, rounds * events / period);
	PERF_EXPECT_BETWEEN(test, "count", count, rounds * period, rounds * events);
}

/* Like a late PMI, this finds the buffer empty, updates the event and writes its page. */
static void read_in_an_nmi(void *event)
{
	u64 count;

	perf_event_read_local(event, &count, NULL, NULL);
}

static void drain_inside_a_read_leaves_the_page_current(struct kunit *test)
{
	struct perf_kunit_ambush *ambush;
	struct perf_event_mmap_page *page;
	struct perf_event_attr attr;
	struct perf_event *quiet;
	int counts = 0, pages = 0;

	require_pebs(test);
	start(test, EXACT_A, LARGE, PERIOD);
	attr = pebs_attr(EXACT_B, LARGE, LONG_PERIOD);
	quiet = perf_kunit_open_self(test, &attr, NULL);
	page = perf_kunit_map(test, quiet, 1);
	perf_kunit_enable(test, quiet);
	ambush = perf_kunit_ambush_create(test, PERF_KUNIT_NMI, read_in_an_nmi, quiet);
	perf_kunit_ambush_watch(ambush, &quiet->hw.prev_count);

	for (int nth = 1; perf_kunit_ambush_goes_on(ambush, nth); nth++) {
		u32 lock = READ_ONCE(page->lock);

		fire(EXACT_B, 100);
		fire(EXACT_A, 2 * PERIOD);
		perf_kunit_ambush_arm(ambush, nth);
		counts += perf_kunit_count(test, quiet) != 100 * nth;
		perf_kunit_ambush_disarm(ambush);
		/* With large PEBS there is no RDPMC, so the offset is the count. */
		pages += READ_ONCE(page->lock) != lock && page->offset != 100 * nth;
	}

	PERF_EXPECT_VALUE(test, "wrong counts", counts, 0);
	PERF_EXPECT_VALUE(test, "pages written with an old count", pages, 0);
}

/* An event is active before it has a counter, and a tracepoint or an NMI can read it then. */
static void read_inside_an_enable_adds_nothing(struct kunit *test)
{
	struct perf_kunit_ambush *ambush;
	struct perf_event *event, *other;
	int counts = 0;

	require_pebs(test);
	event = open_mapped(test, pebs_attr(EXACT_B, LARGE, LONG_PERIOD), 0);
	other = open_mapped(test, pebs_attr(EXACT_A, LARGE, PERIOD), 0);
	ambush = perf_kunit_ambush_create(test, PERF_KUNIT_NMI, read_in_an_nmi, event);
	perf_kunit_ambush_watch(ambush, &event->hw.state);

	for (int nth = 1; perf_kunit_ambush_goes_on(ambush, nth); nth++) {
		perf_kunit_ambush_arm(ambush, nth);
		perf_kunit_enable(test, event);
		perf_kunit_ambush_disarm(ambush);
		fire(EXACT_B, 100);
		perf_kunit_disable(test, event);
		counts += perf_kunit_count(test, event) != 100 * nth;

		/* This leaves a higher value in the counter. */
		perf_kunit_enable(test, other);
		perf_kunit_disable(test, other);
	}

	PERF_EXPECT_VALUE(test, "wrong counts", counts, 0);
}

/* Its samples have the counts of its group. */
static struct perf_event *open_reader(struct kunit *test, pid_t pid)
{
	struct perf_event_attr attr = pebs_attr(EXACT_A, LARGE, PERIOD);

	attr.sample_type |= PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP;
	return open_mapped(test, attr, pid);
}

static void read_a_member_inside_a_drain(struct kunit *test, enum pebs_mode mode)
{
	struct perf_event_attr attr = pebs_attr(EXACT_B, mode, LONG_PERIOD);
	struct perf_event *leader = open_reader(test, 0), *member;
	struct perf_kunit_ambush *ambush;
	struct perf_kunit_sample sample;
	int samples = 0, counts = 0;

	attr.disabled = 0;
	member = perf_kunit_open_self(test, &attr, leader);
	ambush = perf_kunit_ambush_create(test, PERF_KUNIT_NMI, read_in_an_nmi, member);
	perf_kunit_ambush_watch(ambush, &member->count);

	for (int nth = 1; perf_kunit_ambush_goes_on(ambush, nth); nth++) {
		perf_kunit_enable(test, leader);
		fire(EXACT_B, 100);
		cause(EXACT_A, PERIOD + perf_kunit_pebs_shadow);
		fire(EXACT_B, 50);
		perf_kunit_ambush_arm(ambush, nth);
		perf_kunit_count(test, member);
		perf_kunit_ambush_disarm(ambush);
		perf_kunit_disable(test, leader);

		PERF_ASSERT(test, perf_kunit_next_sample(test, leader, &sample));
		samples += sample.read.member[1].count != 150 * nth - 50;
		counts += perf_kunit_count(test, member) != 150 * nth;
	}
	perf_kunit_ambush_forget_words(ambush);

	PERF_EXPECT_VALUE(test, "samples with a later count", samples, 0);
	PERF_EXPECT_VALUE(test, "wrong counts", counts, 0);
}

/* With counter snapshots, the record waits for the read. A BPF program can read there too. */
static void read_inside_a_drain_changes_no_sample(struct kunit *test)
{
	require_pebs(test);
	read_a_member_inside_a_drain(test, COUNTING);
	/* An empty drain of the debug store updates every auto-reload event. */
	if (!per_cpu(cpu_hw_events, 0).ds)
		read_a_member_inside_a_drain(test, LARGE);
}

struct peek {
	struct perf_event *event;
	u64 count;
};

static void peek_in_an_nmi(void *data)
{
	struct peek *peek = data;

	perf_event_read_local(peek->event, &peek->count, NULL, NULL);
}

/* No snapshot has the sibling of a closed leader, so no drain is a reason to leave it stale. */
static void orphan_is_current_inside_a_drain(struct kunit *test)
{
	struct perf_kunit_ambush *ambush;
	struct perf_event *leader, *other;
	struct perf_event_attr attr;
	struct peek peek;
	int stale = 0;

	require_pebs(test);
	/* Events of the CPU, because the close sleeps and a task's would be added anew. */
	leader = open_reader(test, -1);
	attr = pebs_attr(EXACT_B, COUNTING, 0);
	attr.disabled = 0;
	peek.event = perf_kunit_open(test, &attr, -1, 0, leader);
	perf_kunit_enable(test, leader);
	other = start(test, EXACT_A, LARGE, PERIOD);
	perf_kunit_close(test, leader);
	ambush = perf_kunit_ambush_create(test, PERF_KUNIT_NMI, peek_in_an_nmi, &peek);
	perf_kunit_ambush_watch(ambush, &other->count);

	for (int nth = 1; perf_kunit_ambush_goes_on(ambush, nth); nth++) {
		peek.count = 100 * nth;
		fire(EXACT_B, 100);
		fire(EXACT_A, 2 * PERIOD);
		perf_kunit_ambush_arm(ambush, nth);
		perf_kunit_count(test, other);
		perf_kunit_ambush_disarm(ambush);
		stale += peek.count != 100 * nth;
	}

	PERF_EXPECT_VALUE(test, "stale counts", stale, 0);
}

static struct kunit_case pebs_drain_cases[] = {
	KUNIT_CASE(each_sample_traps),
	KUNIT_CASE(pause_loses_only_its_own_samples),
	KUNIT_CASE(detachment_leaves_earlier_samples),
	KUNIT_CASE(last_samples_name_their_task),
	KUNIT_CASE(throttle_inside_a_drain_keeps_the_record),
	KUNIT_CASE(drain_inside_a_read_leaves_the_page_current),
	KUNIT_CASE(read_inside_an_enable_adds_nothing),
	KUNIT_CASE(read_inside_a_drain_changes_no_sample),
	KUNIT_CASE(orphan_is_current_inside_a_drain),
	{}
};

static struct kunit_suite pebs_drain_suite = {
	.name = "perf_pebs_drain",
	.init = perf_kunit_init,
	.exit = perf_kunit_exit,
	.test_cases = pebs_drain_cases,
};

kunit_test_suite(pebs_drain_suite);
