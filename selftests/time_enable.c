// SPDX-License-Identifier: GPL-2.0
/*
 * The members that one call enables start together, so copies of an event have
 * the same count and the same times.
 */
#include "lib/times.h"
#include "lib/x86.h"

#define MEMBERS		3
#define ROUNDS		5
#define MAX_ROUNDS	5000

enum kind { HARDWARE, CLOCK, SOFTWARE };
enum scope { TASK, CHILD, CPU, CGROUP };

FIXTURE(group) {
	int fds[MEMBERS];
};

FIXTURE_VARIANT(group) {
	enum kind kind;
	enum scope scope;
	const char *name;
};

PERF_VARIANT_ADD(group, hardware, HARDWARE, TASK);
PERF_VARIANT_ADD(group, clock, CLOCK, TASK);
PERF_VARIANT_ADD(group, software, SOFTWARE, TASK);
PERF_VARIANT_ADD(group, child, HARDWARE, CHILD);
PERF_VARIANT_ADD(group, cpu, HARDWARE, CPU);
PERF_VARIANT_ADD(group, cgroup, HARDWARE, CGROUP);

/* All members are off. With CHILD, only a busy child's copies can count. */
FIXTURE_SETUP(group)
{
	struct perf_event_attr attr;
	struct cgroup cgroup;

	begin_test(_metadata, variant->name);
	if (variant->scope == CHILD && !IS_X86)
		skip_test("needs x86: a busy second CPU takes too long on an emulated arm64");
	use_pmu_of(variant->scope == CHILD);
	pin_to_cpu(0);
	attr = counter_attr();
	if (variant->kind != HARDWARE)
		attr = sw_attr(variant->kind == CLOCK ? PERF_COUNT_SW_TASK_CLOCK :
							PERF_COUNT_SW_PAGE_FAULTS);
	/* Counters that start one by one see different parts of the driver. */
	attr.exclude_kernel = variant->kind == HARDWARE && !has_global_control();
	attr.disabled = 1;
	attr.inherit = variant->scope == CHILD;
	if (variant->scope == CGROUP) {
		cgroup = cgroup_create(NULL);
		cgroup_join(&cgroup, 0);
	}

	for (int i = 0; i < MEMBERS; i++) {
		int leader = i ? self->fds[0] : -1;

		if (variant->scope == CGROUP)
			self->fds[i] = open_cgroup_event(&attr, &cgroup, 0, leader);
		else if (variant->scope == CPU)
			self->fds[i] = open_event(&attr, -1, 0, leader);
		else
			self->fds[i] = open_event(&attr, 0, attr.inherit ? 1 : -1, leader);
	}

	if (variant->scope == CHILD) {
		block_context_swap();
		start_companion(1);
	}
	run_realtime();
}

FIXTURE_TEARDOWN(group)
{
}

static void enable_own_events(void)
{
	if (prctl(PR_TASK_PERF_EVENTS_ENABLE))
		die("prctl");
}

/* The leader goes off first, and takes all members with it. */
static void work_and_stop(const int *fds)
{
	faults(1);
	for (int i = 0; i < MEMBERS; i++)
		disable_event(fds[i]);
}

/* The child counts nothing while it gives way to another task of its CPU. */
static bool needs_round(const int *fds, int round)
{
	return round < ROUNDS || (round < MAX_ROUNDS && !read_count(fds[MEMBERS - 1]));
}

static void expect_equal_from(const int *fds, int first)
{
	struct reading right = read_event(fds[first]), r;

	for (int i = first + 1; i < MEMBERS; i++) {
		r = read_event(fds[i]);
		EXPECT_VALUE("count of a later member", r.count, right.count);
		EXPECT_VALUE("its ns enabled", r.enabled, right.enabled);
		EXPECT_VALUE("its ns running", r.running, right.running);
	}
	EXPECT_AT_LEAST("count of the first member", right.count, 1);
}

/* The call may name any member. */
TEST_F(group, flag_starts_all_members_together)
{
	for (int i = 0; needs_round(self->fds, i); i++) {
		enable_group(self->fds[i % MEMBERS]);
		work_and_stop(self->fds);
	}
	expect_equal_from(self->fds, 0);
}

TEST_F(group, prctl_starts_all_members_together)
{
	for (int i = 0; needs_round(self->fds, i); i++) {
		enable_own_events();
		work_and_stop(self->fds);
	}
	expect_equal_from(self->fds, 0);
}

TEST_F(group, siblings_join_a_running_leader_together)
{
	for (int i = 0; needs_round(self->fds, i); i++) {
		enable_event(self->fds[0]);
		if (i % 2)
			enable_own_events();
		else
			enable_group(self->fds[0]);
		work_and_stop(self->fds);
	}
	expect_equal_from(self->fds, 1);
}

/* Older kernels stop the context's clock in a reschedule, so the measure is another event. */
PERF_TEST(running_leader_loses_no_time)
{
	struct perf_event_attr attr = faults_attr();
	int stopwatch = open_stopwatch(0, false);
	int leader = open_self(&attr, -1);
	int siblings[] = { open_self(&attr, leader), open_self(&attr, leader) };
	u64 outer, inner, enabled;

	outer = read_event(stopwatch).enabled;
	enabled = read_event(leader).enabled;
	inner = read_event(stopwatch).enabled;
	for (int i = 0; i < 100; i++) {
		disable_event(siblings[0]);
		disable_event(siblings[1]);
		enable_group(leader);
	}
	inner = read_event(stopwatch).enabled - inner;
	enabled = read_event(leader).enabled - enabled;
	outer = read_event(stopwatch).enabled - outer;

	EXPECT_BETWEEN("leader's ns enabled", enabled, inner, outer);
}

static void open_disabled_sibling(long leader)
{
	struct perf_event_attr attr = faults_attr();

	attr.disabled = 1;
	open_event(&attr, getppid(), -1, leader);
}

PERF_TEST(prctl_leaves_the_sibling_of_another_owner_off)
{
	struct perf_event_attr attr = faults_attr();
	struct child child;
	struct reading r;
	int leader;

	attr.disabled = 1;
	attr.read_format |= PERF_FORMAT_GROUP;
	leader = open_self(&attr, -1);
	child = child_start();
	child_call(&child, open_disabled_sibling, leader);

	enable_own_events();
	faults(10);
	r = read_event(leader);
	ASSERT_EQ(r.nr, 2);
	EXPECT_AT_LEAST("leader's count", r.count, 10);
	EXPECT_VALUE("sibling's count", r.member[1].count, 0);
}

/* Two of the siblings are its to start, so they start as a batch. */
PERF_TEST(prctl_picks_its_siblings_out_of_a_running_group)
{
	struct perf_event_attr attr = faults_attr();
	struct child child;
	struct reading r;
	int leader;

	attr.read_format |= PERF_FORMAT_GROUP;
	leader = open_self(&attr, -1);
	for (int i = 0; i < 3; i++) {
		attr.disabled = i > 0;
		open_self(&attr, leader);
	}
	child = child_start();
	child_call(&child, open_disabled_sibling, leader);

	enable_own_events();
	faults(10);
	r = read_event(leader);
	ASSERT_EQ(r.nr, 5);
	EXPECT_AT_LEAST("count of the sibling that was on", r.member[1].count, r.member[2].count);
	EXPECT_AT_LEAST("count of one that was off", r.member[2].count, 10);
	EXPECT_VALUE("count of the other", r.member[3].count, r.member[2].count);
	EXPECT_VALUE("count of another owner's", r.member[4].count, 0);
}

TEST_HARNESS_MAIN
