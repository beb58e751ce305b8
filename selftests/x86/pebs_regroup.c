// SPDX-License-Identifier: GPL-2.0
/*
 * The counts of a PEBS group, and its counter snapshots, stay right while
 * members stop, move, join and leave.
 */
#include "../lib/snapshot.h"
#include "../lib/two_cores.h"

/* Codes that only one fixed counter has. They push another event off it. */
#define ONLY_FIXED_0	0x0100
#define ONLY_FIXED_1	0x0200

#define ODD_GROUPS	16

/* Opening an event of the task doesn't reschedule a group of the CPU. */
static struct sampler open_on_cpu(struct perf_event_attr attr, int cpu, int group)
{
	return open_sampler(attr, -1, cpu, group);
}

TEST_F(core, other_event_keeps_its_count)
{
	struct sampler a = open_on_cpu(reader_attr(EXACT_A, PEBS_LARGE), self->cpu, -1);
	struct sampler b = open_on_cpu(exact_attr(EXACT_B), self->cpu, a.fd);
	int other;

	enable_event(a.fd);
	close_sampler(&b);
	other = add_member(exact_attr(EXACT_B), -1);
	fire(EXACT_A, 1500);
	fire(EXACT_B, 1000);
	read_count(other);
	read_count(a.fd);

	EXPECT_VALUE("count", read_count(other), 1000);
}

static void interleave(void)
{
	fire(EXACT_A, 500);
	for (int i = 0; i < 10; i++) {
		fire(EXACT_B, 1000);
		fire(EXACT_A, PERIOD);
	}
}

static void expect_interleaved(struct sampler *a, int member)
{
	for (int nr = 1; nr <= 10; nr++)
		EXPECT_VALUE("the stopped member in the sample",
			     need_sample(a).read.member[member].count, nr * 1000);
}

TEST_F(core, leader_stops_first)
{
	struct perf_event_attr attr = disabled(exact_attr(EXACT_B));
	int b = open_self(&attr, -1);
	struct sampler a = open_sampler(enabled(reader_attr(EXACT_A, PEBS_LARGE)), 0, -1, b);

	require_timely_counts();
	enable_event(b);
	interleave();
	disable_event(b);

	expect_interleaved(&a, 0);
}

TEST_F(core, sibling_gets_a_new_period)
{
	struct sampler a = open_sampler(reader_attr(EXACT_A, PEBS_LARGE), 0, -1, -1);
	int b = add_member(pebs_attr(EXACT_B, PEBS_PLAIN, LONG_PERIOD), a.fd);

	require_timely_counts();
	enable_event(a.fd);
	interleave();
	set_period(b, 2 * LONG_PERIOD);
	disable_event(a.fd);

	expect_interleaved(&a, 1);
	EXPECT_VALUE("count", read_count(b), 10000);
}

static struct perf_event_attr user_hw_attr(u64 config)
{
	struct perf_event_attr attr = hw_attr(config);

	attr.exclude_kernel = 1;
	return attr;
}

static void push_member(struct sampler *member, u64 intruder)
{
	u32 index = member->ring.page->index;

	add_member(user_raw_attr(intruder), -1);
	if (member->ring.page->index == index)
		skip_test("the member has kept its counter");
}

TEST_F(core, member_moves)
{
	struct sampler a = open_on_cpu(reader_attr(EXACT_A, PEBS_LARGE), self->cpu, -1);
	struct sampler b = open_on_cpu(user_hw_attr(PERF_COUNT_HW_INSTRUCTIONS), self->cpu, a.fd);
	u64 first;

	require_timely_counts();
	enable_event(a.fd);
	push_member(&b, ONLY_FIXED_0);
	fire(EXACT_A, 2500);
	disable_event(a.fd);

	first = need_sample(&a).read.member[1].count;
	EXPECT_BETWEEN("instructions between two samples",
		       need_sample(&a).read.member[1].count - first,
		       PERIOD * FIRE_INSNS, (PERIOD + pebs_shadow()) * FIRE_INSNS);
}

/* Architectural PEBS records general counters only if the PEBS event asks for them. */
TEST_F(core, member_moves_off_the_fixed_counters)
{
	struct perf_event_attr attr = disabled(reading(user_hw_attr(PERF_COUNT_HW_INSTRUCTIONS)));
	struct sampler a, b;
	u64 first;

	attr.precise_ip = 2;
	attr.sample_period = LONG_PERIOD;
	a = open_on_cpu(attr, self->cpu, -1);
	b = open_on_cpu(user_hw_attr(PERF_COUNT_HW_CPU_CYCLES), self->cpu, a.fd);
	enable_event(a.fd);
	push_member(&b, ONLY_FIXED_1);
	fire(EXACT_A, LONG_PERIOD);
	disable_event(a.fd);

	first = need_sample(&a).read.member[1].count;
	EXPECT_AT_LEAST("cycles between two samples",
			need_sample(&a).read.member[1].count - first, LONG_PERIOD / 16);
}

static void join_a_running_leader(int leader)
{
	struct perf_event_attr attr = reader_attr(EXACT_B, PEBS_LARGE);

	close(open_self(&attr, leader));
}

/* On a faulty kernel, this makes up for one join_a_running_leader(). */
static void close_a_running_leader(void)
{
	int leader = add_member(reader_attr(EXACT_A, PEBS_LARGE), -1);
	int sibling = add_member(exact_attr(EXACT_B), leader);

	close(leader);
	close(sibling);
}

static s64 count_alone(long events)
{
	struct perf_event_attr attr = enabled(reader_attr(EXACT_A, PEBS_LARGE));
	int fd = open_self(&attr, -1);
	s64 count;

	fire(EXACT_A, events);
	await_pmi();
	disable_event(fd);
	count = read_count(fd);
	close(fd);
	return count;
}

/* Earlier groups may have upset the driver the other way, so it can take several. */
TEST_F(core, closed_group_leaves_nothing_behind)
{
	s64 least = 10500;

	for (int i = 0; i < ODD_GROUPS; i++) {
		int leader = add_member(exact_attr(EXACT_A), -1);
		s64 count;

		join_a_running_leader(leader);
		close(leader);
		count = count_alone(10500);
		least = count < least ? count : least;
	}
	for (int i = 0; i < ODD_GROUPS; i++)
		close_a_running_leader();

	expect_count("count of a later event", least, 10500, PERIOD);
}

TEST_F(core, running_leader_keeps_its_count)
{
	struct sampler a = start_sampler(EXACT_A, PEBS_LARGE, PERIOD);

	join_a_running_leader(a.fd);
	fire(EXACT_A, 10500);
	disable_event(a.fd);
	close_a_running_leader();

	expect_count("count", read_count(a.fd), 10500, PERIOD);
}

static void expect_orphan_to_sample(bool runs)
{
	int leader = add_member(exact_attr(EXACT_B), -1);
	struct sampler a = open_sampler(reader_attr(EXACT_A, PEBS_LARGE), 0, -1, leader);

	require_snapshots();
	if (runs)
		enable_event(a.fd);
	close(leader);
	enable_event(a.fd);
	fire(EXACT_A, 3500);
	disable_event(a.fd);
	close_a_running_leader();

	for (int nr = 1; nr <= 3; nr++)
		EXPECT_BETWEEN("count in the sample", need_sample(&a).read.count,
			       nr * PERIOD, nr * (PERIOD + pebs_shadow()));
}

TEST_F(core, running_member_outlives_its_leader)
{
	expect_orphan_to_sample(true);
}

TEST_F(core, disabled_member_outlives_its_leader)
{
	expect_orphan_to_sample(false);
}

/* The member has snapshots when it first starts, and none the second time. */
TEST_F(core, counting_member_restarts_without_a_leader)
{
	int leader = add_member(reader_attr(EXACT_A, PEBS_LARGE), -1);
	int member = add_member(exact_attr(EXACT_B), leader);

	fire(EXACT_B, 1000);
	close(leader);
	disable_event(member);
	enable_event(member);
	fire(EXACT_B, 2000);

	EXPECT_VALUE("count", read_count(member), 3000);
	close(member);
	expect_count("count of a later event", count_alone(10500), 10500, PERIOD);
}

TEST_HARNESS_MAIN
