// SPDX-License-Identifier: GPL-2.0
/*
 * Records, lost counts, the user page and RESET are right for inherited and swapped events.
 */
#include "lib/fake_pmu.h"

/* More samples than fit in a ring of one page. */
#define OVERFLOW	(PAGE_SIZE / 32)

static struct perf_event_attr inherited_attr(void)
{
	struct perf_event_attr attr = perf_kunit_sw_attr(PERF_KUNIT_FAULTS);

	attr.inherit = 1;
	return attr;
}

/* An inherited event with an empty ring. Sets *@lost to the samples that didn't fit. */
static struct perf_event *event_with_losses(struct kunit *test, u64 format, u64 *lost)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_event *event;

	perf_kunit_block_swap(test);
	attr.inherit_stat = 1;
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.read_format = format | PERF_FORMAT_LOST;
	event = perf_kunit_open(test, &attr, 0, 0, NULL);
	perf_kunit_map(test, event, 1);

	perf_kunit_faults(test, 2 * OVERFLOW);
	*lost = 2 * OVERFLOW - perf_kunit_drain(test, event).samples;
	PERF_ASSERT(test, *lost);
	return event;
}

/* The last PERF_RECORD_READ in the ring of @event; all 0 if there is none. */
static struct perf_kunit_reading read_record(struct kunit *test, struct perf_event *event)
{
	struct perf_kunit_reading r = {};
	struct perf_kunit_record record;

	while (perf_kunit_next_record(test, event, &record)) {
		if (record.header.type == PERF_RECORD_READ)
			perf_kunit_parse_reading(test, &record.body[1],
						 event->attr.read_format, &r);
	}
	return r;
}

static void group_read_keeps_the_lost_count(struct kunit *test)
{
	u64 lost;
	struct perf_event *event = event_with_losses(test, PERF_FORMAT_GROUP, &lost);

	perf_kunit_fork(test);
	PERF_EXPECT_VALUE(test, "lost samples", perf_kunit_read(test, event).lost, lost);
}

static void record_of_a_child_has_the_lost_count(struct kunit *test)
{
	u64 lost;
	struct perf_event *event = event_with_losses(test, 0, &lost);

	perf_kunit_child_exit(perf_kunit_fork(test));
	PERF_EXPECT_VALUE(test, "lost samples", read_record(test, event).lost, lost);
}

static void exit_of_a_child_writes_its_count(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_kunit_child *child;
	struct perf_event *event;

	perf_kunit_block_swap(test);
	attr.inherit_stat = 1;
	event = perf_kunit_open(test, &attr, 0, 0, NULL);
	perf_kunit_map(test, event, 1);

	child = perf_kunit_fork(test);
	perf_kunit_child_call(child, perf_kunit_faults, 7);
	perf_kunit_child_exit(child);

	PERF_EXPECT_VALUE(test, "count in PERF_RECORD_READ", read_record(test, event).count, 7);
}

static u64 cpu_as_time(void)
{
	return raw_smp_processor_id();
}

static void record_is_written_on_the_cpu_of_its_ring(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_kunit_record record;
	struct perf_event *event;

	perf_kunit_require_cpus(test, 2);
	perf_kunit_block_swap(test);
	attr.inherit_stat = 1;
	attr.remove_on_exec = 1;
	attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TIME;
	attr.read_format = 0;
	event = perf_kunit_open(test, &attr, 0, 1, NULL);
	perf_kunit_map(test, event, 1);

	/* The writer of a record reads the clock, which children inherit. */
	event->clock = cpu_as_time;
	perf_kunit_child_call(perf_kunit_fork(test), perf_kunit_exec, 0);

	PERF_ASSERT(test, perf_kunit_next_record(test, event, &record));
	PERF_EXPECT_VALUE(test, "CPU that wrote to the ring of CPU 1", record.body[2], 1);
}

static void record_of_a_child_has_the_whole_group(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_kunit_child *child;
	struct perf_kunit_reading r;
	struct perf_event *leader;

	perf_kunit_block_swap(test);
	attr.inherit_stat = 1;
	attr.read_format = PERF_FORMAT_GROUP;
	leader = perf_kunit_open(test, &attr, 0, 0, NULL);
	perf_kunit_map(test, leader, 1);
	attr.inherit_stat = 0;
	perf_kunit_open(test, &attr, 0, 0, leader);

	child = perf_kunit_fork(test);
	perf_kunit_child_call(child, perf_kunit_faults, 7);
	perf_kunit_child_exit(child);

	r = read_record(test, leader);
	PERF_EXPECT_VALUE(test, "members in PERF_RECORD_READ", r.nr, 2);
	PERF_EXPECT_VALUE(test, "sibling's count", r.member[1].count, 7);
}

static void record_does_not_read_a_stopped_leader(struct kunit *test)
{
	struct fake_pmu *fake = fake_pmu_create(test, NULL);
	struct perf_event_attr attr = fake_pmu_attr(fake, 0);
	struct perf_event *leader, *sibling;

	fake_pmu_block_swap(test, fake);
	attr.inherit = 1;
	leader = perf_kunit_open(test, &attr, 0, 0, NULL);
	attr.inherit_stat = 1;
	attr.read_format = PERF_FORMAT_GROUP;
	sibling = perf_kunit_open(test, &attr, 0, 0, leader);
	perf_kunit_map(test, sibling, 1);

	perf_kunit_child_exit(perf_kunit_fork(test));
	PERF_EXPECT_VALUE(test, "members in PERF_RECORD_READ", read_record(test, sibling).nr, 2);
	PERF_EXPECT_VALUE(test, "reads of events without a counter",
			  fake_pmu_take_stat(fake, FAKE_PMU_READS_INACTIVE), 0);
}

/* Have the CPU go straight from parent to child and back, so that they can swap. */
static void switch_directly(void)
{
	sched_set_fifo(current);
}

static void note_context(struct kunit *test, long where)
{
	*(struct perf_event_context **)where = READ_ONCE(current->perf_event_ctxp);
}

/* Does a new child run with the context that has the original @event? */
static bool child_gets_original(struct kunit *test, struct perf_event *event)
{
	struct perf_event_context *ctx;

	switch_directly();
	perf_kunit_child_call(perf_kunit_fork(test), note_context, (long)&ctx);
	return ctx == event->ctx;
}

static void ordinary_events_are_swapped(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_event *event;

	attr.disabled = 1;
	attr.enable_on_exec = 1;
	attr.sample_period = 1;
	event = perf_kunit_open(test, &attr, 0, 0, NULL);
	perf_kunit_map(test, event, 1);
	PERF_EXPECT_VALUE(test, "the child has the original", child_gets_original(test, event), 1);
}

static void enable_on_exec_counts_every_command(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_kunit_child *child;
	struct perf_event *event;

	switch_directly();
	attr.disabled = 1;
	attr.enable_on_exec = 1;
	event = perf_kunit_open_self(test, &attr, NULL);

	for (int n = 1; n <= 100; n *= 10) {
		child = perf_kunit_fork(test);
		perf_kunit_child_call(child, perf_kunit_faults, 1000);
		perf_kunit_child_call(child, perf_kunit_exec, 0);
		perf_kunit_child_call(child, perf_kunit_faults, n);
		perf_kunit_child_exit(child);
	}
	PERF_EXPECT_VALUE(test, "count of three commands", perf_kunit_count(test, event), 111);
}

static void exec_of_a_child_leaves_the_original(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_event *event;

	switch_directly();
	attr.remove_on_exec = 1;
	event = perf_kunit_open_self(test, &attr, NULL);
	perf_kunit_child_call(perf_kunit_fork(test), perf_kunit_exec, 0);

	perf_event_task_disable();
	perf_kunit_faults(test, 7);
	PERF_EXPECT_VALUE(test, "count after its owner disabled it",
			  perf_kunit_count(test, event), 0);
}

static void inherit_stat_keeps_each_count_with_its_event(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_event *counting, *idle;
	struct perf_kunit_child *child;

	/* A child gets the pinned event first, and so has the two in the other order. */
	switch_directly();
	attr.inherit_stat = 1;
	counting = perf_kunit_open_self(test, &attr, NULL);
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.pinned = 1;
	idle = perf_kunit_open_self(test, &attr, NULL);

	perf_kunit_faults(test, 1);
	child = perf_kunit_fork(test);
	perf_kunit_child_call(child, perf_kunit_faults, 10);
	perf_kunit_child_exit(child);

	PERF_EXPECT_VALUE(test, "count", perf_kunit_count(test, counting), 11);
	PERF_EXPECT_VALUE(test, "count of the dummy event", perf_kunit_count(test, idle), 0);
}

static void close_event(struct kunit *test, long event)
{
	perf_kunit_close(test, (struct perf_event *)event);
}

static void have_other_child_fault(struct kunit *test, long other)
{
	perf_kunit_child_call((struct perf_kunit_child *)other, perf_kunit_faults, 10);
}

static void have_other_child_fault_once(struct kunit *test, long other)
{
	perf_kunit_child_call((struct perf_kunit_child *)other, perf_kunit_faults, 1);
}

static void inherit_stat_keeps_counts_apart_during_a_close(struct kunit *test)
{
	struct perf_kunit_child *closer = perf_kunit_fork(test), *first, *second;
	struct perf_event_attr attr = inherited_attr();
	struct perf_event *counting, *closing, *copy;
	struct perf_event_context *last;
	bool half_closed = false;
	s64 count = -1;

	switch_directly();
	attr.inherit_stat = 1;
	counting = perf_kunit_open_self(test, &attr, NULL);
	attr.config = PERF_COUNT_SW_DUMMY;
	closing = perf_kunit_open_self(test, &attr, NULL);
	first = perf_kunit_fork(test);
	second = perf_kunit_fork(test);

	/* Hold close() up between the two clones, and have each start a swap there and back. */
	last = list_last_entry(&closing->child_list, struct perf_event, child_list)->ctx;
	mutex_lock(&last->mutex);
	perf_kunit_child_begin(closer, close_event, (long)closing);
	for (int tries = 0; tries < 10000 && !half_closed; tries++) {
		perf_kunit_sleep(test, 100 * NSEC_PER_USEC);
		half_closed = list_is_singular(&closing->child_list);
	}
	perf_kunit_child_call(first, have_other_child_fault, (long)second);
	perf_kunit_child_call(second, have_other_child_fault_once, (long)first);
	mutex_unlock(&last->mutex);
	perf_kunit_child_wait(closer);
	PERF_ASSERT(test, half_closed);

	if (counting->ctx->task == second->task)
		count = local64_read(&counting->count);
	list_for_each_entry(copy, &counting->child_list, child_list) {
		if (copy->ctx->task == second->task)
			count = local64_read(&copy->count);
	}
	PERF_EXPECT_VALUE(test, "count of the child that had the faults", count, 10);
}

static void child_that_exits_with_the_original_is_reported(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_kunit_child *child;
	struct perf_event *event;

	switch_directly();
	attr.inherit_stat = 1;
	event = perf_kunit_open(test, &attr, 0, 0, NULL);
	perf_kunit_map(test, event, 1);

	/* What earlier children have left with the original is not this one's. */
	atomic64_set(&event->child_count, 100);
	perf_kunit_faults(test, 1);
	child = perf_kunit_fork(test);
	perf_kunit_child_call(child, perf_kunit_faults, 10);
	perf_kunit_child_exit(child);

	PERF_ASSERT(test, event->state == PERF_EVENT_STATE_EXIT);
	PERF_EXPECT_VALUE(test, "count in PERF_RECORD_READ", read_record(test, event).count, 10);
}

static void inherit_stat_keeps_the_time_that_a_child_waited(struct kunit *test)
{
	struct fake_pmu_options options = { .manual_rotation = true };
	struct fake_pmu *fake = fake_pmu_create(test, &options);
	struct perf_event_attr attr = fake_pmu_attr(fake, 1);
	struct perf_kunit_child *child;
	struct perf_event *event;
	u64 lifetime;

	switch_directly();
	attr.inherit = 1;
	attr.inherit_stat = 1;
	attr.disabled = 1;
	event = perf_kunit_open(test, &attr, 0, 0, NULL);
	perf_kunit_map(test, event, 1);
	fake->fail_add_event = event;
	perf_kunit_enable(test, event);

	/* The child leaves the CPU without a swap, and gets it back with one. */
	lifetime = -perf_kunit_now();
	child = perf_kunit_fork(test);
	perf_kunit_child_begin(child, perf_kunit_spin, 2 * NSEC_PER_MSEC);
	perf_kunit_sleep(test, 5 * NSEC_PER_MSEC);
	perf_kunit_child_wait(child);
	perf_kunit_child_exit(child);
	lifetime += perf_kunit_now();

	PERF_EXPECT_BETWEEN(test, "ns enabled in PERF_RECORD_READ",
			    read_record(test, event).enabled, 2 * NSEC_PER_MSEC, lifetime);
}

static void user_page_ignores_redirected_events(struct kunit *test)
{
	struct perf_event_attr attr = perf_kunit_sw_attr(PERF_KUNIT_FAULTS);
	struct perf_event_mmap_page *page;
	struct perf_event *owner, *other;

	other = perf_kunit_open_self(test, &attr, NULL);
	perf_kunit_faults(test, 100);
	owner = perf_kunit_open_self(test, &attr, NULL);
	perf_kunit_faults(test, 7);
	page = perf_kunit_map(test, owner, 1);
	perf_kunit_set_output(test, other, owner);

	perf_event_update_userpage(other);
	PERF_EXPECT_VALUE(test, "count in the user page", page->offset, 7);
}

static void reset_clears_the_counts_of_exited_children(struct kunit *test)
{
	struct perf_event_attr attr = inherited_attr();
	struct perf_kunit_child *child;
	struct perf_event *event;

	perf_kunit_block_swap(test);
	event = perf_kunit_open_self(test, &attr, NULL);
	child = perf_kunit_fork(test);
	perf_kunit_child_call(child, perf_kunit_faults, 100);
	perf_kunit_child_exit(child);
	PERF_ASSERT(test, perf_kunit_count(test, event) == 100);

	perf_kunit_reset(test, event);
	perf_kunit_faults(test, 7);
	PERF_EXPECT_VALUE(test, "count since RESET", perf_kunit_count(test, event), 7);
}

static struct kunit_case perf_read_inherit_cases[] = {
	KUNIT_CASE(group_read_keeps_the_lost_count),
	KUNIT_CASE(record_of_a_child_has_the_lost_count),
	KUNIT_CASE(exit_of_a_child_writes_its_count),
	KUNIT_CASE(record_is_written_on_the_cpu_of_its_ring),
	KUNIT_CASE(record_of_a_child_has_the_whole_group),
	KUNIT_CASE(record_does_not_read_a_stopped_leader),
	KUNIT_CASE(ordinary_events_are_swapped),
	KUNIT_CASE(enable_on_exec_counts_every_command),
	KUNIT_CASE(exec_of_a_child_leaves_the_original),
	KUNIT_CASE(inherit_stat_keeps_each_count_with_its_event),
	KUNIT_CASE(inherit_stat_keeps_counts_apart_during_a_close),
	KUNIT_CASE(child_that_exits_with_the_original_is_reported),
	KUNIT_CASE(inherit_stat_keeps_the_time_that_a_child_waited),
	KUNIT_CASE(user_page_ignores_redirected_events),
	KUNIT_CASE(reset_clears_the_counts_of_exited_children),
	{}
};

static struct kunit_suite perf_read_inherit_suite = {
	.name = "perf_read_inherit",
	.init = perf_kunit_init,
	.exit = perf_kunit_exit,
	.test_cases = perf_read_inherit_cases,
};

kunit_test_suite(perf_read_inherit_suite);
