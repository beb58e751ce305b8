// SPDX-License-Identifier: GPL-2.0
/*
 * A throttle stops and restarts every member of a group, whichever one caused
 * it. task-clock counts through it, and cpu-clock loses at most its length.
 */
#include <linux/delay.h>
#include <linux/hrtimer.h>

#include <asm/irq_regs.h>

#include "lib/ambush.h"
#include "lib/fake_pmu.h"

#define PERIOD		100
#define CLOCK_PERIOD	NSEC_PER_SEC	/* no case lasts until the timer fires */
#define STRETCH		(200 * NSEC_PER_USEC)

static int throttle_init(struct kunit *test)
{
	int err = perf_kunit_init(test);

	if (!err)
		perf_kunit_set_samples_per_tick(test, 1);
	return err;
}

static struct perf_event *open_event(struct kunit *test, struct perf_event_attr attr, u64 period,
				     struct perf_event *leader)
{
	attr.sample_period = period;
	attr.disabled = !leader;
	return perf_kunit_open_self(test, &attr, leader);
}

/* Start right after a tick, so that the next one comes from the case. */
static u64 start(struct kunit *test, struct perf_event *leader)
{
	u64 now;

	schedule_timeout_uninterruptible(1);
	now = perf_kunit_now();
	perf_kunit_enable(test, leader);
	return now;
}

static bool is_stopped(struct perf_event *event)
{
	return event->hw.state & PERF_HES_STOPPED;
}

static bool is_throttled(struct perf_event *event)
{
	return event->hw.interrupts == U64_MAX;
}

/* What an interrupt handler does for an event that has overflowed. */
static void overflow(struct perf_event *event)
{
	struct perf_sample_data data;
	struct pt_regs regs = {};
	unsigned long flags;

	perf_fetch_caller_regs(&regs);
	perf_sample_data_init(&data, 0, event->hw.last_period);
	local_irq_save(flags);
	event->pmu->read(event);
	perf_event_overflow(event, &data, &regs);
	local_irq_restore(flags);
}

/* An event's first throttle comes at the limit, or one overflow past it. Call with IRQs off. */
static void overflow_until_throttled(struct perf_event *event)
{
	overflow(event);
	if (!is_throttled(event))
		overflow(event);
}

/* Run a clock's timer function ahead of time. It must throttle the clock. */
static void throttle_by_timer(struct kunit *test, struct perf_event *clock)
{
	struct hrtimer *timer = &clock->hw.hrtimer;
	struct pt_regs regs = {}, *old_regs;
	enum hrtimer_restart restart;
	unsigned long flags;

	perf_fetch_caller_regs(&regs);
	local_irq_save(flags);
	hrtimer_try_to_cancel(timer);
	old_regs = set_irq_regs(&regs);
	restart = ACCESS_PRIVATE(timer, function)(timer);
	if (restart == HRTIMER_RESTART)
		restart = ACCESS_PRIVATE(timer, function)(timer);
	set_irq_regs(old_regs);
	local_irq_restore(flags);

	PERF_ASSERT(test, restart == HRTIMER_NORESTART);
}

/*
 * Have @event throttle its group, and hold the tick off for STRETCH. Returns a
 * lower bound of how long the throttle lasts.
 */
static u64 throttle(struct kunit *test, struct perf_event *event)
{
	unsigned long flags;
	bool throttled;
	u64 time;

	local_irq_save(flags);
	overflow_until_throttled(event);
	time = perf_kunit_now();
	udelay(STRETCH / NSEC_PER_USEC);
	time = perf_kunit_now() - time;
	throttled = is_throttled(event);
	local_irq_restore(flags);

	PERF_ASSERT(test, throttled);
	return time;
}

static void task_clock_restarts_from_now(struct kunit *test)
{
	struct perf_event *clock;
	u64 begin, throttled, count;

	clock = open_event(test, perf_kunit_sw_attr(PERF_COUNT_SW_TASK_CLOCK), CLOCK_PERIOD, NULL);
	begin = start(test, clock);
	perf_kunit_spin(test, STRETCH);

	throttled = throttle(test, clock);
	perf_kunit_tick();

	count = perf_kunit_count(test, clock);
	PERF_EXPECT_BETWEEN(test, "task-clock, ns", count, STRETCH + throttled,
			    perf_kunit_now() - begin);
}

static const u64 clocks[] = { PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK };

static void clock_name(const u64 *config, char *name)
{
	strscpy(name, *config == PERF_COUNT_SW_CPU_CLOCK ? "cpu_clock" : "task_clock",
		KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(clock, clocks, clock_name);

static void clock_keeps_its_count(struct kunit *test)
{
	struct fake_pmu *fake = fake_pmu_create(test, NULL);
	const u64 *config = test->param_value;
	struct perf_event *leader, *clock;
	u64 begin, throttled, count, passed;

	leader = open_event(test, fake_pmu_attr(fake, 0), PERIOD, NULL);
	clock = open_event(test, perf_kunit_sw_attr(*config), 0, leader);
	begin = start(test, leader);

	perf_kunit_spin(test, STRETCH);
	throttled = throttle(test, leader);
	perf_kunit_tick();
	count = perf_kunit_count(test, clock);
	passed = perf_kunit_now() - begin;

	if (*config == PERF_COUNT_SW_CPU_CLOCK)
		PERF_EXPECT_BETWEEN(test, "cpu-clock, ns", count, STRETCH, passed - throttled);
	else
		PERF_EXPECT_BETWEEN(test, "task-clock, ns", count, STRETCH + throttled, passed);
}

/* A throttle that the ioctl ends is counted. */
static void new_period_restarts_a_clock(struct kunit *test)
{
	const u64 *config = test->param_value;
	struct perf_event *clock;
	u64 begin, throttled, count;

	clock = open_event(test, perf_kunit_sw_attr(*config), CLOCK_PERIOD, NULL);
	begin = start(test, clock);
	perf_kunit_spin(test, STRETCH);

	throttled = throttle(test, clock);
	perf_kunit_set_period(test, clock, CLOCK_PERIOD);

	count = perf_kunit_count(test, clock);
	PERF_EXPECT_BETWEEN(test, "clock, ns", count, STRETCH + throttled,
			    perf_kunit_now() - begin);
}

/* Timers and events have different clocks, and either may count in ticks. */
static bool a_clock_is_coarse(void)
{
	u64 timers = ktime_get_ns(), events = perf_kunit_now();

	udelay(5);
	return ktime_get_ns() == timers || perf_kunit_now() == events;
}

static void clock_keeps_its_period(struct kunit *test)
{
	struct fake_pmu *fake = fake_pmu_create(test, NULL);
	const u64 *config = test->param_value;
	struct perf_event *leader, *clock;
	u64 begin, throttled, left;

	if (a_clock_is_coarse())
		kunit_skip(test, "the clock source is too coarse");

	leader = open_event(test, fake_pmu_attr(fake, 0), PERIOD, NULL);
	clock = open_event(test, perf_kunit_sw_attr(*config), CLOCK_PERIOD, leader);
	begin = start(test, leader);

	perf_kunit_spin(test, STRETCH);
	throttled = throttle(test, leader);
	perf_kunit_tick();

	left = ktime_to_ns(hrtimer_get_remaining(&clock->hw.hrtimer));
	PERF_EXPECT_BETWEEN(test, "ns of the period that have passed", CLOCK_PERIOD - left,
			    STRETCH, perf_kunit_now() - begin - throttled);
}

/* The sibling throttles the group, and the same interrupt then gets to the leader. */
static void later_overflow_keeps_the_throttle(struct kunit *test)
{
	struct fake_pmu *fake = fake_pmu_create(test, NULL);
	struct perf_kunit_totals totals;
	struct perf_event *leader;

	leader = open_event(test, fake_pmu_attr(fake, 0), PERIOD, NULL);
	open_event(test, fake_pmu_attr(fake, 1), PERIOD, leader);
	perf_kunit_map(test, leader, 1);
	perf_kunit_set_samples_per_tick(test, 2);
	start(test, leader);

	local_irq_disable();
	fake_pmu_fire(fake, 1, 3 * PERIOD);
	overflow(leader);
	local_irq_enable();
	perf_kunit_tick();
	fake_pmu_fire(fake, 0, 7);

	totals = perf_kunit_drain(test, leader);
	PERF_EXPECT_VALUE(test, "count after the tick", perf_kunit_count(test, leader), 7);
	PERF_EXPECT_VALUE(test, "leader's samples", totals.samples, 1);
	PERF_EXPECT_VALUE(test, "throttles", totals.throttles, 1);
	PERF_EXPECT_VALUE(test, "unthrottles", totals.unthrottles, 1);
}

static void late_pmi(void *arg)
{
	struct perf_event *event = arg;

	local64_set(&event->hw.period_left, event->hw.sample_period);
	overflow_until_throttled(event);
}

/* The tick stops and starts a sibling to cut its period short. */
static void throttle_inside_the_tick_stops_a_sibling(struct kunit *test)
{
	struct fake_pmu *fake = fake_pmu_create(test, NULL);
	struct perf_event *leader = open_event(test, fake_pmu_attr(fake, 0), 0, NULL), *sibling;
	struct perf_event_attr attr = fake_pmu_attr(fake, 1);
	struct perf_kunit_ambush *ambush;
	int throttled = 0, running = 0;

	attr.freq = 1;
	sibling = open_event(test, attr, HZ, leader);
	ambush = perf_kunit_ambush_create(test, PERF_KUNIT_NMI, late_pmi, sibling);
	perf_kunit_ambush_watch(ambush, &sibling->hw.period_left);

	for (int nth = 1; perf_kunit_ambush_goes_on(ambush, nth); nth++) {
		local64_set(&sibling->hw.period_left, S32_MAX);
		start(test, leader);
		local_irq_disable();
		fake_pmu_fire(fake, 1, PERIOD);
		perf_kunit_ambush_arm(ambush, nth);
		perf_kunit_tick();
		perf_kunit_ambush_disarm(ambush);
		throttled += is_throttled(sibling);
		running += is_throttled(sibling) && !is_stopped(sibling);
		local_irq_enable();
		perf_kunit_disable(test, leader);
	}

	PERF_ASSERT(test, throttled);
	PERF_EXPECT_VALUE(test, "times that it ran while throttled", running, 0);
}

/* The PEBS drain accounts for an event's collisions, and then for its samples. */
static void second_overflow_keeps_the_throttle(struct kunit *test)
{
	struct fake_pmu *fake = fake_pmu_create(test, NULL);
	struct perf_event *event = open_event(test, fake_pmu_attr(fake, 0), PERIOD, NULL);
	u64 before;

	perf_kunit_set_samples_per_tick(test, 2);
	start(test, event);

	local_irq_disable();
	fake_pmu_fire(fake, 0, 3 * PERIOD);
	overflow(event);
	before = local64_read(&event->count);
	local_irq_enable();
	perf_kunit_tick();
	fake_pmu_fire(fake, 0, 7);

	PERF_EXPECT_VALUE(test, "count after the tick", perf_kunit_count(test, event) - before, 7);
}

/* Watches whether the core keeps to "called with the PMU disabled". */
static struct {
	void (*start)(struct perf_event *event, int flags);
	void (*stop)(struct perf_event *event, int flags);
	bool disabled;
	int disables;
	int calls_while_enabled;
} watch;

static void watch_disable(struct pmu *pmu)
{
	watch.disabled = true;
	watch.disables++;
}

static void watch_enable(struct pmu *pmu)
{
	watch.disabled = false;
}

static void watch_start(struct perf_event *event, int flags)
{
	watch.calls_while_enabled += !watch.disabled;
	watch.start(event, flags);
}

static void watch_stop(struct perf_event *event, int flags)
{
	watch.calls_while_enabled += !watch.disabled;
	watch.stop(event, flags);
}

static struct fake_pmu *watched_pmu(struct kunit *test, int capabilities)
{
	struct fake_pmu_options options = { .capabilities = capabilities };
	struct fake_pmu *fake = fake_pmu_create(test, &options);

	watch = (typeof(watch)) { .start = fake->pmu.start, .stop = fake->pmu.stop };
	fake->pmu.pmu_disable = watch_disable;
	fake->pmu.pmu_enable = watch_enable;
	fake->pmu.start = watch_start;
	fake->pmu.stop = watch_stop;
	return fake;
}

static void software_member_stops_the_hardware(struct kunit *test)
{
	struct fake_pmu *fake = watched_pmu(test, 0);
	struct perf_event *leader, *clock;
	u64 count;

	leader = open_event(test, fake_pmu_attr(fake, 0), 0, NULL);
	clock = open_event(test, perf_kunit_sw_attr(PERF_COUNT_SW_CPU_CLOCK), CLOCK_PERIOD, leader);
	start(test, leader);

	fake_pmu_fire(fake, 0, 7);
	throttle_by_timer(test, clock);
	count = local64_read(&leader->count);
	perf_kunit_set_period(test, clock, CLOCK_PERIOD);
	PERF_ASSERT(test, !is_stopped(leader));

	PERF_EXPECT_VALUE(test, "starts and stops with the PMU enabled",
			  watch.calls_while_enabled, 0);
	PERF_EXPECT_VALUE(test, "count handed over at the stop", count, 7);
}

static void tick_reaches_a_pmu_without_interrupt(struct kunit *test)
{
	struct fake_pmu *fake = watched_pmu(test, PERF_PMU_CAP_NO_INTERRUPT);
	struct perf_event *leader, *clock;

	leader = open_event(test, fake_pmu_attr(fake, 0), 0, NULL);
	clock = open_event(test, perf_kunit_sw_attr(PERF_COUNT_SW_CPU_CLOCK), CLOCK_PERIOD, leader);
	start(test, leader);

	throttle(test, clock);
	perf_kunit_tick();
	fake_pmu_fire(fake, 0, 7);

	PERF_EXPECT_VALUE(test, "count after the tick", perf_kunit_count(test, leader), 7);
	PERF_EXPECT_VALUE(test, "clock still throttled", is_throttled(clock), false);
}

static void tick_reaches_a_sibling(struct kunit *test)
{
	struct fake_pmu *fake = fake_pmu_create(test, NULL);
	struct perf_event *leader, *sibling;

	leader = open_event(test, fake_pmu_attr(fake, 0), 0, NULL);
	sibling = open_event(test, fake_pmu_attr(fake, 1), PERIOD, leader);
	start(test, leader);

	throttle(test, sibling);
	perf_kunit_tick();
	fake_pmu_fire(fake, 1, 7);

	PERF_EXPECT_VALUE(test, "sibling's count after the tick",
			  perf_kunit_count(test, sibling), 7);
}

/* Disabling an uncore PMU is slow, so another PMU's throttle must not cause it. */
static void tick_leaves_an_unthrottled_pmu_alone(struct kunit *test)
{
	struct fake_pmu *fake = watched_pmu(test, PERF_PMU_CAP_NO_INTERRUPT);
	struct perf_event *counter, *clock;
	bool throttled;
	int disables;

	counter = open_event(test, fake_pmu_attr(fake, 0), 0, NULL);
	clock = open_event(test, perf_kunit_sw_attr(PERF_COUNT_SW_CPU_CLOCK), CLOCK_PERIOD, NULL);
	perf_kunit_enable(test, counter);
	start(test, clock);

	/* A context switch would disable the PMU too. */
	local_irq_disable();
	watch.disables = 0;
	overflow_until_throttled(clock);
	throttled = is_throttled(clock);
	perf_kunit_tick();
	disables = watch.disables;
	local_irq_enable();
	PERF_ASSERT(test, throttled && !is_throttled(clock));

	PERF_EXPECT_VALUE(test, "times the PMU was disabled", disables, 0);
}

static void every_member_starts_once_in_frequency_mode(struct kunit *test)
{
	struct fake_pmu *fake = fake_pmu_create(test, NULL);
	struct perf_event_attr attr = fake_pmu_attr(fake, 0);
	struct perf_event *leader, *sibling;

	attr.freq = 1;
	leader = open_event(test, attr, 100, NULL);
	sibling = open_event(test, fake_pmu_attr(fake, 1), 0, leader);
	start(test, leader);

	fake_pmu_fire(fake, 1, 3);
	local_irq_disable();
	overflow_until_throttled(leader);
	fake_pmu_fire(fake, 1, 100);
	local_irq_enable();
	perf_kunit_tick();
	fake_pmu_fire(fake, 1, 4);

	PERF_EXPECT_VALUE(test, "leader stopped", is_stopped(leader), false);
	PERF_EXPECT_VALUE(test, "sibling's count", perf_kunit_count(test, sibling), 7);
	PERF_EXPECT_VALUE(test, "starts of a running event",
			  fake_pmu_take_stat(fake, FAKE_PMU_STARTS_RUNNING), 0);
}

static struct kunit_case throttle_cases[] = {
	KUNIT_CASE(task_clock_restarts_from_now),
	KUNIT_CASE_PARAM(clock_keeps_its_count, clock_gen_params),
	KUNIT_CASE_PARAM(clock_keeps_its_period, clock_gen_params),
	KUNIT_CASE_PARAM(new_period_restarts_a_clock, clock_gen_params),
	KUNIT_CASE(later_overflow_keeps_the_throttle),
	KUNIT_CASE(throttle_inside_the_tick_stops_a_sibling),
	KUNIT_CASE(second_overflow_keeps_the_throttle),
	KUNIT_CASE(software_member_stops_the_hardware),
	KUNIT_CASE(tick_reaches_a_pmu_without_interrupt),
	KUNIT_CASE(tick_reaches_a_sibling),
	KUNIT_CASE(tick_leaves_an_unthrottled_pmu_alone),
	KUNIT_CASE(every_member_starts_once_in_frequency_mode),
	{}
};

static struct kunit_suite throttle_suite = {
	.name = "perf_throttle",
	.init = throttle_init,
	.exit = perf_kunit_exit,
	.test_cases = throttle_cases,
};

kunit_test_suite(throttle_suite);
