// SPDX-License-Identifier: GPL-2.0
/*
 * A topdown metric that comes or goes has no effect on the rest of its group.
 */
#include "../lib/topdown.h"

/* A slots event that has counted work(1) by itself, and runs on. */
static int run_leader(void)
{
	struct perf_event_attr attr = slots_attr();
	int leader;

	topdown_setup();
	leader = open_self(&attr, -1);
	enable_event(leader);
	work(1);
	return leader;
}

static void expect_joined(int leader, int back_end)
{
	work(2);
	disable_event(leader);
	expect_slots("slots", read_count(leader), 3 * work_slots);
	expect_slots("back end", read_count(back_end), 2 * work_slots / 3);
}

PERF_TEST(first_metric_joins_a_running_leader)
{
	int leader = run_leader();

	expect_joined(leader, open_metric(slots_attr(), BACK_END, 0, -1, leader));
}

PERF_TEST(first_metric_joins_a_leader_that_has_run)
{
	int leader = run_leader(), metric;

	disable_event(leader);
	metric = open_metric(slots_attr(), BACK_END, 0, -1, leader);
	enable_event(leader);
	expect_joined(leader, metric);
}

PERF_TEST(first_metric_is_enabled_later)
{
	int leader = run_leader(), metric;
	struct perf_event_attr attr = slots_attr();

	attr.config = METRIC(BACK_END);
	metric = open_self(&attr, leader);
	enable_event(metric);
	expect_joined(leader, metric);
}

PERF_TEST(first_metric_is_refused)
{
	int leader = run_leader();
	struct perf_event_attr attr = slots_attr();

	read_count(leader);
	/* Only a leader may be pinned, but the driver sees the event before that check. */
	attr.config = METRIC(BACK_END);
	attr.pinned = 1;
	EXPECT_VALUE("result of the open", try_open_event(&attr, 0, -1, leader, 0), -1);
	work(2);
	disable_event(leader);
	expect_slots("slots", read_count(leader), 3 * work_slots);
}

PERF_TEST(later_metric_joins_a_running_group)
{
	struct perf_event_attr attr = slots_attr();
	int leader, first;

	topdown_setup();
	leader = open_self(&attr, -1);
	first = open_metric(attr, FRONT_END, 0, -1, leader);
	enable_event(leader);
	work(1);
	expect_joined(leader, open_metric(attr, BACK_END, 0, -1, leader));
	expect_slots("front end", read_count(first), work_slots);
}

/* The back end is off for work(2) out of work(4), and is the first to be read. */
static void pause_a_metric(struct perf_event_attr attr)
{
	struct topdown group = open_topdown(attr, 0, -1);

	enable_event(group.slots);
	work(1);
	disable_event(group.metric[BACK_END]);
	work(2);
	enable_event(group.metric[BACK_END]);
	work(1);
	read_count(group.metric[BACK_END]);
	disable_event(group.slots);

	expect_slots("slots", read_count(group.slots), 4 * work_slots);
	expect_slots("front end", read_count(group.metric[FRONT_END]), 4 * work_slots / 3);
	expect_slots("back end", read_count(group.metric[BACK_END]), 2 * work_slots / 3);
}

PERF_TEST(later_metric_is_enabled_again)
{
	topdown_setup();
	pause_a_metric(slots_attr());
}

static void stop_a_metric(struct perf_event_attr attr)
{
	struct topdown group = open_topdown(attr, 0, -1);

	enable_event(group.slots);
	work(1);
	disable_event(group.metric[BACK_END]);
	work(1);
	close_fd(group.metric[RETIRING]);
	work(2);
	disable_event(group.slots);

	expect_slots("slots", read_count(group.slots), 4 * work_slots);
	expect_slots("front end", read_count(group.metric[FRONT_END]), 4 * work_slots / 3);
	expect_slots("back end", read_count(group.metric[BACK_END]), work_slots / 3);
}

PERF_TEST(metric_stops)
{
	topdown_setup();
	stop_a_metric(slots_attr());
}

PERF_TEST(metric_stops_in_clear_mode)
{
	struct perf_event_attr attr = slots_attr();

	topdown_setup();
	require_clear_mode();
	attr.config1 = 1;
	stop_a_metric(attr);
}

PERF_TEST(leader_outlives_its_metrics)
{
	struct topdown group;

	topdown_setup();
	group = start_topdown();
	work(1);
	for (int i = 0; i < NR_METRICS; i++)
		close_fd(group.metric[i]);
	work(1);
	sleep_for(100 * USEC);
	work(1);
	expect_slots("slots", read_count(group.slots), 3 * work_slots);
}

TEST_HARNESS_MAIN
