// SPDX-License-Identifier: GPL-2.0
/*
 * Behaviour of periods and frequencies that may surprise, and that programs rely on.
 */
#include "lib/frequency.h"
#include "lib/target.h"

#define EVENTS	12

static void run_clock(long fd)
{
	enable_event(fd);
	spin(2200 * USEC);
	disable_event(fd);
}

/* The clock is opened at 10 kHz, and the new period gives 2 kHz. */
static void expect_new_period_in_nanoseconds(enum target_kind kind)
{
	struct target target;

	frequency_setup();
	target = target_create(kind);
	for (u64 config = PERF_COUNT_SW_CPU_CLOCK; config <= PERF_COUNT_SW_TASK_CLOCK; config++) {
		struct perf_event_attr attr = clock_attr(config, 10000);
		struct ring ring;
		int fd;

		attr.freq = 1;
		fd = target_open(&target, attr, -1);
		ring = map_ring(fd, 4);
		set_period(fd, 500 * USEC);
		target_call(&target, run_clock, fd);
		if (kind == ON_CHILD) {
			child_exit(&target.child);
			target.child.pid = 0;
		}

		/* The spin can end late, so go by the time that the clock has counted. */
		EXPECT_VALUE("samples", drain_ring(&ring).samples, read_count(fd) / (500 * USEC));
	}
}

PERF_TEST(new_period_of_a_clock_is_in_nanoseconds)
{
	expect_new_period_in_nanoseconds(ON_TASK);
}

PERF_TEST(new_period_of_a_childs_clock_is_in_nanoseconds)
{
	expect_new_period_in_nanoseconds(ON_CHILD);
}

static void expect_a_sample_in_four_events(step_fn *wait)
{
	struct leader event;

	frequency_setup();
	event = open_leader(frequency_attr(BY_FAULTS), 0, -1);
	prefault(0);
	enable_event(event.fd);
	for (int i = -EVENTS; i < EVENTS; i++) {
		if (!i)
			discard_samples(event.fd, &event.ring);
		trickle(BY_FAULTS, 1);
		wait(TICKS_PER_SAMPLE - 1);
	}
	disable_event(event.fd);

	EXPECT_VALUE("samples", drain_ring(&event.ring).samples, EVENTS / TICKS_PER_SAMPLE);
}

static void run_at_ticks(long n)
{
	while (n--)
		pass_tick();
}

static void sleep_through_ticks(long n)
{
	sleep_for(n * tick_length());
}

/* The events come at just the requested rate, yet only every fourth is sampled. */
PERF_TEST(frequency_leaves_out_ticks_without_an_event)
{
	expect_a_sample_in_four_events(run_at_ticks);
}

PERF_TEST(frequency_leaves_out_ticks_that_a_task_sleeps_through)
{
	expect_a_sample_in_four_events(sleep_through_ticks);
}

PERF_TEST(frequency_of_a_clock_is_for_the_time_that_its_task_runs)
{
	struct perf_event_attr attr = clock_attr(PERF_COUNT_SW_TASK_CLOCK, 2000);
	struct leader clock;
	u64 right;

	frequency_setup();
	attr.freq = 1;
	clock = open_leader(attr, 0, -1);
	enable_event(clock.fd);
	for (int i = 0; i < 10; i++) {
		spin(320 * USEC);
		sleep_for(5 * MSEC);
	}
	disable_event(clock.fd);

	right = read_event(clock.fd).running / (500 * USEC);
	EXPECT_BETWEEN("samples", drain_ring(&clock.ring).samples, right - 1, right);
}

static struct ring_totals sample_30_events(enum source source, u64 sample_type)
{
	struct perf_event_attr attr = source_attr(source, 10);
	struct leader event;

	attr.sample_type |= sample_type;
	event = open_leader(attr, 0, -1);
	prefault(0);
	enable_event(event.fd);
	source_fire(source, 30);
	disable_event(event.fd);
	return drain_ring(&event.ring);
}

PERF_TEST(period_field_makes_a_software_event_sample_each_time)
{
	for (enum source source = BY_FAULTS; source <= BY_WATCHPOINT; source++) {
		struct ring_totals totals = sample_30_events(source, PERF_SAMPLE_PERIOD);

		EXPECT_VALUE("samples with the field", totals.samples, 30);
		EXPECT_VALUE("sum of their periods", totals.periods, 30);
		EXPECT_VALUE("samples without it", sample_30_events(source, 0).samples, 3);
	}
}

static void fault_on(int cpu, long n)
{
	pin_to_cpu(cpu);
	faults(n);
}

PERF_TEST(period_stays_on_its_cpu)
{
	struct perf_event_attr attr = source_attr(BY_FAULTS, 100);
	struct leader any = open_leader(attr, 0, -1), on_cpu[2];

	for (int cpu = 0; cpu < 2; cpu++) {
		pin_to_cpu(cpu);
		on_cpu[cpu] = open_leader(attr, 0, cpu);
	}
	prefault(0);
	enable_event(any.fd);
	enable_event(on_cpu[0].fd);
	enable_event(on_cpu[1].fd);

	fault_on(0, 60);
	fault_on(1, 60);
	EXPECT_VALUE("samples of an event for any CPU", drain_ring(&any.ring).samples, 1);
	EXPECT_VALUE("samples on CPU 0", drain_ring(&on_cpu[0].ring).samples, 0);
	EXPECT_VALUE("samples on CPU 1", drain_ring(&on_cpu[1].ring).samples, 0);

	fault_on(0, 40);
	EXPECT_VALUE("samples after the return to CPU 0", drain_ring(&on_cpu[0].ring).samples, 1);
}

TEST_HARNESS_MAIN
