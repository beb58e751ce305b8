// SPDX-License-Identifier: GPL-2.0
/*
 * RESET with PERF_IOC_FLAG_GROUP zeroes the hardware members of a running group
 * at one moment, so that copies of an event stay equal.
 */
#include "lib/x86.h"

#define MEMBERS		3
#define WORK_NS		(200 * USEC)

enum scope { TASK, OTHER_TASK, CHILD, CPU, OTHER_CPU, CGROUP };

FIXTURE(running) {
	int leader;
	int fds[MEMBERS];
};

FIXTURE_VARIANT(running) {
	enum scope scope;
	bool software_leader;
	const char *name;
};

PERF_VARIANT_ADD(running, task, TASK, false);
PERF_VARIANT_ADD(running, software_leader, TASK, true);
PERF_VARIANT_ADD(running, other_task, OTHER_TASK, false);
PERF_VARIANT_ADD(running, child, CHILD, false);
PERF_VARIANT_ADD(running, cpu, CPU, false);
PERF_VARIANT_ADD(running, other_cpu, OTHER_CPU, false);
PERF_VARIANT_ADD(running, cgroup, CGROUP, false);

static void stay_busy(long started)
{
	pin_to_cpu(1);
	__atomic_store_n((bool *)started, true, __ATOMIC_RELAXED);
	for (long round = 0;; round++) {
		check_bound(round, 100000000, "the busy task's work");
		sched_yield();
	}
}

static pid_t start_busy_task(void)
{
	bool *started = shared_alloc(sizeof(*started));
	struct child child;

	if (!IS_X86)
		skip_test("needs x86: a busy second CPU takes too long on an emulated arm64");
	child = child_start();
	child_begin(&child, stay_busy, (long)started);
	for (long round = 0; !__atomic_load_n(started, __ATOMIC_RELAXED); round++) {
		check_bound(round, 100000, "the wait for the busy task");
		sleep_for(10 * USEC);
	}
	return child.pid;
}

FIXTURE_SETUP(running)
{
	enum scope scope = variant->scope;
	int target = scope >= CPU ? -1 : 0, cpu = scope == CHILD || scope == OTHER_CPU;
	struct perf_event_attr attr = sw_attr(PERF_COUNT_SW_DUMMY);
	unsigned long flags = 0;

	begin_test(_metadata, variant->name);
	use_pmu_of(scope == OTHER_TASK ? 1 : cpu);
	pin_to_cpu(0);
	block_context_swap();
	if (scope == OTHER_TASK) {
		target = start_busy_task();
		cpu = -1;
	} else if (scope == CGROUP) {
		struct cgroup cgroup = cgroup_create(NULL);

		cgroup_join(&cgroup, 0);
		target = cgroup.fd;
		flags = PERF_FLAG_PID_CGROUP;
	}

	attr.disabled = 1;
	self->leader = variant->software_leader ? open_event(&attr, target, cpu, -1) : -1;
	attr = counter_attr();
	/* Counters that start one by one see different parts of the driver. */
	attr.exclude_kernel = !has_global_control();
	attr.inherit = scope == CHILD;
	for (int i = 0; i < MEMBERS; i++) {
		attr.disabled = self->leader < 0;
		self->fds[i] = open_event_flags(&attr, target, cpu, self->leader, flags);
		if (self->leader < 0)
			self->leader = self->fds[i];
	}

	if (scope == CHILD || scope == OTHER_CPU)
		start_busy_task();
	enable_event(self->leader);
	spin(WORK_NS);
}

FIXTURE_TEARDOWN(running)
{
}

/* The call may name any member. */
TEST_F(running, members_restart_together)
{
	for (int named = 0; named < 2; named++) {
		u64 first;

		event_ioctl(self->fds[named], PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
		disable_event(self->leader);
		first = read_count(self->fds[0]);
		for (int i = 1; i < MEMBERS; i++)
			EXPECT_VALUE("count of a later member", read_count(self->fds[i]), first);
		enable_event(self->leader);
	}
}

/* The last member is the witness. All three start equal. */
TEST_F(running, reset_of_one_member_drops_just_its_past)
{
	u64 before = read_count(self->fds[2]), after, all;

	ASSERT_GT(before, 0);
	reset_event(self->fds[1]);
	after = read_count(self->fds[2]);
	disable_event(self->leader);

	all = read_count(self->fds[2]);
	EXPECT_BETWEEN("count of that member", read_count(self->fds[1]), all - after, all - before);
	EXPECT_VALUE("count of another", read_count(self->fds[0]), all);
}

PERF_TEST(group_reset_reaches_members_that_are_off)
{
	struct perf_event_attr attr = faults_attr();
	struct reading r;
	int leader, sibling;

	attr.read_format |= PERF_FORMAT_GROUP;
	leader = open_self(&attr, -1);
	sibling = open_self(&attr, leader);
	faults(10);
	disable_event(sibling);
	ASSERT_GE(read_event(leader).member[1].count, 10);

	event_ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
	faults(10);
	r = read_event(leader);
	EXPECT_BETWEEN("leader's count", r.count, 10, 19);
	EXPECT_VALUE("sibling's count", r.member[1].count, 0);
}

PERF_TEST(group_reset_reaches_a_sibling_whose_leader_an_exec_took)
{
	struct perf_event_attr attr = sw_attr(PERF_COUNT_SW_DUMMY);
	struct child child;
	int leader, sibling;

	block_context_swap();
	attr.inherit = 1;
	attr.remove_on_exec = 1;
	leader = open_self(&attr, -1);
	attr = faults_attr();
	attr.inherit = 1;
	sibling = open_self(&attr, leader);
	child = child_start();
	child_exec(&child);
	child_call(&child, faults, 1000);
	disable_event(sibling);
	ASSERT_GE(read_count(sibling), 1000);

	event_ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
	EXPECT_VALUE("sibling's count", read_count(sibling), 0);
}

TEST_HARNESS_MAIN
