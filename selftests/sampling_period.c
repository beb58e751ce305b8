// SPDX-License-Identifier: GPL-2.0
/*
 * A new period of a clock, software or breakpoint event takes effect at once,
 * in children too, and each sample carries the period that it covers.
 */
#include "sampling_helpers.h"

#include <linux/hw_breakpoint.h>

FIXTURE(clock) {};

FIXTURE_VARIANT(clock) {
	u64 config;
	bool running;
};

FIXTURE_VARIANT_ADD(clock, cpu_clock_running) { PERF_COUNT_SW_CPU_CLOCK, true };
FIXTURE_VARIANT_ADD(clock, cpu_clock_disabled) { PERF_COUNT_SW_CPU_CLOCK, false };
FIXTURE_VARIANT_ADD(clock, task_clock_running) { PERF_COUNT_SW_TASK_CLOCK, true };
FIXTURE_VARIANT_ADD(clock, task_clock_disabled) { PERF_COUNT_SW_TASK_CLOCK, false };

static void prepare_clock(void)
{
	require_hrtimers();
	stay_on_cpu();
	allow_many_samples();
}

FIXTURE_SETUP(clock)
{
	prepare_clock();
}

FIXTURE_TEARDOWN(clock)
{
}

TEST_F(clock, clock_samples_carry_the_new_period)
{
	struct leader clock = open_leader(clock_attr(variant->config, 20 * MSEC), 0, -1);
	const u64 period = 400 * USEC;
	struct ring_totals totals;
	u64 start;

	if (variant->running)
		enable_event(clock.fd);
	set_period(clock.fd, period);
	start = read_count(clock.fd);
	enable_event(clock.fd);
	spin(9 * period / 2);
	disable_event(clock.fd);

	totals = drain_ring(&clock.ring);
	EXPECT_VALUE("period in a sample, ns", totals.last.period, period);
	EXPECT_BETWEEN("count that no sample covers, ns",
		       read_count(clock.fd) - start - totals.periods,
		       -SWITCH_SLACK, period + SWITCH_SLACK);
}

/* The timer never runs with a period below 10 us. */
TEST(clock_samples_carry_the_shortest_period)
{
	struct leader clock;

	prepare_clock();
	clock = open_leader(clock_attr(PERF_COUNT_SW_CPU_CLOCK, USEC), 0, -1);
	enable_event(clock.fd);
	spin(200 * USEC);
	disable_event(clock.fd);

	EXPECT_VALUE("period in a sample, ns", drain_ring(&clock.ring).last.period, 10 * USEC);
}

static int watched;

static void write_watched(long n)
{
	while (n--)
		__atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
}

FIXTURE(software) {
	struct perf_event_attr attr;
};

FIXTURE_VARIANT(software) {
	step_fn *cause;
};

FIXTURE_VARIANT_ADD(software, faults) { faults };
FIXTURE_VARIANT_ADD(software, breakpoint) { write_watched };

FIXTURE_SETUP(software)
{
	self->attr = faults_attr();
	if (variant->cause == write_watched) {
		self->attr.type = PERF_TYPE_BREAKPOINT;
		self->attr.config = 0;
		self->attr.bp_type = HW_BREAKPOINT_W;
		self->attr.bp_addr = (unsigned long)&watched;
		self->attr.bp_len = sizeof(watched);
	}
	/* With a fixed period, PERF_SAMPLE_PERIOD would ask for every event. */
	self->attr.sample_type = PERF_SAMPLE_READ;
	self->attr.sample_period = 1000;
	stay_on_cpu();
	allow_many_samples();
}

FIXTURE_TEARDOWN(software)
{
}

static void expect_period_of_ten(const struct perf_event_attr *attr, step_fn *cause, bool running)
{
	struct leader event = open_leader(*attr, 0, -1);
	struct sample first = {};
	u64 start, samples;

	prefault(0);
	enable_event(event.fd);
	cause(5);
	if (!running)
		disable_event(event.fd);
	start = read_count(event.fd);
	set_period(event.fd, 10);
	enable_event(event.fd);
	cause(100);
	disable_event(event.fd);

	samples = next_sample(&event.ring, &first);
	samples += drain_ring(&event.ring).samples;
	EXPECT_VALUE("samples in 100 events", samples, 10);
	EXPECT_VALUE("events before the first sample", first.read.count - start, 10);
}

TEST_F(software, new_period_of_a_running_event)
{
	expect_period_of_ten(&self->attr, variant->cause, true);
}

TEST_F(software, new_period_of_a_disabled_event)
{
	expect_period_of_ten(&self->attr, variant->cause, false);
}

TEST_F(software, frequency_samples_carry_their_own_period)
{
	u64 count = 0, period = 0, changes = 0, wrong = 0;
	struct leader event;
	struct sample sample;

	self->attr.freq = 1;
	self->attr.sample_freq = 10000;
	self->attr.sample_type |= PERF_SAMPLE_PERIOD;
	event = open_leader(self->attr, 0, -1);

	/* Periods span context switches and ticks. */
	enable_event(event.fd);
	for (int i = 0; i < 10; i++) {
		variant->cause(153);
		if (i % 2)
			sleep_for(50 * USEC);
		else
			spin(MSEC);
	}
	disable_event(event.fd);

	while (next_sample(&event.ring, &sample)) {
		wrong += sample.period != sample.read.count - count;
		changes += sample.period != period;
		count = sample.read.count;
		period = sample.period;
	}
	ASSERT_GE(changes, 3);
	EXPECT_VALUE("samples with a period other than their own", wrong, 0);
}

FIXTURE(inherit) {};

FIXTURE_VARIANT(inherit) {
	bool swap;
};

FIXTURE_VARIANT_ADD(inherit, context_swap) { true };
FIXTURE_VARIANT_ADD(inherit, no_context_swap) { false };

FIXTURE_SETUP(inherit)
{
	/* With no other task between them, whoever runs has the original event. */
	stay_on_cpu();
	if (!variant->swap)
		block_context_swap();
}

FIXTURE_TEARDOWN(inherit)
{
}

static u64 samples_in_100_faults(struct leader *event, struct child *child)
{
	drain_ring(&event->ring);
	enable_event(event->fd);
	if (child)
		child_call(child, faults, 100);
	else
		faults(100);
	disable_event(event->fd);
	return drain_ring(&event->ring).samples;
}

TEST_F(inherit, new_period_reaches_children)
{
	struct perf_event_attr attr = faults_attr();
	struct child early, late;
	struct leader event;

	attr.inherit = 1;
	attr.sample_period = 100000;
	event = open_leader(attr, 0, 0);

	early = child_start();
	child_call(&early, prefault, 0);
	set_period(event.fd, 10);
	late = child_start();
	child_call(&late, prefault, 0);
	prefault(0);

	EXPECT_VALUE("samples of an earlier child", samples_in_100_faults(&event, &early), 10);
	EXPECT_VALUE("samples of a later child", samples_in_100_faults(&event, &late), 10);
	EXPECT_VALUE("samples of the parent", samples_in_100_faults(&event, NULL), 10);
}

/* After a context swap, it is the original event that exits with the child. */
TEST_F(inherit, new_period_outlives_the_original_event)
{
	struct perf_event_attr attr = faults_attr();
	struct child early, late;
	struct leader event;

	attr.inherit = 1;
	attr.sample_period = 100000;
	event = open_leader(attr, 0, 0);
	enable_event(event.fd);

	early = child_start();
	child_exit(&early);
	set_period(event.fd, 10);
	disable_event(event.fd);
	block_context_swap();
	late = child_start();
	child_call(&late, prefault, 0);
	prefault(0);

	EXPECT_VALUE("samples of a later child", samples_in_100_faults(&event, &late), 10);
}

/* The exec leaves the task running with an empty context, which takes no cross call. */
TEST(new_period_after_removal_on_exec)
{
	struct perf_event_attr attr = faults_attr();
	long tainted = get_sysctl("tainted");
	struct child early, target;
	struct leader event;
	int fd;

	pin_to_cpu(0);
	target = child_start();
	pin_task(target.pid, 1);

	/* A kernel that leaves children out would warn below, so stop short of that. */
	block_context_swap();
	attr.inherit = 1;
	attr.sample_period = 100000;
	event = open_leader(attr, 0, 0);
	early = child_start();
	child_call(&early, prefault, 0);
	set_period(event.fd, 10);
	EXPECT_VALUE("samples of an earlier child", samples_in_100_faults(&event, &early), 10);
	if (saw_wrong_value)
		return;

	attr.remove_on_exec = 1;
	fd = open_event(&attr, target.pid, -1, -1);
	child_exec(&target);
	child_begin(&target, spin, 20 * MSEC);
	while (!poll_event(target.replies)) {
		set_period(fd, 10);
		sleep_for(MSEC);
	}
	child_wait(&target);
	EXPECT_VALUE("taint flags of the kernel", get_sysctl("tainted"), tainted);
}

TEST(each_sample_has_its_own_events_id)
{
	struct perf_event_attr attr = faults_attr();
	struct leader events[2];
	struct sample sample;

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	for (int i = 0; i < 2; i++)
		events[i] = open_leader(attr, 0, -1);
	prefault(0);
	for (int i = 0; i < 2; i++)
		enable_event(events[i].fd);
	faults(10);
	for (int i = 0; i < 2; i++)
		disable_event(events[i].fd);

	for (int i = 0; i < 2; i++) {
		int own = 0;

		while (next_sample(&events[i].ring, &sample))
			own += sample.id == event_id(events[i].fd);
		EXPECT_VALUE("samples with their own event's id", own, 10);
	}
}

TEST_HARNESS_MAIN
