// SPDX-License-Identifier: GPL-2.0
/*
 * Compares the records in the rings, and the losses, with what the model allows.
 */
#include "model.h"

static enum perf_rule owner_rule(const struct event *e)
{
	return is_pebs(&e->config) ? PEBS_RECORD : SAMPLING_OWNER;
}

bool has_other_records(const struct model *m, const struct event *e)
{
	return has(e, SIDE_BAND) || has(e, INHERIT_STAT) || can_collide(m, e) || e->was_throttled;
}

/* If a sampling event asks for side-band records, its own ring reports their loss. */
static bool keeps_losses_apart(const struct event *e)
{
	return e->config.mode != MODE_COUNT && has(e, SIDE_BAND) && e->config.pages > 0 &&
	       e->config.format & PERF_FORMAT_LOST && !e->met_full && !e->charged;
}

/* Otherwise, the lost count also has the records other than samples that were dropped. */
static __s64 most_other_losses(const struct model *m, const struct event *e)
{
	return is_lossy(e) && has_other_records(m, e) && !keeps_losses_apart(e) ? NR_RECORDS : 0;
}

/*
 * How many of the step's events had happened when @e took its latest sample. The
 * range is exact where the period's progress and the sample's number are known.
 */
static struct range events_into_step(struct check *c, const struct event *e)
{
	const __auto_type before = &c->before[number(c->model, e)];
	__s64 period = e->samples.period, nth = e->samples.delivered - before->delivered;

	if (c->step->op != OP_FIRE || c->step->kind != e->config.kind)
		return exactly(0);
	if (!is_exact(before->progress) || !is_exact(e->samples.progress) || e->inherited ||
	    e->config.mode == MODE_FREQUENCY || is_lossy(e) || can_collide(c->model, e) ||
	    e->samples.blurred)
		return (struct range){ 1, c->step->arg };
	return exactly(nth * period - before->progress.lo % period);
}

/* A sample is taken at some point of its step, or of the hand-over before it. */
static struct range count_in_sample(struct check *c, const struct event *e, struct event *member)
{
	const __auto_type before = &c->before[number(c->model, member)];
	struct range after = current_copy(c->model, member)->own.count;
	struct range count = { before->own.count.lo, after.hi };
	struct range into = events_into_step(c, e);

	/* Records may have overwritten their shadows, and one may date from an earlier step. */
	if (machine.shadow && is_pebs(&member->config))
		return (struct range){ count.lo - machine.shadow, count.hi };

	/* Software events learn of a fault one after the other. */
	if (member->config.kind != e->config.kind || !into.hi ||
	    (member != e && !is_hardware(e->config.kind)))
		return count;
	if (member == e || after.lo - before->own.count.lo == c->step->arg)
		count.lo += into.lo;
	count.hi = min(count.hi, before->own.count.hi + into.hi);
	return count;
}

/* Values in a sample or in PERF_RECORD_READ are those of one task's copy. */
static void check_values(struct check *c, struct event *e, const struct output *r)
{
	const struct copy *copy = current_copy(c->model, e);
	const struct tally *before = &c->before[number(c->model, e)].own;
	const struct values *v = &r->values;
	int format = e->config.format, nr = 0;
	bool group = format & PERF_FORMAT_GROUP;
	struct model *m = c->model;

	if (group && (e->split || c->step->op == OP_EXEC))
		return;

	for_each_event(member, m) {
		struct range count = current_copy(m, member)->own.count;
		__s64 lost = c->before[number(m, member)].lost;

		if (group ? member->leader != e->leader : member != e)
			continue;
		if (r->type == PERF_RECORD_SAMPLE)
			count = count_in_sample(c, e, member);
		else if (!has(member, INHERIT_STAT) && may_be_swapped(m, member))
			count = (struct range){ 0, member->total.count.hi };
		expect(c, READ_RECORD, e, "members in a record", v->nr,
		       (struct range){ nr + 1, NR_MEMBERS });
		expect(c, is_pebs(&member->config) ? PEBS_COUNT : READ_RECORD, member,
		       "count in a record", v->member[nr].count, count);
		if (member == e && r->type == PERF_RECORD_SAMPLE && e->samples.has_origin)
			check_period_sum(c, e, exactly(v->member[nr].count - e->samples.origin));
		if (format & PERF_FORMAT_LOST)
			expect(c, LOST_SUM, member, "lost in a record", v->member[nr].lost,
			       (struct range){ lost, max(samples_taken(member).hi, 0) +
						     most_other_losses(m, member) });
		nr++;
	}
	expect(c, READ_RECORD, e, "members in a record", v->nr, exactly(nr));

	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		expect(c, TIME_ENABLED, e, "time_enabled in a record", v->enabled,
		       (struct range){ before->enabled.lo, copy->own.enabled.hi });
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		expect(c, TIME_RUNNING, e, "time_running in a record", v->running,
		       (struct range){ before->running.lo, copy->own.running.hi });
}

/* A sample has its own time and stream id, also if a PERF_RECORD_LOST has come before it. */
static void check_stamps(struct check *c, struct event *e, const struct output *r)
{
	struct samples *s = &e->samples;
	bool follows_one = s->delivered - c->before[number(c->model, e)].delivered > 1;

	expect(c, LOST_NEXT, e, "time of a sample", r->time,
	       (struct range){ s->time, __LONG_LONG_MAX__ });
	if (!may_be_swapped(c->model, e) && !is_clock(e->config.kind))
		expect(c, LOST_NEXT, e, "samples with the original's stream id", r->by_original,
		       exactly(!e->inherited || r->task == e->config.task));

	/* No context is swapped while one task causes events, but PEBS can hold older ones. */
	if (follows_one && c->step->op == OP_FIRE && !is_clock(e->config.kind) &&
	    e->config.mode != MODE_PEBS_LARGE && !(machine.skid && is_pebs(&e->config)))
		expect(c, LOST_NEXT, e, "stream id", r->stream, exactly(s->stream));
	s->time = r->time;
	s->stream = r->stream;
}

static void check_sample(struct check *c, struct event *e, const struct output *r)
{
	struct samples *s = &e->samples;
	__s64 old_period = c->before[number(c->model, e)].period;
	bool fixed = e->config.mode != MODE_FREQUENCY && reports_period(&e->config);
	struct range events = { c->before[number(c->model, e)].progress.lo + 1, s->progress.hi };

	s->delivered++;
	if (fixed && r->number != old_period && r->number != s->period) {
		if (s->overdue > 0)
			s->overdue--;
		else
			expect(c, SAMPLING_PERIOD, e, "period of a sample", r->number,
			       exactly(s->period));
	}

	s->covered += r->number;
	check_period_sum(c, e, events);
	if (has(e, STAMPED))
		check_stamps(c, e, r);

	if (!is_clock(e->config.kind))
		expect(c, owner_rule(e), e, "samples of a task that caused no event",
		       r->task == NONE || !(s->causers & 1 << r->task), exactly(0));

	/* A clock's sample can date from the last step, if it came after that one's records. */
	if (has(e, SAMPLE_READ) && !is_clock(e->config.kind))
		check_values(c, e, r);
}

/* THROTTLE and UNTHROTTLE alternate. */
static void check_throttle(struct check *c, struct event *e, const struct output *r)
{
	bool throttle = r->type == PERF_RECORD_THROTTLE;
	/* The model has passed the ticks of an OP_PACE already. */
	bool founded = c->step->op == OP_PACE ? e->was_throttled : may_exceed_limit(c->model, e);

	expect(c, SAMPLING_LIMIT, e, "throttles below the allowed rate", throttle && !founded,
	       exactly(0));
	if (!is_lossy(e) && !may_throttle_twice(c->model, e))
		expect(c, SAMPLING_THROTTLE, e, "throttles of a throttled group",
		       throttle && e->throttled_stream == r->number, exactly(0));
	e->throttled_stream = throttle ? r->number : 0;
}

/* Only a clock takes a new sample while SET_OUTPUT moves it to another ring. */
static bool may_be_in_ring(struct check *c, const struct output *r)
{
	const struct event *e;

	if (r->event == NONE)
		return false;
	e = &c->model->events[r->event];
	if (c->step->op != OP_SET_OUTPUT || c->step->event != r->event ||
	    c->before[r->event].ring == NONE)
		return r->ring == e->ring;
	if (r->ring == e->ring && may_drain_late(e))
		return true;
	return r->ring == c->before[r->event].ring ||
	       (r->ring == e->ring && (r->type != PERF_RECORD_SAMPLE || is_clock(e->config.kind)));
}

static void check_record(struct check *c, const struct output *r, int *reported)
{
	struct event *ring = &c->model->events[r->ring], *e;

	if (r->type == PERF_RECORD_LOST) {
		expect(c, LOST_SUM, ring, "records lost by a ring with room",
		       ring->was_paused || ring->was_full ? 0 : r->number, exactly(0));
		ring->unreported = ring->paused;
		return;
	}
	expect(c, owner_rule(ring), ring, "records of events that write elsewhere",
	       !may_be_in_ring(c, r), exactly(0));
	if (r->event == NONE || !c->model->events[r->event].open)
		return;

	e = &c->model->events[r->event];
	switch (r->type) {
	case PERF_RECORD_SAMPLE:
		check_sample(c, e, r);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		e->samples.collided += r->number;
		expect(c, PEBS_RECORD, e, "collisions with no other event",
		       can_collide(c->model, e) ? 0 : r->number, exactly(0));
		break;
	case PERF_RECORD_READ:
		expect(c, READ_RECORD, e, "unfounded PERF_RECORD_READ",
		       !(c->model->leaving & ~*reported & 1 << r->event), exactly(0));
		*reported |= 1 << r->event;
		check_values(c, e, r);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		check_throttle(c, e, r);
		break;
	}
}

/* A vague record can collide with a counter that is in its shadow, and gets its record later. */
static __s64 doubtful(const struct event *e)
{
	return machine.vague_records && machine.shadow ? e->samples.collided : 0;
}

/* The samples that the ring has dropped, if PEBS holds none back. */
static struct range samples_lost(const struct model *m, const struct event *e)
{
	const struct samples *s = &e->samples;
	struct range lost = samples_for_rings(e);

	if (!is_lossy(e))
		return exactly(0);
	add(&lost, -s->delivered - s->collided, -s->delivered - s->collided + doubtful(e));
	lost.lo = max(s->lost, can_collide(m, e) ? 0 : lost.lo);
	return lost;
}

/* A ring with room drops just the samples that are taken while it is paused. */
static void check_pause(struct check *c, struct event *e)
{
	const struct samples *s = &e->samples;
	struct range right = s->written;

	if (!e->met_pause || is_clock(e->config.kind) || may_drain_late(e))
		return;
	right.lo = max(right.lo, samples_for_rings(e).lo - s->paused.hi);
	if (e->met_full || can_collide(c->model, e))
		right.lo = 0;
	expect(c, LOST_PAUSE, e, "samples", s->delivered, right);
}

/* A loss that no PERF_RECORD_LOST has reported goes into a lost count that is read. */
static void charge_losses(struct check *c)
{
	bool reads = c->step->op == OP_READ;

	for_each_event(e, c->model)
		reads |= has(e, SAMPLE_READ) || has(e, INHERIT_STAT);
	for_each_event(e, c->model) {
		e->unreported |= e->paused;
		e->charged |= e->unreported && reads;
	}
}

void check_records(struct check *c, const struct output *records, int nr)
{
	struct model *m = c->model;
	int reported = 0;

	charge_losses(c);
	for (const struct output *r = records; r < records + nr; r++) {
		check_record(c, r, &reported);
		if (r > records && r[-1].type == PERF_RECORD_LOST && r[-1].ring == r->ring &&
		    r[-1].event == r->event)
			expect(c, LOST_NEXT, &m->events[r->ring], "time of a PERF_RECORD_LOST",
			       r[-1].time, (struct range){ 0, r->time });
	}

	for_each_event(e, m) {
		/* A child with inherit_stat reports its values. */
		if (m->leaving & 1 << number(m, e) && has(e, INHERIT_STAT) && e->ring != NONE &&
		    !is_lossy(e))
			expect(c, READ_RECORD, e, "PERF_RECORD_READ of the child",
			       reported >> number(m, e) & 1, exactly(1));
		if (e->config.mode != MODE_PEBS_LARGE && c->step->haste != HASTY_END)
			e->samples.lost = samples_lost(m, e).lo;
	}
}

/* Delivered + lost = taken. A read has emptied the PEBS buffer. */
void check_samples(struct check *c, struct event *e, bool has_lost, __s64 lost)
{
	struct samples *s = &e->samples;
	struct range taken = samples_for_rings(e);
	struct range right = samples_lost(c->model, e);

	if (is_lossy(e))
		taken.lo = 0;
	taken.hi += doubtful(e);
	expect(c, is_pebs(&e->config) ? PEBS_RECORD : SAMPLING_TOTAL, e, "samples",
	       s->delivered + s->collided, taken);
	check_pause(c, e);
	if (!has_lost)
		return;
	right.hi += most_other_losses(c->model, e);

	/* Without auto-reload a read doesn't drain, and may come before the last interrupt. */
	if (e->config.mode == MODE_PEBS_SINGLE && c->step[-1].haste == HASTY_END)
		right.lo = max(right.lo - 1, c->before[number(c->model, e)].lost);
	expect(c, LOST_SUM, e, "lost", lost, right);
	s->lost = lost;
}
