// SPDX-License-Identifier: GPL-2.0
/*
 * When a pinned group goes into error, and who reads end-of-file for how long.
 */
#include "lib/fake_pmu.h"

#define EVENT		1
#define NR_EVENTS	100

/* A count and both times. */
#define READ_SIZE	(3 * sizeof(u64))

static noinline bool expect_size(struct kunit *test, const char *what, struct perf_event *event,
				 long right)
{
	return PERF_EXPECT_VALUE(test, what, perf_kunit_try_read(test, event).size, right);
}

static struct fake_pmu *create_pmu(struct kunit *test, int counters)
{
	struct fake_pmu_options options = { .counters = counters, .manual_rotation = true };

	return fake_pmu_create(test, &options);
}

static struct perf_event_attr pinned_attr(struct fake_pmu *fake)
{
	struct perf_event_attr attr = fake_pmu_attr(fake, EVENT);

	attr.pinned = 1;
	return attr;
}

struct group {
	struct fake_pmu *fake;
	struct perf_event *leader;
	struct perf_event *sibling;
};

/* A group that fills the PMU. Only its leader takes attr.pinned. */
static struct group open_group(struct kunit *test, struct fake_pmu *fake,
			       struct perf_event_attr attr, pid_t pid, int cpu)
{
	struct group g = { fake };

	g.leader = perf_kunit_open(test, &attr, pid, cpu, NULL);
	attr.pinned = 0;
	g.sibling = perf_kunit_open(test, &attr, pid, cpu, g.leader);
	return g;
}

/* Lend a counter of @cpu to a pinned CPU event, while @child runs there if there is one. */
static void starve(struct kunit *test, struct fake_pmu *fake, struct perf_kunit_child *child,
		   int cpu)
{
	struct perf_event_attr attr = pinned_attr(fake);
	struct perf_event *hog = perf_kunit_open(test, &attr, -1, cpu, NULL);

	if (child)
		perf_kunit_child_call(child, perf_kunit_pin, cpu);
	perf_kunit_close(test, hog);
}

/* A group of @child, or of the caller, that has counted and then lost the PMU. */
static struct group failed_group(struct kunit *test, struct perf_kunit_child *child)
{
	struct fake_pmu *fake = create_pmu(test, 2);
	struct group g = open_group(test, fake, pinned_attr(fake), child ? child->pid : 0, -1);

	if (child)
		fake_pmu_fire_in(fake, child, EVENT, NR_EVENTS);
	else
		fake_pmu_fire(fake, EVENT, NR_EVENTS);
	PERF_ASSERT(test, perf_kunit_count(test, g.sibling) == NR_EVENTS);

	starve(test, fake, child, 0);
	PERF_ASSERT(test, g.leader->state == PERF_EVENT_STATE_ERROR);
	return g;
}

static void only_enable_clears_the_error(struct kunit *test)
{
	struct group g = failed_group(test, NULL);

	perf_kunit_disable(test, g.leader);
	expect_size(test, "bytes read once disabled", g.leader, 0);
	perf_kunit_reset(test, g.leader);
	expect_size(test, "bytes read once reset", g.leader, 0);

	perf_kunit_enable(test, g.leader);
	fake_pmu_fire(g.fake, EVENT, NR_EVENTS);
	PERF_EXPECT_VALUE(test, "count once enabled", perf_kunit_count(test, g.leader), NR_EVENTS);
	expect_size(test, "bytes read from the sibling", g.sibling, READ_SIZE);
}

static void poll_reports_the_error(struct kunit *test)
{
	struct group g = failed_group(test, NULL);

	perf_kunit_map(test, g.leader, 1);
	PERF_EXPECT_VALUE(test, "poll in error", perf_kunit_poll(test, g.leader),
			  (__force unsigned int)EPOLLERR);
}

static void local_read_refuses_failed_leader(struct kunit *test)
{
	struct fake_pmu *fake = create_pmu(test, 2);
	struct group g = open_group(test, fake, pinned_attr(fake), 0, -1);
	u64 value;

	PERF_EXPECT_VALUE(test, "local read while counting",
			  perf_event_read_local(g.leader, &value, NULL, NULL), 0);
	starve(test, fake, NULL, 0);
	PERF_EXPECT_VALUE(test, "local read in error",
			  perf_event_read_local(g.leader, &value, NULL, NULL), -EBUSY);
}

static void error_outlasts_exit(struct kunit *test)
{
	struct perf_kunit_child *child = perf_kunit_fork(test);
	struct group g = failed_group(test, child);

	perf_kunit_map(test, g.leader, 1);
	perf_kunit_child_exit(child);
	expect_size(test, "bytes read after the exit", g.leader, 0);
	PERF_EXPECT_VALUE(test, "poll after the exit", perf_kunit_poll(test, g.leader),
			  (__force unsigned int)EPOLLHUP);

	perf_kunit_enable(test, g.leader);
	expect_size(test, "bytes read after exit and enable", g.leader, READ_SIZE);
	PERF_EXPECT_VALUE(test, "state after exit and enable", g.leader->state,
			  PERF_EVENT_STATE_EXIT);
}

static void failure_in_child_shows_in_the_times(struct kunit *test)
{
	struct fake_pmu *fake = create_pmu(test, 2);
	struct perf_event_attr attr = pinned_attr(fake);
	struct perf_kunit_child *child;
	u64 enabled, running;
	struct group g;

	perf_kunit_require_cpus(test, 2);
	fake_pmu_block_swap(test, fake);
	attr.inherit = 1;
	g = open_group(test, fake, attr, 0, -1);

	/* Only the child's copy fails, on CPU 1. */
	child = perf_kunit_fork(test);
	starve(test, fake, child, 1);
	PERF_ASSERT(test, g.leader->state != PERF_EVENT_STATE_ERROR);
	perf_kunit_child_call(child, perf_kunit_spin, NSEC_PER_MSEC);

	perf_event_read_value(g.leader, &enabled, &running);
	PERF_EXPECT_AT_LEAST(test, "ns that the leader missed", enabled - running, NSEC_PER_MSEC);
	perf_event_read_value(g.sibling, &enabled, &running);
	PERF_EXPECT_AT_LEAST(test, "ns that the sibling missed", enabled - running, NSEC_PER_MSEC);
}

static void event_fits_behind_a_failed_group(struct kunit *test)
{
	struct perf_kunit_child *child = perf_kunit_fork(test);
	struct fake_pmu *fake = create_pmu(test, 2);
	struct perf_event_attr attr = pinned_attr(fake);
	struct group big = open_group(test, fake, attr, child->pid, -1);
	struct perf_event *small = perf_kunit_open(test, &attr, child->pid, -1, NULL);

	starve(test, fake, child, 0);
	PERF_ASSERT(test, big.leader->state == PERF_EVENT_STATE_ERROR);
	expect_size(test, "bytes read with a counter free", small, READ_SIZE);
}

static void cgroup_event_displaces_task_event(struct kunit *test)
{
	struct perf_kunit_cgroup *cgroup = perf_kunit_cgroup_create(test, NULL);
	struct fake_pmu *fake = create_pmu(test, 1);
	struct perf_event_attr attr = fake_pmu_attr(fake, EVENT);
	struct perf_event *event;

	perf_kunit_open_self(test, &attr, NULL);
	attr.pinned = 1;
	event = perf_kunit_open_cgroup(test, &attr, cgroup, 0, NULL);

	perf_kunit_cgroup_join(test, cgroup, 0);
	fake_pmu_fire(fake, EVENT, NR_EVENTS);
	if (expect_size(test, "bytes read from the pinned cgroup event", event, READ_SIZE))
		PERF_EXPECT_VALUE(test, "its count", perf_kunit_count(test, event), NR_EVENTS);
}

/* The two PMUs of a hybrid x86 machine share the switch that stops a CPU's counters. */
static struct {
	int (*add)(struct perf_event *event, int flags);
	int adds_while_on;
	bool on;
} hybrid;

static void hybrid_enable(struct pmu *pmu)
{
	hybrid.on = true;
}

static void hybrid_disable(struct pmu *pmu)
{
	hybrid.on = false;
}

static int hybrid_add(struct perf_event *event, int flags)
{
	hybrid.adds_while_on += hybrid.on;
	return hybrid.add(event, flags);
}

static struct perf_event_attr open_on_hybrid_pmu(struct kunit *test)
{
	struct fake_pmu *fake = create_pmu(test, 1);
	struct perf_event_attr attr = fake_pmu_attr(fake, EVENT);

	hybrid.add = fake->pmu.add;
	fake->pmu.add = hybrid_add;
	fake->pmu.pmu_enable = hybrid_enable;
	fake->pmu.pmu_disable = hybrid_disable;
	perf_kunit_open_self(test, &attr, NULL);
	return attr;
}

static void cgroup_switch_keeps_a_hybrid_pmu_off(struct kunit *test)
{
	struct perf_kunit_cgroup *cgroup = perf_kunit_cgroup_create(test, NULL);
	struct perf_event_attr attr = open_on_hybrid_pmu(test);

	open_on_hybrid_pmu(test);
	/* So that the pinned one, if it fails, is not the last cgroup event. */
	perf_kunit_open_cgroup(test, &attr, cgroup, 0, NULL);
	attr.pinned = 1;
	perf_kunit_open_cgroup(test, &attr, cgroup, 0, NULL);

	hybrid.adds_while_on = 0;
	perf_kunit_cgroup_join(test, cgroup, 0);
	PERF_EXPECT_VALUE(test, "events added to a running PMU", hybrid.adds_while_on, 0);
	PERF_EXPECT_VALUE(test, "the PMU runs again", hybrid.on, 1);
}

static void cpu_event_outlasts_failed_cgroup_event(struct kunit *test)
{
	struct perf_kunit_cgroup *cgroup = perf_kunit_cgroup_create(test, NULL);
	struct fake_pmu *fake = create_pmu(test, 2);
	struct perf_event_attr attr = fake_pmu_attr(fake, EVENT);
	struct perf_event *event = perf_kunit_open(test, &attr, -1, 0, NULL);

	attr.pinned = 1;
	fake->fail_add_event = perf_kunit_open_cgroup(test, &attr, cgroup, 0, NULL);
	perf_kunit_cgroup_join(test, cgroup, 0);
	PERF_ASSERT(test, fake->fail_add_event->state == PERF_EVENT_STATE_ERROR);

	fake_pmu_fire(fake, EVENT, NR_EVENTS);
	PERF_EXPECT_VALUE(test, "count of the CPU event", perf_kunit_count(test, event), NR_EVENTS);
	PERF_EXPECT_VALUE(test, "perf_pmu_disable() calls not undone",
			  fake_pmu_disable_count(fake, 0), 0);
}

static int enabled_cgroup_events(struct perf_event_context *ctx)
{
#ifdef CONFIG_CGROUP_PERF
	return ctx->nr_cgroups;
#else
	return 0;
#endif
}

/* A sibling that can't stand alone, as Intel's topdown metrics can't. */
static void error_ends_cgroup_tracking(struct kunit *test)
{
	struct perf_kunit_cgroup *cgroup = perf_kunit_cgroup_create(test, NULL);
	struct perf_event_attr attr = fake_pmu_attr(create_pmu(test, 2), EVENT);
	struct perf_event *leader = perf_kunit_open_cgroup(test, &attr, cgroup, 0, NULL);
	struct perf_event *sibling = perf_kunit_open_cgroup(test, &attr, cgroup, 0, leader);
	int others = enabled_cgroup_events(sibling->ctx) - 2;

	sibling->event_caps |= PERF_EV_CAP_SIBLING;
	perf_kunit_close(test, leader);

	expect_size(test, "bytes read from the orphan", sibling, 0);
	PERF_EXPECT_VALUE(test, "cgroup events that count as enabled",
			  enabled_cgroup_events(sibling->ctx) - others, 0);
}

static struct kunit_case state_error_cases[] = {
	KUNIT_CASE(only_enable_clears_the_error),
	KUNIT_CASE(poll_reports_the_error),
	KUNIT_CASE(local_read_refuses_failed_leader),
	KUNIT_CASE(error_outlasts_exit),
	KUNIT_CASE(failure_in_child_shows_in_the_times),
	KUNIT_CASE(event_fits_behind_a_failed_group),
	KUNIT_CASE(cgroup_event_displaces_task_event),
	KUNIT_CASE(cgroup_switch_keeps_a_hybrid_pmu_off),
	KUNIT_CASE(cpu_event_outlasts_failed_cgroup_event),
	KUNIT_CASE(error_ends_cgroup_tracking),
	{}
};

static struct kunit_suite state_error_suite = {
	.name = "perf_state_error",
	.init = perf_kunit_init,
	.exit = perf_kunit_exit,
	.test_cases = state_error_cases,
};

kunit_test_suite(state_error_suite);
