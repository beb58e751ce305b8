/* SPDX-License-Identifier: GPL-2.0 */
/* One trial: the operation once, with the intruder at one instruction, and every check. */
#ifndef SWEEP_TRIAL_H
#define SWEEP_TRIAL_H

#include "intruders.h"
#include "operations.h"

static const struct operation *operation;
static const struct intruder *intruder;
static bool has_throttled;	/* the last trial in the open scene did */

struct outcome {
	bool inside;	/* the intruder left its trace during the operation */
	long duration;	/* of the operation, with whatever interrupted it */
};

static void open_scene(void)
{
	open_events(!operation->maps_last);
	if (operation->set_up)
		operation->set_up();
	if (intruder->enter)
		intruder->enter();
	has_throttled = false;
}

static void close_scene(void)
{
	if (intruder->leave)
		intruder->leave();
	if (operation->tear_down)
		operation->tear_down();
	close_events();
}

static void let_pmi_arrive(void)
{
	delay(skid + 100);
}

/* Run @n instructions, and tell whether anything else ran among them. */
static inline bool is_interrupted(long n)
{
	return time_of_delay(n) > n + 100;
}

static void turn_all_on(void)
{
	for (struct event *event = last_event; event >= events; event--) {
		if (event->fd >= 0 && !event->enabled)
			turn_on(event);
	}
}

static void start_events(void)
{
	for (struct event *event = events; event <= last_event; event++) {
		event->time.high = event->time.low;	/* it is off, and has been read */
		event->first_time = event->time.low;
		event->first_count = event->count.low;
		event->steady = true;
		event->progress = (struct bounds){ 0, 0 };
		event->due = (struct bounds){ 0, 0 };
		event->samples = 0;
		event->kernel_samples = 0;
		event->throttles = 0;
		if (period_of(event->role))
			set_period_of(event);
	}
	turn_all_on();
	if (scene->rotated)
		spin_past_tick();

	/* Give the operation a count to fold in, a record to drain or a throttle to meet. */
	if (is_exact(leader->role) && !intruder->is_late_pmi) {
		work(stint());
		if (leader->role->kind >= LARGE && !scene->armed)
			work(shadow + last_event->role->lag);
		let_pmi_arrive();
	}
}

/* The way from aim() to run() takes @wait instructions, plus a constant number. */
static struct outcome intrude(long wait)
{
	struct event before[MAX_EVENTS];
	struct meters start, end;
	struct outcome outcome;
	long trace, began;
	bool came_outside;

	if (operation->prepare)
		operation->prepare();
	intruder->aim();
	came_outside = is_interrupted(wait);

	start = read_meters();
	trace = intruder->trace();
	began = __rdtsc();
	operation->run();
	outcome.duration = __rdtsc() - began;
	outcome.inside = intruder->trace() != trace;
	end = read_meters();

	came_outside |= is_interrupted(MIN(outcome.duration, LEAD / 8) + skid + 100);

	if (intruder->trace == no_trace)
		outcome.inside = !came_outside;

	book_until(start, true);
	memcpy(before, events, sizeof(before));
	operation->account(before, end);
	if (intruder->finish)
		intruder->finish(before);
	finish_operation(operation);
	return outcome;
}

/* Events that are off must not count. Then all must go on as if nothing had happened. */
static void run_another_period(long tick_at_start)
{
	if (!leader->enabled)
		work(stint() / 4);
	turn_all_on();
	if (scene->throttles && last_tick() == tick_at_start)
		spin_past_tick();

	work(stint());
	if (scene->throttles && !skid)
		spin_past_tick();
	work(stint() / 2);
	let_pmi_arrive();
}

static void stop_events(void)
{
	for (struct event *event = events; event <= last_event; event++) {
		if (event->fd >= 0 && (event == leader || event->role->apart))
			turn_off(event);
	}
	let_pmi_arrive();
}

/*
 * A kernel may let an event have one sample over the limit, unless it was
 * throttled just before. From then on, each trial's throttle serves the next.
 */
static void throttle_once(void)
{
	turn_all_on();
	for (int i = 0; i < 2; i++) {
		work(stint() + shadow + last_event->role->lag);
		let_pmi_arrive();
	}
	stop_events();
	for (struct event *event = events; event <= last_event; event++) {
		control(event, PERF_EVENT_IOC_RESET, 0);
		book_reset(event);
	}
	check_events();
	drain_rings();
}

static struct outcome trial(long wait)
{
	long earlier[MAX_EVENTS], tick_at_start;
	struct outcome outcome;

	results->trials++;
	results->spoilt = false;
	avoid_ticks();
	if (scene->throttles && !has_throttled)
		throttle_once();
	tick_at_start = last_tick();
	start_events();
	outcome = intrude(wait);
	check_events();
	drain_rings();

	/* A record that waits in the PEBS buffer leaves no trace, but it says where it was made. */
	if (intruder->is_overflow && leader->role->kind == LARGE)
		outcome.inside = leader->kernel_samples;
	for (int i = 0; i < nr_events; i++)
		earlier[i] = events[i].samples;

	run_another_period(tick_at_start);
	stop_events();
	check_events();
	drain_rings();
	for (int i = 0; i < nr_events; i++)
		check_samples(&events[i], earlier[i]);
	has_throttled = leader->throttles;
	if (scene->throttles && !has_throttled)
		outcome.inside = false;

	/* What one trial broke is not to be charged to the next. */
	check_kernel_log();
	if (results->spoilt || operation->uses_scene_up || intruder->uses_scene_up) {
		close_scene();
		open_scene();
		check_kernel_log();
	}
	return outcome;
}

#endif /* SWEEP_TRIAL_H */
