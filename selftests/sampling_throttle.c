// SPDX-License-Identifier: GPL-2.0
/*
 * A throttle ends for every member of a group, and takes from a clock event
 * just the time that it lasted.
 */
#include "sampling_helpers.h"

#define THROTTLES	4
#define PERIOD		(700 * USEC)

static void prepare(void)
{
	require_hrtimers();
	stay_on_cpu();
	/*
	 * An emulator that runs its CPUs in turns may switch when a timer is set,
	 * which is between a clock's start and the record that gives its time.
	 */
	if (sysconf(_SC_NPROCESSORS_ONLN) == 2)
		set_cpu_online(1, false);
	throttle_every_sample();
}

static void expect_unthrottled_time(int fd, const struct leader *leader)
{
	struct reading r = read_event(fd);
	s64 right = r.running - leader->throttled_time;
	s64 slack = (leader->throttles + 1) * SWITCH_SLACK;

	EXPECT_BETWEEN("clock count, ns", r.count, right - slack, right + slack);
}

FIXTURE(lone) {
	struct leader clock;
};

FIXTURE_VARIANT(lone) {
	u64 config;
	pid_t pid;
};

FIXTURE_VARIANT_ADD(lone, cpu_clock) { PERF_COUNT_SW_CPU_CLOCK, 0 };
FIXTURE_VARIANT_ADD(lone, task_clock) { PERF_COUNT_SW_TASK_CLOCK, 0 };
FIXTURE_VARIANT_ADD(lone, task_clock_of_cpu) { PERF_COUNT_SW_TASK_CLOCK, -1 };

FIXTURE_SETUP(lone)
{
	prepare();
	self->clock = open_leader(clock_attr(variant->config, PERIOD), variant->pid, 0);
	enable_event(self->clock.fd);
}

FIXTURE_TEARDOWN(lone)
{
}

TEST_F(lone, tick_restarts_a_clock)
{
	spin_until_throttles(&self->clock, THROTTLES);
	finish_throttling(&self->clock);

	expect_unthrottled_time(self->clock.fd, &self->clock);
}

TEST_F(lone, new_period_restarts_a_clock)
{
	for (int i = 1; i <= THROTTLES; i++) {
		spin_until_throttles(&self->clock, i);
		spin(PERIOD / 4);
		set_period(self->clock.fd, PERIOD);
		ASSERT_FALSE(is_throttled(&self->clock));
	}
	finish_throttling(&self->clock);

	expect_unthrottled_time(self->clock.fd, &self->clock);
}

static void expect_stands_still(struct leader *leader, int fd)
{
	u64 before, after, n = 0;

	/* Try again if the tick ends the throttle too soon. */
	do {
		errno = 0;
		if (n == 10)
			die("no throttle lasts");
		enable_event(leader->fd);
		spin_until_throttles(leader, ++n);
		before = read_count(fd);
		spin(100 * USEC);
		disable_event(leader->fd);
		after = read_count(fd);
	} while (!is_throttled(leader) || leader->throttles != n);

	EXPECT_VALUE("ns counted while throttled", after - before, 0);
}

TEST_F(lone, clock_that_throttles_stands_still)
{
	expect_stands_still(&self->clock, self->clock.fd);
}

FIXTURE(group) {
	struct leader leader;
};

FIXTURE_VARIANT(group) {
	u64 config;
	bool by_pmi;
};

FIXTURE_VARIANT_ADD(group, cpu_clock_by_timer) { PERF_COUNT_SW_CPU_CLOCK, false };
FIXTURE_VARIANT_ADD(group, cpu_clock_by_pmi) { PERF_COUNT_SW_CPU_CLOCK, true };
FIXTURE_VARIANT_ADD(group, task_clock_by_timer) { PERF_COUNT_SW_TASK_CLOCK, false };
FIXTURE_VARIANT_ADD(group, task_clock_by_pmi) { PERF_COUNT_SW_TASK_CLOCK, true };

FIXTURE_SETUP(group)
{
	struct perf_event_attr attr = clock_attr(PERF_COUNT_SW_CPU_CLOCK, PERIOD);

	if (variant->by_pmi) {
		attr = counter_attr();
		attr.sample_period = 250000;
	}
	prepare();
	require_group_throttle();
	self->leader = open_leader(attr, 0, -1);
}

FIXTURE_TEARDOWN(group)
{
}

TEST_F(group, sibling_clock_keeps_its_count)
{
	struct perf_event_attr attr = sw_attr(variant->config);
	int fd = open_self(&attr, self->leader.fd);

	enable_event(self->leader.fd);
	spin_until_throttles(&self->leader, THROTTLES);
	finish_throttling(&self->leader);

	expect_unthrottled_time(fd, &self->leader);
}

TEST_F(group, sibling_clock_keeps_its_period)
{
	const u64 period = 1900 * USEC;
	struct perf_event_attr attr = clock_attr(variant->config, period);
	int fd = open_self(&attr, self->leader.fd);
	struct ring ring = map_ring(fd, 1);
	struct leader *leader = &self->leader;
	u64 time, slack;

	enable_event(leader->fd);
	while (read_event(leader->fd).running - leader->throttled_time < 5 * period / 2) {
		spin_until_throttles(leader, leader->throttles + 1);
		ASSERT_TRUE(spin_until_unthrottled(leader));
	}
	finish_throttling(leader);

	time = read_event(fd).running - leader->throttled_time;
	slack = leader->throttles * SWITCH_SLACK;
	EXPECT_BETWEEN("sibling's samples", drain_ring(&ring).samples,
		       (time - slack) / period, (time + slack) / period);
}

TEST_F(group, throttled_clock_stands_still)
{
	struct perf_event_attr attr = sw_attr(variant->config);

	expect_stands_still(&self->leader, open_self(&attr, self->leader.fd));
}

FIXTURE(target) {};

FIXTURE_VARIANT(target) {
	pid_t pid;
};

FIXTURE_VARIANT_ADD(target, task) { 0 };
FIXTURE_VARIANT_ADD(target, cpu) { -1 };

FIXTURE_SETUP(target)
{
	prepare();
}

FIXTURE_TEARDOWN(target)
{
}

/* Have a cpu-clock sibling throttled. Its records go to the leader's ring. */
static void expect_sibling_restarts(struct perf_event_attr leader_attr, pid_t pid)
{
	struct perf_event_attr attr = clock_attr(PERF_COUNT_SW_CPU_CLOCK, PERIOD);
	struct leader leader = open_leader(leader_attr, pid, 0);

	event_ioctl(open_event(&attr, pid, 0, leader.fd), PERF_EVENT_IOC_SET_OUTPUT, leader.fd);
	enable_event(leader.fd);
	spin_until_throttles(&leader, 1);
	allow_many_samples();
	spin_until_unthrottled(&leader);
	leader.samples = 0;
	spin(3 * PERIOD);
	disable_event(leader.fd);
	is_throttled(&leader);

	EXPECT_AT_LEAST("samples after the throttle", leader.samples, 3);
	EXPECT_VALUE("unthrottles", leader.unthrottles, leader.throttles);
}

TEST_F(target, throttle_ends_for_a_sibling)
{
	expect_sibling_restarts(sw_attr(PERF_COUNT_SW_DUMMY), variant->pid);
}

TEST_F(target, throttle_ends_without_pmu_interrupt)
{
	expect_sibling_restarts(pmu_attr("msr", 0), variant->pid);
}

TEST_HARNESS_MAIN
