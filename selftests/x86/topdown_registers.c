// SPDX-License-Identifier: GPL-2.0
/*
 * A topdown group counts each slot once, whatever else befalls its two registers.
 */
#include "../lib/shots.h"
#include "../lib/snapshot.h"
#include "../lib/ticks.h"
#include "../lib/topdown.h"

#define MSR_FIXED_CTR3		0x30c
#define MSR_PERF_METRICS	0x329
#define MSR_GLOBAL_STATUS_SET	0x391
#define STATUS_FIXED_CTR3	0x0000000800000000
#define STATUS_METRICS		0x0001000000000000
#define COUNTER_RANGE		0x0001000000000000

static void write_msr(u32 msr, u64 value)
{
	const char *path = "/dev/cpu/0/msr";
	int fd;

	skip_if_confined("write to an MSR");
	fd = open(path, O_WRONLY);
	if (fd < 0 || pwrite(fd, &value, sizeof(value), msr) != sizeof(value))
		die_or_skip("write", path);
	close(fd);
}

/* The group leaves the PMU with no slot counted, and @other uses it meanwhile. */
static void return_after(int other)
{
	struct topdown group;

	/* The group counts all tasks of CPU 0, where the harness may still be at work. */
	pin_to_cpu(1);
	for (int i = 0; ; i++) {
		check_bound(i, 100, "the wait for an idle CPU");
		group = open_topdown(slots_attr(), -1, 0);
		enable_event(group.slots);
		disable_event(group.slots);
		if (!read_count(group.slots))
			break;
		for (int j = 0; j < NR_METRICS; j++)
			close_fd(group.metric[j]);
		close_fd(group.slots);
	}

	pin_to_cpu(0);
	enable_event(other);
	work(2);
	disable_event(other);

	enable_event(group.slots);
	work(1);
	expect_totals(&group, 1);
}

PERF_TEST(idle_group_follows_another_group)
{
	topdown_setup();
	return_after(open_topdown(slots_attr(), 0, -1).slots);
}

PERF_TEST(idle_group_follows_a_slots_event)
{
	struct perf_event_attr attr = slots_attr();

	topdown_setup();
	return_after(open_self(&attr, -1));
}

static struct topdown open_throttling(u64 format, bool clear)
{
	struct perf_event_attr attr = slots_attr();
	struct topdown group;

	require_exact_events();
	throttle_every_sample();
	require_group_throttle();

	attr.read_format = format;
	attr.config1 = clear;
	group = open_topdown(attr, 0, -1);
	add_member(pebs_attr(EXACT_B, PEBS_PLAIN, 10), group.slots);
	return group;
}

/* Start the group, do work(2), and read @fd while the group is throttled. */
static void read_in_a_throttle(const struct topdown *group, int fd)
{
	struct leader leader = { .ring = map_ring(group->slots, 1) };

	pass_tick();
	enable_event(group->slots);
	work(2);
	for (int i = 0; !is_throttled(&leader); i++) {
		check_bound(i, 100, "the wait for a throttle");
		cause(EXACT_B, 10);
	}
	read_count(fd);
	EXPECT_VALUE("throttled after the read", is_throttled(&leader), true);
	EXPECT_VALUE("throttle ended", spin_until_unthrottled(&leader), true);
}

/* The wait for the end of the throttle goes on for some microseconds after it, and counts. */
static void expect_totals_with_the_wait(const struct topdown *group, long units)
{
	s64 least = units * work_slots, most = least + work_slots / 4;

	disable_event(group->slots);
	EXPECT_BETWEEN("slots", read_count(group->slots), least, most);
	expect_slots("sum of the metrics", sum_of_metrics(group), read_count(group->slots));
}

/* Read the leader in @format, or else a metric. */
static void read_throttled(u64 format, bool metric)
{
	struct topdown group;

	topdown_setup();
	group = open_throttling(format, false);
	read_in_a_throttle(&group, metric ? group.metric[BACK_END] : group.slots);
	work(1);
	disable_event(group.slots);

	expect_slots("sum of the metrics", sum_of_metrics(&group), read_count(group.slots));
	expect_slots("back end", read_count(group.metric[BACK_END]), work_slots);
}

PERF_TEST(throttled_group_is_read)
{
	read_throttled(PERF_FORMAT_GROUP, false);
}

PERF_TEST(throttled_leader_is_read)
{
	read_throttled(0, false);
}

PERF_TEST(throttled_metric_is_read)
{
	read_throttled(0, true);
}

PERF_TEST(read_is_throttled_in_clear_mode)
{
	struct topdown group;

	topdown_setup();
	require_clear_mode();
	group = open_throttling(0, true);
	read_in_a_throttle(&group, group.slots);
	work(3);
	expect_totals_with_the_wait(&group, 5);
}

/* Aim a PMI at each place in a read of @group. All shots do the same work in user mode. */
static void shoot_at_reads(const struct topdown *group, struct shots *shots, u64 status)
{
	s64 usual = 0, wrong = 0;

	while (next_shot(shots)) {
		s64 before, slots;

		if (status) {
			disable_event(group->slots);
			write_msr(MSR_GLOBAL_STATUS_SET, status);
			enable_event(group->slots);
		}
		before = read_count(group->slots);

		begin_shot(shots);
		read_count(group->slots);
		end_shot(shots);

		slots = read_count(group->slots) - before;
		if (shots->fired == 1)
			usual = slots;
		wrong += shots->aimed && llabs(slots - usual) > usual / 4;
		drain_ring(&shots->ring);
	}

	EXPECT_VALUE("reads that counted their slots twice, or lost them", wrong, 0);
}

/* The PMI's sample reads the group too. */
PERF_TEST(late_pmi_in_a_read_counts_nothing_twice)
{
	struct perf_event_attr attr;
	struct topdown group;
	struct shots shots;

	topdown_setup();
	shots_setup();
	group = start_topdown();
	attr = reading(gun_attr());
	shots = plan_shots(open_self(&attr, group.slots), 1);
	shots.member = 1 + NR_METRICS;
	shoot_at_reads(&group, &shots, 0);
}

/* Another event's PMI finds a status bit from before the start, and restarts the leader. */
PERF_TEST(late_pmi_with_an_old_overflow_loses_nothing)
{
	struct perf_event_attr attr = gun_attr();
	struct topdown group;
	struct shots shots;

	topdown_setup();
	shots_setup();
	group = start_topdown();
	shots = plan_shots(open_self(&attr, -1), 1);
	shoot_at_reads(&group, &shots, STATUS_FIXED_CTR3);
}

/* A write to the registers stands in for hours in the back end. */
static void wrap(bool with_switch)
{
	struct topdown group;
	s64 right;

	topdown_setup();
	group = start_topdown();
	write_msr(MSR_FIXED_CTR3, COUNTER_RANGE - work_slots);
	write_msr(MSR_PERF_METRICS, 0xffULL << 8 * BACK_END);
	if (with_switch)
		sleep_for(100 * USEC);
	work(3);
	disable_event(group.slots);

	right = COUNTER_RANGE + 2 * work_slots;
	expect_slots("slots", read_count(group.slots), right);
	expect_slots("sum of the metrics", sum_of_metrics(&group), right);
}

PERF_TEST(counter_wraps)
{
	wrap(false);
}

PERF_TEST(counter_wraps_after_a_switch)
{
	wrap(true);
}

/* The status bit stands in for the overflow, and another event brings the interrupt. */
PERF_TEST(metrics_overflow_after_a_switch)
{
	struct topdown group;

	topdown_setup();
	start_sampler(EXACT_B, PEBS_PLAIN, 10);
	group = start_topdown();
	work(2);
	sleep_for(100 * USEC);
	write_msr(MSR_GLOBAL_STATUS_SET, STATUS_METRICS);
	fire(EXACT_B, 10);
	work(1);
	expect_totals(&group, 3);
}

/* The status bit stands in for an overflow whose interrupt or PEBS record never came. */
PERF_TEST(overflow_of_an_earlier_event_is_no_wrap)
{
	struct perf_event_attr attr = slots_attr();
	struct topdown group;
	struct sampler other;
	int earlier;

	topdown_setup();
	other = start_sampler(EXACT_B, PEBS_PLAIN, 10);
	attr.sample_period = 1000 * work_slots;
	earlier = open_self(&attr, -1);
	enable_event(earlier);
	write_msr(MSR_GLOBAL_STATUS_SET, STATUS_FIXED_CTR3);
	close_fd(earlier);

	group = start_topdown();
	fire(EXACT_B, 10);
	work(1);
	expect_totals(&group, 1);
	EXPECT_VALUE("interrupts", drain_ring(&other.ring).samples, 1);
}

/* No event has left this one: an earlier kernel may have, or a tool that writes to the MSRs. */
PERF_TEST(overflow_from_elsewhere_is_no_wrap)
{
	struct topdown group;
	struct sampler other;

	topdown_setup();
	other = start_sampler(EXACT_B, PEBS_PLAIN, 10);
	write_msr(MSR_GLOBAL_STATUS_SET, STATUS_FIXED_CTR3);

	group = start_topdown();
	fire(EXACT_B, 10);
	work(1);
	expect_totals(&group, 1);
	EXPECT_VALUE("interrupts", drain_ring(&other.ring).samples, 1);
}

/* If PMIs skid, the other event's lands at another place in the group's start in each round. */
PERF_TEST(overflow_found_during_the_start_is_no_wrap)
{
	struct perf_event_attr attr;
	long rounds = 0, samples = 0;
	struct sampler other;
	int slots;

	topdown_setup();
	require_exact_events();
	/* This one stays on the PMU, so that little comes before the start. */
	attr = pebs_attr(EXACT_B, PEBS_PLAIN, 10);
	attr.pinned = 1;
	other = open_sampler(attr, 0, -1, -1);
	enable_event(other.fd);
	attr = slots_attr();
	slots = open_self(&attr, -1);
	open_metric(attr, BACK_END, 0, -1, slots);

	for (long delay = 0; delay <= pmi_skid() / 3; delay += 2, rounds++) {
		write_msr(MSR_GLOBAL_STATUS_SET, STATUS_FIXED_CTR3);
		fire(EXACT_B, 10);
		for (long i = 0; i < delay; i++)
			asm volatile("");
		enable_event(slots);
		await_pmi();
		disable_event(slots);
		samples += drain_ring(&other.ring).samples;
		/* Stay below the throttle. */
		sleep_for(100 * USEC);
	}

	EXPECT_VALUE("wraps", read_count(slots) / COUNTER_RANGE, 0);
	EXPECT_VALUE("interrupts", samples, rounds);
}

/* Each sample reads the group in the PMI, and so clears the registers. */
PERF_TEST(samples_of_a_member_lose_nothing)
{
	struct perf_event_attr attr;
	struct topdown group;
	struct sampler member;

	topdown_setup();
	require_exact_events();
	attr = pebs_attr(EXACT_B, PEBS_PLAIN, 100);
	attr.disabled = 0;
	attr.sample_type |= PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP;
	group = open_topdown(slots_attr(), 0, -1);
	member = open_sampler(attr, 0, -1, group.slots);

	enable_event(group.slots);
	for (int i = 0; i < 3; i++) {
		work(1);
		sleep_for(100 * USEC);
		fire(EXACT_B, 100);
		work(1);
	}
	expect_totals(&group, 6);
	expect_slots("back end", read_count(group.metric[BACK_END]), 2 * work_slots);
	EXPECT_VALUE("samples", drain_ring(&member.ring).samples, 3);
}

/* Without metrics, an overflow of the slots is no business of the topdown code. */
PERF_TEST(precise_slots_event_samples_alone)
{
	struct perf_event_attr attr = slots_attr();
	struct sampler slots;

	topdown_setup();
	attr.sample_period = work_slots;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD;
	attr.precise_ip = 2;
	attr.wakeup_events = 1;
	slots = open_sampler(attr, 0, -1, -1);

	enable_event(slots.fd);
	work(3);
	run_insn(INSN_ADDSD, WORK_ROUNDS / 2);
	disable_event(slots.fd);
	expect_slots("slots", read_count(slots.fd), 7 * work_slots / 2);
	EXPECT_VALUE("samples", drain_ring(&slots.ring).samples, 3);
}

static void require_metrics_in_records(void)
{
	if (perfmon_version() < 6)
		skip_test("PEBS records have no metrics");
}

static struct sampler open_recorder(enum exact_event event, const struct topdown *group)
{
	struct perf_event_attr attr = reading(pebs_attr(event, PEBS_SINGLE, 100));

	return open_sampler(enabled(attr), 0, -1, group->slots);
}

PERF_TEST(records_follow_a_throttled_read)
{
	struct topdown group;

	topdown_setup();
	require_metrics_in_records();
	group = open_throttling(0, false);
	open_recorder(EXACT_C, &group);

	read_in_a_throttle(&group, group.slots);
	allow_many_samples();
	for (int i = 0; i < 3; i++) {
		work(3);
		fire(EXACT_C, 100 + pebs_shadow());
	}
	read_count(group.slots);
	expect_totals_with_the_wait(&group, 11);
}

PERF_TEST(records_follow_a_switch)
{
	struct topdown group;
	struct sampler member;

	topdown_setup();
	require_metrics_in_records();
	group = open_topdown(slots_attr(), 0, -1);
	member = open_recorder(EXACT_B, &group);

	enable_event(group.slots);
	work(1);
	sleep_for(100 * USEC);
	for (int i = 0; i < 3; i++) {
		fire(EXACT_B, 100 + pebs_shadow());
		work(2);
	}
	expect_totals(&group, 7);
	EXPECT_VALUE("samples", drain_ring(&member.ring).samples, 3);
}

TEST_HARNESS_MAIN
