/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Aiming a PMI at each instruction of a system call in turn.
 *
 * The gun is a disabled event that samples instructions. In each shot it is
 * enabled with a period that ends one instruction later in the call:
 *
 *	struct shots shots = plan_shots(gun, 1);
 *
 *	while (next_shot(&shots)) {
 *		begin_shot(&shots);
 *		the_call();
 *		end_shot(&shots);
 *		check_the_values();
 *	}
 *
 * The first shots only measure the call, and have no PMI.
 */
#ifndef PERF_EVENTS_LIB_SHOTS_H
#define PERF_EVENTS_LIB_SHOTS_H

#include "x86.h"

#define NR_BLANKS	4
#define BLANK_PERIOD	1000000000L

/* The instructions of a sweep. Where calls are slow, as with KASAN, it takes longer strides. */
#define SWEEP_BUDGET	60000000L

/* More than the instructions that a measurement adds. */
#define MARGIN		64

/* More than a PMI's handler takes, without KASAN. */
#define HANDLER_INSNS	4000

struct shots {
	int gun;
	struct ring ring;	/* the gun's */
	int member;		/* its place in a group read, if it has one and doesn't lead */
	bool stops;		/* the PMI disables the gun, from an ordinary interrupt */
	bool aimed;		/* this shot has a PMI */
	long period;		/* of this shot */
	long fired;		/* shots that were aimed */

	/* private: */
	int blanks;
	long lead;		/* instructions from the gun's start to begin_shot()'s return */
	long length;		/* and from there to end_shot() */
	long gap;		/* idle ones before the call, so that a shot has one PMI */
	long stride;
	long target;		/* the overflow's place in the call */
	u64 counter;		/* the raw value before the call */
	u64 start;		/* a time soon after the gun's start */
	u64 took, usual;	/* ns from there to the end of this shot, and of the last */
	bool repeated;
};

static inline void burn(long insns)
{
#ifdef __x86_64__
	long rounds = insns / 8 + 1;

	asm volatile("1: nop; nop; nop; nop; nop; nop; dec %0; jnz 1b" : "+r" (rounds) : : "cc");
#endif
}

static inline void shots_setup(void)
{
	require_exact_events();
	pin_to_cpu(0);
	set_max_sample_rate(10000000);
	run_realtime();
}

static inline struct perf_event_attr gun_attr(void)
{
	struct perf_event_attr attr = hw_attr(PERF_COUNT_HW_INSTRUCTIONS);

	attr.disabled = 1;
	attr.sample_period = BLANK_PERIOD;
	attr.read_format = 0;
	return attr;
}

/* This maps the gun's ring, with @pages of data. */
static inline struct shots plan_shots(int gun, int pages)
{
	return (struct shots) {
		.gun	= gun,
		.ring	= map_ring(gun, pages),
		.lead	= BLANK_PERIOD,
		.length	= BLANK_PERIOD,
	};
}

static inline long fewer(long a, long b)
{
	return a < b ? a : b;
}

static inline void take_aim(struct shots *s)
{
	long skid = pmi_skid(), places = s->length + fewer(skid, s->length);

	s->gap = 2 * (s->length + skid) + s->lead + HANDLER_INSNS;
	s->stride = 1 + places * (2 * s->gap) / SWEEP_BUDGET;
	s->target = -skid - MARGIN;
	s->aimed = true;
}

/* With skid, first the PMIs arrive in the call, and then the overflows happen in it. */
static inline void move_aim(struct shots *s)
{
	/* A tick moves the call away from the PMI, so a slow shot gets a second try. */
	s->repeated = !s->repeated && s->took > s->usual + USEC;
	s->usual = s->took;
	if (s->repeated)
		return;

	s->target += s->stride;
	if (s->target < -MARGIN && s->target > s->length - pmi_skid())
		s->target = -MARGIN;
}

static inline bool next_shot(struct shots *s)
{
	if (s->aimed)
		move_aim(s);
	else if (s->blanks++ == NR_BLANKS)
		take_aim(s);

	s->period = s->aimed ? s->lead + s->gap + s->target : BLANK_PERIOD;
	if (s->aimed && s->target > s->length)
		return false;
	s->fired += s->aimed;
	return true;
}

/* Unlike the count, this goes on across a reset. */
static inline u64 raw_counter(const struct shots *s)
{
	if (!s->ring.page->cap_user_rdpmc || !s->ring.page->index)
		skip_test("the kernel doesn't offer RDPMC for the event");
	return rdpmc(s->ring.page->index - 1);
}

static inline u64 gun_count(const struct shots *s)
{
	return s->member ? read_event(s->gun).member[s->member].count : read_count(s->gun);
}

static inline void begin_shot(struct shots *s)
{
	u64 before = s->aimed ? 0 : gun_count(s);

	set_period(s->gun, s->period);
	if (s->stops && s->aimed)
		event_ioctl(s->gun, PERF_EVENT_IOC_REFRESH, 1);
	else
		enable_event(s->gun);
	s->start = now();

	if (s->aimed) {
		burn(s->gap);
	} else {
		s->lead = fewer(s->lead, rdpmc_count(&s->ring) - before);
		s->counter = raw_counter(s);
	}
}

/* On return, the PMI has come. The gun is still on, unless it stops itself. */
static inline void await_shot(struct shots *s)
{
	if (s->aimed) {
		burn(s->length + pmi_skid() + 2 * MARGIN);
		s->took = now() - s->start;
	} else {
		s->length = fewer(s->length, (u32)(raw_counter(s) - s->counter));
	}
}

static inline void end_shot(struct shots *s)
{
	await_shot(s);
	disable_event(s->gun);
}

#endif /* PERF_EVENTS_LIB_SHOTS_H */
