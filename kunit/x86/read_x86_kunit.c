// SPDX-License-Identifier: GPL-2.0
/*
 * A PMI inside the x86 driver's update of a count takes its sample, and leaves
 * the count right. Any other NMI can read the count there.
 */
#include "lib/ambush.h"

#define PERIOD		(100000 + 20L * perf_kunit_skid)

static void burn(long insns)
{
	long rounds = insns / 2;

	asm volatile("1: dec %0; jnz 1b" : "+r" (rounds) : : "cc");
}

/* The real PMI comes inside the debug exception. */
static void end_the_period(void *unused)
{
	burn(PERIOD / 4 + 2 * perf_kunit_skid);
}

/* A sampling event, and a sibling that counts the same. */
struct pair {
	struct perf_event *event, *twin;
	struct perf_kunit_ambush *ambush;
	u64 period;
	u64 seen;		/* by the last NMI */
};

static struct pair *open_pair(struct kunit *test, u64 period, void (*nmi)(void *pair))
{
	struct perf_event_attr attr = perf_kunit_attr(PERF_TYPE_HARDWARE,
						      PERF_COUNT_HW_INSTRUCTIONS);
	struct pair *p = kunit_kzalloc(test, sizeof(*p), GFP_KERNEL);

	PERF_ASSERT(test, p);
	perf_kunit_set_samples_per_tick(test, INT_MAX);
	sched_set_fifo_low(current);
	attr.disabled = 1;
	attr.sample_period = period;
	p->period = period;
	p->event = perf_kunit_try_open(test, &attr, 0, -1, NULL);
	if (IS_ERR(p->event))
		kunit_skip(test, "needs a hardware PMU");
	perf_kunit_map(test, p->event, 1);
	attr.disabled = 0;
	attr.sample_period = 0;
	p->twin = perf_kunit_open_self(test, &attr, p->event);

	p->ambush = perf_kunit_ambush_create(test, PERF_KUNIT_NMI, nmi, p);
	perf_kunit_ambush_watch(p->ambush, &p->event->hw.prev_count);
	perf_kunit_ambush_watch(p->ambush, &p->event->hw.period_left);
	perf_kunit_ambush_watch(p->ambush, &p->event->count);
	return p;
}

/* Read late in PERIOD, with the NMI at the @nth access. Returns whether the count is wrong. */
static bool miscounts(struct kunit *test, struct pair *p, int nth)
{
	s64 count;

	perf_kunit_set_period(test, p->event, p->period);
	perf_kunit_ioctl(test, p->event, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP);
	perf_kunit_enable(test, p->event);
	burn(PERIOD * 3 / 4);
	perf_kunit_ambush_arm(p->ambush, nth);
	perf_kunit_read(test, p->event);
	perf_kunit_ambush_disarm(p->ambush);
	perf_kunit_disable(test, p->event);

	count = perf_kunit_count(test, p->event);
	return abs(count - (s64)perf_kunit_count(test, p->twin)) > PERIOD / 2;
}

static void pmi_in_a_read_takes_its_sample(struct kunit *test)
{
	struct pair *p = open_pair(test, PERIOD, end_the_period);
	int missing = 0, wrong = 0;

	for (int nth = 1; perf_kunit_ambush_goes_on(p->ambush, nth); nth++) {
		wrong += miscounts(test, p, nth);
		if (!perf_kunit_drain(test, p->event).samples)
			missing += perf_kunit_count(test, p->twin) > PERIOD + 2 * perf_kunit_skid;
	}

	PERF_EXPECT_VALUE(test, "periods without a sample", missing, 0);
	PERF_EXPECT_VALUE(test, "counts that gained or lost a period or more", wrong, 0);
}

/* As a BPF program does. */
static void read_the_count(void *pair)
{
	struct pair *p = pair;

	perf_event_read_local(p->event, &p->seen, NULL, NULL);
}

/* The period doesn't end, because a PMI can interrupt a debug exception, but no real NMI. */
static void nmi_in_a_read_sees_the_count(struct kunit *test)
{
	struct pair *p = open_pair(test, 1000 * PERIOD, read_the_count);
	int behind = 0, wrong = 0;

	for (int nth = 1; perf_kunit_ambush_goes_on(p->ambush, nth); nth++) {
		p->seen = U64_MAX;
		wrong += miscounts(test, p, nth);
		behind += p->seen < PERIOD * 3 / 4;
		perf_kunit_drain(test, p->event);
	}

	PERF_EXPECT_VALUE(test, "NMIs that saw an old count", behind, 0);
	PERF_EXPECT_VALUE(test, "counts that gained or lost what it saw", wrong, 0);
}

static struct kunit_case read_x86_cases[] = {
	KUNIT_CASE(pmi_in_a_read_takes_its_sample),
	KUNIT_CASE(nmi_in_a_read_sees_the_count),
	{}
};

static struct kunit_suite read_x86_suite = {
	.name = "perf_read_x86",
	.init = perf_kunit_init,
	.exit = perf_kunit_exit,
	.test_cases = read_x86_cases,
};

kunit_test_suite(read_x86_suite);
