// SPDX-License-Identifier: GPL-2.0
/*
 * A new period of a clock, software or breakpoint event takes effect at once,
 * in children too, and starves no event. Each sample carries the period that it
 * covers, and the fields of its own event.
 */
#include "lib/sampling.h"

#include <linux/hw_breakpoint.h>

FIXTURE(clock) {};

FIXTURE_VARIANT(clock) {
	u64 config;
	bool running;
	const char *name;
};

PERF_VARIANT_ADD(clock, cpu_clock_running, PERF_COUNT_SW_CPU_CLOCK, true);
PERF_VARIANT_ADD(clock, cpu_clock_disabled, PERF_COUNT_SW_CPU_CLOCK, false);
PERF_VARIANT_ADD(clock, task_clock_running, PERF_COUNT_SW_TASK_CLOCK, true);
PERF_VARIANT_ADD(clock, task_clock_disabled, PERF_COUNT_SW_TASK_CLOCK, false);

static void prepare_clock(void)
{
	require_hrtimers();
	stay_on_cpu();
	allow_many_samples();
}

FIXTURE_SETUP(clock)
{
	begin_test(_metadata, variant->name);
	prepare_clock();
}

FIXTURE_TEARDOWN(clock)
{
}

TEST_F(clock, clock_samples_carry_the_new_period)
{
	struct leader clock = open_leader(clock_attr(variant->config, 20 * MSEC), 0, -1);
	const u64 period = 400 * USEC;
	struct ring_totals totals;
	u64 start;

	if (variant->running)
		enable_event(clock.fd);
	set_period(clock.fd, period);
	start = read_count(clock.fd);
	enable_event(clock.fd);
	spin(9 * period / 2);
	disable_event(clock.fd);

	totals = drain_ring(&clock.ring);
	EXPECT_VALUE("period in a sample, ns", totals.last.period, period);
	EXPECT_BETWEEN("count that no sample covers, ns",
		       read_count(clock.fd) - start - totals.periods,
		       -SWITCH_SLACK, period + SWITCH_SLACK);
}

/* The timer never runs with a period below 10 us. */
PERF_TEST(clock_samples_carry_the_shortest_period)
{
	struct leader clock;

	prepare_clock();
	clock = open_leader(clock_attr(PERF_COUNT_SW_CPU_CLOCK, USEC), 0, -1);
	enable_event(clock.fd);
	spin(200 * USEC);
	disable_event(clock.fd);

	EXPECT_VALUE("period in a sample, ns", drain_ring(&clock.ring).last.period, 10 * USEC);
}

static int watched;

static void write_watched(long n)
{
	while (n--)
		__atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
}

FIXTURE(software) {
	struct perf_event_attr attr;
};

FIXTURE_VARIANT(software) {
	step_fn *cause;
	const char *name;
};

PERF_VARIANT_ADD(software, faults, faults);
PERF_VARIANT_ADD(software, breakpoint, write_watched);

FIXTURE_SETUP(software)
{
	begin_test(_metadata, variant->name);
	self->attr = faults_attr();
	if (variant->cause == write_watched) {
		self->attr.type = PERF_TYPE_BREAKPOINT;
		self->attr.config = 0;
		self->attr.bp_type = HW_BREAKPOINT_W;
		self->attr.bp_addr = (unsigned long)&watched;
		self->attr.bp_len = sizeof(watched);
	}
	/* With a fixed period, PERF_SAMPLE_PERIOD would ask for every event. */
	self->attr.sample_type = PERF_SAMPLE_READ;
	self->attr.sample_period = 1000;
	stay_on_cpu();
	allow_many_samples();
}

FIXTURE_TEARDOWN(software)
{
}

static void expect_period_of_ten(const struct perf_event_attr *attr, step_fn *cause, bool running)
{
	struct leader event = open_leader(*attr, 0, -1);
	struct sample first = {};
	u64 start = 0, samples;

	prefault(0);
	enable_event(event.fd);
	cause(5);
	/* Only a running event keeps what it has counted of its period. */
	if (!running) {
		disable_event(event.fd);
		start = read_count(event.fd);
	}
	set_period(event.fd, 10);
	enable_event(event.fd);
	cause(100);
	disable_event(event.fd);

	samples = next_sample(&event.ring, &first);
	samples += drain_ring(&event.ring).samples;
	EXPECT_VALUE("samples in 100 events", samples, 10);
	EXPECT_VALUE("events before the first sample", first.read.count - start, 10);
}

TEST_F(software, new_period_of_a_running_event)
{
	expect_period_of_ten(&self->attr, variant->cause, true);
}

TEST_F(software, new_period_of_a_disabled_event)
{
	expect_period_of_ten(&self->attr, variant->cause, false);
}

TEST_F(software, regular_new_period_starves_no_event)
{
	struct leader event;

	self->attr.sample_period = 100;
	event = open_leader(self->attr, 0, -1);
	enable_event(event.fd);
	for (int i = 0; i < 21; i++) {
		set_period(event.fd, 99 + i % 3);
		variant->cause(50);
	}
	disable_event(event.fd);

	EXPECT_AT_LEAST("samples in 10 periods", drain_ring(&event.ring).samples, 10);
}

/* Returns how often the period changed, and adds the samples with another period to @wrong. */
static int sample_at_frequency(struct perf_event_attr attr, step_fn *cause, u64 frequency,
			       u64 *wrong)
{
	u64 count = 0, period = 0;
	struct leader event;
	struct sample sample;
	int changes = 0;

	attr.freq = 1;
	attr.sample_freq = frequency;
	attr.sample_type |= PERF_SAMPLE_PERIOD;
	event = open_leader(attr, 0, -1);

	/* Periods span context switches and ticks. */
	enable_event(event.fd);
	for (int i = 0; i < 10; i++) {
		cause(153);
		if (i % 2)
			sleep_for(50 * USEC);
		else
			spin(MSEC);
	}
	disable_event(event.fd);

	while (next_sample(&event.ring, &sample)) {
		*wrong += sample.period != sample.read.count - count;
		changes += sample.period != period;
		count = sample.read.count;
		period = sample.period;
	}
	unmap_ring(&event.ring);
	close(event.fd);
	return changes;
}

TEST_F(software, frequency_samples_carry_their_own_period)
{
	u64 frequency = 10000, wrong = 0;

	/* The period stays at 1 on a machine that causes fewer events than that in a second. */
	while (sample_at_frequency(self->attr, variant->cause, frequency, &wrong) < 3) {
		frequency /= 2;
		ASSERT_GE(frequency, 100);
	}
	EXPECT_VALUE("samples with a period other than their own", wrong, 0);
}

FIXTURE(inherit) {};

FIXTURE_VARIANT(inherit) {
	bool swap;
	const char *name;
};

PERF_VARIANT_ADD(inherit, context_swap, true);
PERF_VARIANT_ADD(inherit, no_context_swap, false);

FIXTURE_SETUP(inherit)
{
	begin_test(_metadata, variant->name);
	/* With no other task between them, whoever runs has the original event. */
	stay_on_cpu();
	if (!variant->swap)
		block_context_swap();
}

FIXTURE_TEARDOWN(inherit)
{
}

static u64 samples_in_100_faults(struct leader *event, struct child *child)
{
	drain_ring(&event->ring);
	enable_event(event->fd);
	if (child)
		child_call(child, faults, 100);
	else
		faults(100);
	disable_event(event->fd);
	return drain_ring(&event->ring).samples;
}

TEST_F(inherit, new_period_reaches_children)
{
	struct perf_event_attr attr = faults_attr();
	struct child early, late;
	struct leader event;

	attr.inherit = 1;
	attr.sample_period = 100000;
	event = open_leader(attr, 0, 0);

	early = child_start();
	child_call(&early, prefault, 0);
	set_period(event.fd, 10);
	late = child_start();
	child_call(&late, prefault, 0);
	prefault(0);

	EXPECT_VALUE("samples of an earlier child", samples_in_100_faults(&event, &early), 10);
	EXPECT_VALUE("samples of a later child", samples_in_100_faults(&event, &late), 10);
	EXPECT_VALUE("samples of the parent", samples_in_100_faults(&event, NULL), 10);
}

/* After a context swap, it is the original event that exits with the child. */
TEST_F(inherit, new_period_outlives_the_original_event)
{
	struct perf_event_attr attr = faults_attr();
	struct child early, late;
	struct leader event;

	attr.inherit = 1;
	attr.sample_period = 100000;
	event = open_leader(attr, 0, 0);
	enable_event(event.fd);

	early = child_start();
	child_exit(&early);
	set_period(event.fd, 10);
	disable_event(event.fd);
	block_context_swap();
	late = child_start();
	child_call(&late, prefault, 0);
	prefault(0);

	EXPECT_VALUE("samples of a later child", samples_in_100_faults(&event, &late), 10);
}

/* The exec leaves the task running with an empty context, which takes no cross call. */
PERF_TEST(new_period_after_removal_on_exec)
{
	struct perf_event_attr attr = faults_attr();
	long tainted = get_sysctl("tainted");
	struct child early, target;
	struct leader event;
	int fd;

	pin_to_cpu(0);
	target = child_start();
	pin_task(target.pid, 1);

	/* A kernel that leaves children out would warn below, so stop short of that. */
	block_context_swap();
	attr.inherit = 1;
	attr.sample_period = 100000;
	event = open_leader(attr, 0, 0);
	early = child_start();
	child_call(&early, prefault, 0);
	set_period(event.fd, 10);
	EXPECT_VALUE("samples of an earlier child", samples_in_100_faults(&event, &early), 10);
	if (saw_wrong_value)
		return;

	attr.remove_on_exec = 1;
	fd = open_event(&attr, target.pid, -1, -1);
	child_exec(&target);
	child_begin(&target, spin, 20 * MSEC);
	for (long round = 0; !poll_event(target.replies); round++) {
		check_bound(round, 10000, "the child's step");
		set_period(fd, 10);
		sleep_for(MSEC);
	}
	child_wait(&target);
	EXPECT_VALUE("taint flags of the kernel", get_sysctl("tainted"), tainted);
}

/* An inherited event with a period of 1000 page faults, and a child that has had 30. */
FIXTURE(progress) {
	struct leader event;
	struct child child;
};

static int inherited_fd;

static void set_inherited_period(long period)
{
	set_period(inherited_fd, period);
}

FIXTURE_SETUP(progress)
{
	struct perf_event_attr attr = faults_attr();

	begin_test(_metadata, "");
	stay_on_cpu();
	block_context_swap();
	attr.inherit = 1;
	attr.sample_period = 1000;
	self->event = open_leader(attr, 0, 0);
	inherited_fd = self->event.fd;
	self->child = child_start();
	child_call(&self->child, prefault, 0);
	prefault(0);
	enable_event(self->event.fd);
	child_call(&self->child, faults, 30);
}

FIXTURE_TEARDOWN(progress)
{
}

static void expect_sample_after(struct leader *event, struct child *child, long nr_faults)
{
	child_call(child, faults, nr_faults - 1);
	EXPECT_VALUE("samples before the period ends", drain_ring(&event->ring).samples, 0);
	child_call(child, faults, 1);
	EXPECT_VALUE("samples as the period ends", drain_ring(&event->ring).samples, 1);
}

TEST_F(progress, sleeping_child_keeps_what_it_has_counted)
{
	set_period(self->event.fd, 50);
	expect_sample_after(&self->event, &self->child, 20);
	expect_sample_after(&self->event, &self->child, 50);
}

TEST_F(progress, running_child_keeps_what_it_has_counted)
{
	child_call(&self->child, set_inherited_period, 50);
	expect_sample_after(&self->event, &self->child, 20);
	expect_sample_after(&self->event, &self->child, 50);
}

TEST_F(progress, child_samples_at_once_if_the_new_period_has_passed)
{
	set_period(self->event.fd, 10);
	expect_sample_after(&self->event, &self->child, 1);
	expect_sample_after(&self->event, &self->child, 10);
}

FIXTURE(slow_child) {};

FIXTURE_VARIANT(slow_child) {
	struct perf_event_attr (*attr)(void);
	step_fn *work;
	long amount;
	const char *name;
};

static struct perf_event_attr cpu_clock_attr(void)
{
	return sw_attr(PERF_COUNT_SW_CPU_CLOCK);
}

static void loop(long n)
{
	while (n--)
		asm volatile("");
}

PERF_VARIANT_ADD(slow_child, faults, faults_attr, faults, 50);
PERF_VARIANT_ADD(slow_child, cpu_clock, cpu_clock_attr, spin, 500 * USEC);
PERF_VARIANT_ADD(slow_child, counter, counter_attr, loop, 100000);

FIXTURE_SETUP(slow_child)
{
	begin_test(_metadata, variant->name);
	prepare_clock();
	block_context_swap();
}

FIXTURE_TEARDOWN(slow_child)
{
}

/* The child needs two steps for a period, and the period is set before each. */
TEST_F(slow_child, regular_new_period_starves_no_child)
{
	struct perf_event_attr attr = variant->attr();
	struct sample sample;
	struct leader event;
	struct child child;
	int fd;

	prefault(0);
	fd = open_self(&attr, -1);
	variant->work(2 * variant->amount);
	attr.sample_period = read_count(fd);
	close(fd);

	attr.inherit = 1;
	attr.sample_type = PERF_SAMPLE_TID;
	event = open_leader(attr, 0, 0);
	child = child_start();
	child_call(&child, prefault, 0);
	enable_event(event.fd);

	/* End the periods in mid-step: a PMI is lost if the child sleeps before it comes. */
	child_call(&child, variant->work, variant->amount / 2);

	for (int jitter = 0; jitter <= 1; jitter++) {
		int samples = 0;

		for (int i = 0; i < 20; i++) {
			set_period(event.fd, attr.sample_period + jitter * (i % 3 - 1));
			child_call(&child, variant->work, variant->amount);
		}
		while (next_sample(&event.ring, &sample))
			samples += sample.pid == child.pid;
		EXPECT_BETWEEN("child's samples in 10 periods", samples, 8, 12);
	}
}

/* Let all of @events see the same page faults, and no others. */
static void sample_faults(const struct leader *events, int nr_events, int nr_faults)
{
	prefault(0);
	for (int i = 0; i < nr_events; i++)
		enable_event(events[i].fd);
	faults(nr_faults);
	for (int i = 0; i < nr_events; i++)
		disable_event(events[i].fd);
}

PERF_TEST(each_sample_has_its_own_events_id)
{
	struct perf_event_attr attr = faults_attr();
	struct leader events[2];
	struct sample sample;

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	for (int i = 0; i < 2; i++)
		events[i] = open_leader(attr, 0, -1);
	sample_faults(events, ARRAY_SIZE(events), 10);

	for (int i = 0; i < 2; i++) {
		int own = 0;

		while (next_sample(&events[i].ring, &sample))
			own += sample.id == event_id(events[i].fd);
		EXPECT_VALUE("samples with their own event's id", own, 10);
	}
}

/* Next to each other are events that want the same callchain, another one, and none. */
PERF_TEST(each_sample_has_its_own_callchain)
{
	static const struct {
		u64 sample_type;
		bool exclude_user;
		int words;
	} kinds[] = {
		{ PERF_SAMPLE_CALLCHAIN, false, 3 },	/* nr, PERF_CONTEXT_USER, ip */
		{ PERF_SAMPLE_CALLCHAIN, false, 3 },
		{ PERF_SAMPLE_CALLCHAIN, true, 1 },
		{ PERF_SAMPLE_IP, false, 1 },
		{ PERF_SAMPLE_CALLCHAIN, false, 3 },
	};
	struct perf_event_attr attr = faults_attr();
	struct leader events[ARRAY_SIZE(kinds)];
	static struct record record;

	attr.sample_period = 1;
	attr.sample_max_stack = 1;
	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		attr.sample_type = kinds[i].sample_type;
		attr.exclude_callchain_user = kinds[i].exclude_user;
		events[i] = open_leader(attr, 0, -1);
	}
	sample_faults(events, ARRAY_SIZE(events), 10);

	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		size_t size = sizeof(record.header) + kinds[i].words * sizeof(u64);
		bool has_chain = kinds[i].sample_type == PERF_SAMPLE_CALLCHAIN;
		int own = 0;

		while (next_record(&events[i].ring, &record)) {
			if (has_chain && record.body[0] != kinds[i].words - 1)
				continue;
			own += record.header.size == size;
		}
		EXPECT_VALUE("samples with their own event's callchain", own, 10);
	}
}

/* The second event takes the callchain from the first, and finds the time anew. */
PERF_TEST(shared_callchain_counts_in_the_size)
{
	struct perf_event_attr attr = faults_attr();
	static struct record record;
	struct leader events[2];

	attr.sample_period = 1;
	attr.sample_max_stack = 1;
	attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
	for (int i = 0; i < 2; i++)
		events[i] = open_leader(attr, 0, -1);
	sample_faults(events, ARRAY_SIZE(events), 10);

	for (int i = 0; i < 2; i++) {
		int whole = 0;

		/* time, nr, PERF_CONTEXT_USER, ip */
		while (next_record(&events[i].ring, &record))
			whole += record.header.size == sizeof(record.header) + 4 * sizeof(u64);
		EXPECT_VALUE("samples with room for their callchain", whole, 10);
	}
}

TEST_HARNESS_MAIN
