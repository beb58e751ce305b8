// SPDX-License-Identifier: GPL-2.0
/*
 * PERF_EVENT_IOC_REFRESH(n) gives n samples. It drops none, and leaves large
 * PEBS on while the limit is far.
 */
#include "lib/x86.h"
#include "lib/sampling.h"

#define PERIOD	5000

FIXTURE(refresh) {
	struct leader event;
};

FIXTURE_VARIANT(refresh) {
	step_fn *cause;
	long period;
	u64 config;		/* the software event, or the enum pebs_mode */
	const char *name;
};

PERF_VARIANT_ADD(refresh, faults, faults, 10, PERF_COUNT_SW_PAGE_FAULTS);
PERF_VARIANT_ADD(refresh, cpu_clock, spin, 200 * USEC, PERF_COUNT_SW_CPU_CLOCK);
PERF_VARIANT_ADD(refresh, task_clock, spin, 200 * USEC, PERF_COUNT_SW_TASK_CLOCK);
PERF_VARIANT_ADD(refresh, plain, fire_a, PERIOD, PEBS_PLAIN);
PERF_VARIANT_ADD(refresh, single, fire_a, PERIOD, PEBS_SINGLE);
PERF_VARIANT_ADD(refresh, reload, fire_a, PERIOD, PEBS_RELOAD);
PERF_VARIANT_ADD(refresh, large, fire_a, PERIOD, PEBS_LARGE);

FIXTURE_SETUP(refresh)
{
	struct perf_event_attr attr = sw_attr(variant->config);

	begin_test(_metadata, variant->name);
	attr.sample_period = variant->period;
	if (variant->cause == spin) {
		require_hrtimers();
	} else if (variant->cause == fire_a) {
		require_exact_events();
		attr = pebs_attr(EXACT_A, variant->config, variant->period);
	}
	stay_on_cpu();
	allow_many_samples();
	self->event = open_leader(attr, 0, -1);
	drain_ring(&self->event.ring);
	prefault(0);
}

FIXTURE_TEARDOWN(refresh)
{
}

static void refresh(const struct leader *event, int n)
{
	event_ioctl(event->fd, PERF_EVENT_IOC_REFRESH, n);
}

static u64 samples_until_disabled(struct leader *event)
{
	disable_event(event->fd);
	return drain_ring(&event->ring).samples;
}

TEST_F(refresh, limits_a_disabled_event)
{
	refresh(&self->event, 3);
	variant->cause(10 * variant->period);
	EXPECT_VALUE("samples after REFRESH(3)", samples_until_disabled(&self->event), 3);

	refresh(&self->event, 1);
	refresh(&self->event, 1);
	variant->cause(10 * variant->period);
	EXPECT_VALUE("samples after REFRESH(1) twice", samples_until_disabled(&self->event), 2);
}

TEST_F(refresh, limits_a_running_event)
{
	u64 before, periods = 2;

	enable_event(self->event.fd);
	variant->cause(5 * variant->period / 2);
	refresh(&self->event, 3);
	before = drain_ring(&self->event.ring).samples;

	/* A long interrupt can keep a clock running into another period. */
	if (variant->cause == spin)
		periods = read_count(self->event.fd) / variant->period;
	EXPECT_BETWEEN("samples from before REFRESH", before, 2, periods);

	variant->cause(10 * variant->period);
	EXPECT_VALUE("samples after REFRESH(3)", samples_until_disabled(&self->event), 3);
}

/* With skid, the ioctl stops the event between a record and its interrupt. */
PERF_TEST(limit_holds_when_an_interrupt_is_late)
{
	struct leader event;

	require_pebs();
	stay_on_cpu();
	allow_many_samples();
	event = open_leader(pebs_attr(EXACT_A, PEBS_SINGLE, PERIOD), 0, -1);

	refresh(&event, 3);
	for (int i = 0; i < 2; i++) {
		fire(EXACT_A, PERIOD + pebs_shadow());
		set_period(event.fd, PERIOD);
	}
	fire(EXACT_A, 10 * PERIOD);

	EXPECT_VALUE("samples after REFRESH(3)", samples_until_disabled(&event), 3);
}

FIXTURE(large) {
	struct leader limited;
	struct leader other;
};

FIXTURE_SETUP(large)
{
	begin_test(_metadata, "");
	require_pebs();
	stay_on_cpu();
	allow_many_samples();
	self->limited = open_leader(pebs_attr(EXACT_A, PEBS_LARGE, PERIOD), 0, -1);
	self->other = open_leader(pebs_attr(EXACT_B, PEBS_LARGE, PERIOD), 0, -1);
	enable_event(self->other.fd);
}

FIXTURE_TEARDOWN(large)
{
}

static void expect_large_pebs(struct leader *event, enum exact_event cause)
{
	fire(cause, 10 * PERIOD + PERIOD / 2);
	EXPECT_VALUE("samples that took an interrupt", drain_ring(&event->ring).samples, 0);
	EXPECT_VALUE("samples from the buffer", samples_until_disabled(event), 10);
}

TEST_F(large, distant_limit_keeps_large_pebs)
{
	refresh(&self->limited, 100);
	expect_large_pebs(&self->limited, EXACT_A);
}

TEST_F(large, large_pebs_outlasts_a_spent_limit)
{
	refresh(&self->limited, 1);
	fire(EXACT_A, 3 * PERIOD / 2);
	expect_large_pebs(&self->other, EXACT_B);
}

TEST_F(large, large_pebs_outlasts_a_limited_event)
{
	refresh(&self->limited, 1);
	disable_event(self->limited.fd);
	expect_large_pebs(&self->other, EXACT_B);
}

/* With skid, the read or the stop comes before any interrupt for the record. */
TEST_F(large, distant_limit_drops_no_sample)
{
	refresh(&self->limited, 1000);
	for (int i = 0; i < 20; i++) {
		fire(EXACT_A, PERIOD + pebs_shadow());
		if (i % 2) {
			read_count(self->other.fd);
		} else {
			disable_event(self->limited.fd);
			enable_event(self->limited.fd);
		}
		spin(20 * USEC);
	}

	EXPECT_VALUE("samples", samples_until_disabled(&self->limited), 20);
}

/* With skid and a short period, records follow the one that reaches the limit. */
TEST_F(large, each_counted_period_has_its_sample)
{
	const long period = 200;
	u64 samples;

	set_period(self->limited.fd, period);
	refresh(&self->limited, 2);
	fire(EXACT_A, 20 * period + period / 2);
	samples = samples_until_disabled(&self->limited);

	ASSERT_GE(samples, 2);
	EXPECT_VALUE("samples", samples, read_count(self->limited.fd) / period);
}

/* The other event's records fill the buffer up to the threshold of the limit. */
TEST_F(large, limit_counts_only_its_own_records)
{
	refresh(&self->limited, 3);
	for (int i = 0; i < 10; i++) {
		fire(EXACT_B, 2 * PERIOD + 2 * pebs_shadow());
		fire(EXACT_A, PERIOD + pebs_shadow());
	}

	EXPECT_VALUE("samples after REFRESH(3)", samples_until_disabled(&self->limited), 3);
	EXPECT_VALUE("samples of the other event", samples_until_disabled(&self->other), 20);
}

/* The buffer is past the new threshold, but no interrupt has been asked for. */
TEST_F(large, backlog_outlasts_a_new_limit)
{
	fire(EXACT_B, 10 * PERIOD + PERIOD / 2);
	refresh(&self->limited, 1);

	EXPECT_VALUE("samples of the other event", samples_until_disabled(&self->other), 10);
}

PERF_TEST(limits_a_sleeping_task)
{
	struct leader event;
	struct child child;

	require_pebs();
	stay_on_cpu();
	allow_many_samples();
	child = child_start();
	event = open_leader(pebs_attr(EXACT_A, PEBS_LARGE, PERIOD), child.pid, -1);
	enable_event(event.fd);
	refresh(&event, 3);
	child_call(&child, fire_a, 10 * PERIOD);

	EXPECT_VALUE("samples after REFRESH(3)", samples_until_disabled(&event), 3);
	child_exit(&child);
}

TEST_HARNESS_MAIN
