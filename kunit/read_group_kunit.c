// SPDX-License-Identifier: GPL-2.0
/*
 * A group read sums each member over all tasks, also while children come and go.
 */
#include <linux/cpu.h>

#include "lib/core_hooks.h"
#include "lib/fake_pmu.h"

#define MEMBERS	3

/* Bit n stands for member n. */
enum { LEADER = BIT(0), MIDDLE = BIT(1), LAST = BIT(2), ALL = LEADER | MIDDLE | LAST };

/* Member n counts config n. */
struct group {
	struct fake_pmu *fake;
	struct perf_event_attr attr;
	struct perf_event *member[MEMBERS];
};

/* The members in @removed have remove_on_exec. A task's group is inherited. */
static struct group *open_group(struct kunit *test, pid_t pid, int cpu, int removed)
{
	const struct fake_pmu_options options = { .counters = MEMBERS + 1 };
	struct group *group = perf_kunit_alloc(test, sizeof(*group));

	group->fake = fake_pmu_create(test, &options);
	for (int i = 0; i < MEMBERS; i++) {
		group->attr = fake_pmu_attr(group->fake, i);
		group->attr.read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
		group->attr.inherit = pid != -1;
		group->attr.remove_on_exec = !!(removed & BIT(i));
		group->member[i] = perf_kunit_open(test, &group->attr, pid, cpu, group->member[0]);
	}
	test->priv = group;
	return group;
}

/* The caller's group, which stays in the caller. */
static struct group *open_own_group(struct kunit *test, int removed)
{
	struct group *group = open_group(test, 0, -1, removed);

	fake_pmu_block_swap(test, group->fake);
	return group;
}

/* A different number for each member: @n, 10 * @n and 100 * @n. */
static void fire(struct kunit *test, long n)
{
	struct group *group = test->priv;

	for (int i = 0; i < MEMBERS; i++, n *= 10)
		fake_pmu_fire(group->fake, i, n);
}

static long error_of(const struct perf_kunit_reading *r)
{
	return r->size < 0 ? -r->size : 0;
}

static void expect_reading(struct kunit *test, const struct perf_kunit_reading *r,
			   u64 leader, u64 middle, u64 last)
{
	struct group *group = test->priv;

	if (!PERF_EXPECT_VALUE(test, "errno of the group read", error_of(r), 0) ||
	    !PERF_EXPECT_VALUE(test, "members", r->nr, MEMBERS))
		return;

	PERF_EXPECT_VALUE(test, "leader's count", r->member[0].count, leader);
	PERF_EXPECT_VALUE(test, "first sibling's count", r->member[1].count, middle);
	PERF_EXPECT_VALUE(test, "last sibling's count", r->member[2].count, last);
	PERF_EXPECT_VALUE(test, "last sibling's id", r->member[2].id, group->member[2]->id);
}

static void expect_counts(struct kunit *test, u64 leader, u64 middle, u64 last)
{
	struct group *group = test->priv;
	struct perf_kunit_reading r = perf_kunit_try_read(test, group->member[0]);

	expect_reading(test, &r, leader, middle, last);
}

static struct perf_kunit_child *child_that_counted(struct kunit *test, long n)
{
	struct perf_kunit_child *child = perf_kunit_fork(test);

	perf_kunit_child_call(child, fire, n);
	return child;
}

static void sums_live_and_exited_children(struct kunit *test)
{
	open_own_group(test, 0);
	fire(test, 1);
	child_that_counted(test, 2);
	perf_kunit_child_exit(child_that_counted(test, 4));
	child_that_counted(test, 8);
	expect_counts(test, 15, 150, 1500);
}

static void size_follows_the_format_of_the_event(struct kunit *test)
{
	struct group *group = open_own_group(test, 0);
	struct perf_event *narrow;

	group->attr.read_format = PERF_FORMAT_GROUP;
	narrow = perf_kunit_open_self(test, &group->attr, group->member[0]);

	PERF_EXPECT_VALUE(test, "bytes from the leader",
			  perf_kunit_read(test, group->member[0]).size, 8 * (3 + 4 * 2));
	PERF_EXPECT_VALUE(test, "bytes from the narrower sibling",
			  perf_kunit_read(test, narrow).size, 8 * (1 + 4));
}

static void outlives_the_attached_task(struct kunit *test)
{
	struct perf_kunit_child *task = perf_kunit_fork(test);

	open_group(test, task->pid, -1, 0);
	perf_kunit_child_call(task, fire, 1);
	perf_kunit_child_exit(task);
	expect_counts(test, 1, 10, 100);
}

static void member_added_after_fork_is_refused(struct kunit *test)
{
	struct group *group = open_own_group(test, 0);
	struct perf_kunit_reading r;

	child_that_counted(test, 1);
	perf_kunit_open_self(test, &group->attr, group->member[0]);
	perf_kunit_close(test, group->member[1]);

	r = perf_kunit_try_read(test, group->member[0]);
	PERF_EXPECT_VALUE(test, "errno of the group read", error_of(&r), ECHILD);
}

/* Holds up a fork before it copies the last member. */
static struct {
	int (*event_init)(struct perf_event *event);
	struct completion reached, resume;
} stall;

static int stalling_event_init(struct perf_event *event)
{
	if (event->attr.config == MEMBERS - 1) {
		complete(&stall.reached);
		wait_for_completion(&stall.resume);
	}
	return stall.event_init(event);
}

static void fork_step(struct kunit *test, long unused)
{
	perf_kunit_fork(test);
}

static void reads_during_a_fork(struct kunit *test)
{
	struct group *group = open_own_group(test, 0);
	struct perf_kunit_child *child = child_that_counted(test, 1);
	struct perf_kunit_reading r;

	init_completion(&stall.reached);
	init_completion(&stall.resume);
	stall.event_init = group->fake->pmu.event_init;
	group->fake->pmu.event_init = stalling_event_init;

	perf_kunit_child_begin(child, fork_step, 0);
	wait_for_completion(&stall.reached);
	r = perf_kunit_try_read(test, group->member[0]);
	complete(&stall.resume);
	perf_kunit_child_wait(child);

	expect_reading(test, &r, 1, 10, 100);
}

/* Removal on exec stops at a state that exit only passes through. */
static void reads_a_child_that_lost_a_sibling(struct kunit *test)
{
	struct perf_kunit_child *child;

	open_own_group(test, MIDDLE);
	child = child_that_counted(test, 1);
	perf_kunit_child_call(child, perf_kunit_exec, 0);
	perf_kunit_child_call(child, fire, 2);
	expect_counts(test, 3, 10, 300);
}

static void sibling_does_not_leave_during_a_read(struct kunit *test)
{
	struct group *group = open_own_group(test, LAST);
	struct perf_kunit_child *child = child_that_counted(test, 1);
	u64 during;

	/* This is the lock that a group read holds. */
	mutex_lock(&group->member[0]->child_mutex);
	perf_kunit_child_begin(child, perf_kunit_exec, 0);
	for (int i = 0; i < 10 * HZ && task_is_running(child->task); i++)
		schedule_timeout_uninterruptible(1);
	during = atomic64_read(&group->member[2]->child_count);
	mutex_unlock(&group->member[0]->child_mutex);
	perf_kunit_child_wait(child);

	PERF_EXPECT_VALUE(test, "count handed over during the read", during, 0);
	PERF_EXPECT_VALUE(test, "count handed over after it",
			  atomic64_read(&group->member[2]->child_count), 100);
}

static void reads_a_child_that_has_more_members(struct kunit *test)
{
	struct group *group = open_own_group(test, MIDDLE);
	struct perf_kunit_reading r;

	child_that_counted(test, 1);
	perf_kunit_exec(test, 0);

	r = perf_kunit_try_read(test, group->member[0]);
	PERF_EXPECT_VALUE(test, "errno of the group read", error_of(&r), 0);
	PERF_EXPECT_VALUE(test, "members", r.nr, 2);
	PERF_EXPECT_VALUE(test, "remaining sibling's count", r.member[1].count, 100);
}

static void removable_leader_is_read_in_one_transaction(struct kunit *test)
{
	struct group *group = open_own_group(test, LEADER);

	fire(test, 1);
	expect_counts(test, 1, 10, 100);
	PERF_EXPECT_VALUE(test, "reads outside a transaction",
			  fake_pmu_take_stat(group->fake, FAKE_PMU_READS_OUTSIDE_TXN), 0);
}

static void sibling_reads_as_one_without_its_leader(struct kunit *test)
{
	struct group *group = open_own_group(test, 0);
	long whole = perf_kunit_try_read(test, group->member[1]).size;

	/* Each member has a count and an id. */
	perf_kunit_close(test, group->member[0]);
	PERF_EXPECT_VALUE(test, "bytes read", perf_kunit_try_read(test, group->member[1]).size,
			  whole - (MEMBERS - 1) * 2 * sizeof(u64));
}

static void outlives_its_removal_on_exec(struct kunit *test)
{
	struct group *group = open_own_group(test, ALL);

	fire(test, 1);
	perf_kunit_exec(test, 0);
	fire(test, 2);
	expect_counts(test, 1, 10, 100);
	PERF_EXPECT_VALUE(test, "counters in use", fake_pmu_counters_in_use(group->fake, 0), 0);
}

static void bring_cpu_back(struct kunit *test, void *unused)
{
	KUNIT_EXPECT_EQ(test, add_cpu(1), 0);
}

static void outlives_its_cpu(struct kunit *test)
{
	struct group *group;

	perf_kunit_require_cpus(test, 2);
	group = open_group(test, -1, 1, 0);
	fake_pmu_fire_on(group->fake, 1, 2, 100);

	if (remove_cpu(1))
		kunit_skip(test, "cannot take CPU 1 offline");
	perf_kunit_defer(test, bring_cpu_back, NULL);
	expect_counts(test, 0, 0, 100);

	perf_kunit_close(test, group->member[1]);
	PERF_EXPECT_VALUE(test, "members after a close",
			  perf_kunit_read(test, group->member[0]).nr, MEMBERS - 1);
}

static void sibling_added_after_hotplug_outlives_its_leader(struct kunit *test)
{
	struct perf_event_attr attr = perf_kunit_sw_attr(PERF_COUNT_SW_DUMMY);
	struct perf_event *leader, *sibling;

	perf_kunit_require_cpus(test, 2);
	leader = perf_kunit_open(test, &attr, -1, 1, NULL);
	if (remove_cpu(1))
		kunit_skip(test, "cannot take CPU 1 offline");
	PERF_ASSERT(test, !add_cpu(1));
	sibling = perf_kunit_open(test, &attr, -1, 1, leader);

	/* Keep the leader's memory, in case the sibling still points to it. */
	atomic_long_inc(&leader->refcount);
	perf_kunit_close(test, leader);
	PERF_EXPECT_VALUE(test, "pointers to the closed leader",
			  sibling->group_leader == leader, 0);
	perf_kunit_close(test, sibling);
	perf_core_put_event(leader);
}

/* No IPI reaches an offline CPU, so a close must do without one for cgroup events too. */
static void cgroup_member_is_closed_with_its_cpu_offline(struct kunit *test)
{
	struct perf_kunit_cgroup *cgroup = perf_kunit_cgroup_create(test, NULL);
	struct perf_event_attr attr = perf_kunit_sw_attr(PERF_COUNT_SW_DUMMY);
	struct perf_event *leader, *sibling;

	attr.read_format |= PERF_FORMAT_GROUP;
	leader = perf_kunit_open_cgroup(test, &attr, cgroup, 1, NULL);
	sibling = perf_kunit_open_cgroup(test, &attr, cgroup, 1, leader);
	if (remove_cpu(1))
		kunit_skip(test, "cannot take CPU 1 offline");
	perf_kunit_defer(test, bring_cpu_back, NULL);

	perf_kunit_close(test, sibling);
	PERF_EXPECT_VALUE(test, "siblings after a close", leader->nr_siblings, 0);
}

static struct kunit_case perf_read_group_cases[] = {
	KUNIT_CASE(sums_live_and_exited_children),
	KUNIT_CASE(size_follows_the_format_of_the_event),
	KUNIT_CASE(outlives_the_attached_task),
	KUNIT_CASE(member_added_after_fork_is_refused),
	KUNIT_CASE(reads_during_a_fork),
	KUNIT_CASE(reads_a_child_that_lost_a_sibling),
	KUNIT_CASE(sibling_does_not_leave_during_a_read),
	KUNIT_CASE(reads_a_child_that_has_more_members),
	KUNIT_CASE(removable_leader_is_read_in_one_transaction),
	KUNIT_CASE(sibling_reads_as_one_without_its_leader),
	KUNIT_CASE(outlives_its_removal_on_exec),
	KUNIT_CASE(outlives_its_cpu),
	KUNIT_CASE(sibling_added_after_hotplug_outlives_its_leader),
	KUNIT_CASE(cgroup_member_is_closed_with_its_cpu_offline),
	{}
};

static struct kunit_suite perf_read_group_suite = {
	.name = "perf_read_group",
	.init = perf_kunit_init,
	.exit = perf_kunit_exit,
	.test_cases = perf_read_group_cases,
};

kunit_test_suite(perf_read_group_suite);
