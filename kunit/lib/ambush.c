// SPDX-License-Identifier: GPL-2.0
/*
 * An interrupt right after each access to some words of the kernel, in turn.
 */
#include <linux/hw_breakpoint.h>
#include <linux/irq_work.h>

#include "ambush.h"

#define MAX_WORDS	3
#define MAX_ACCESSES	1000

struct perf_kunit_ambush {
	struct kunit *test;
	enum perf_kunit_interrupt kind;
	void (*fn)(void *arg);
	void *arg;
	struct irq_work work;
	struct perf_event *watchpoints[MAX_WORDS];
	int nr_words;
	int to_go;
	bool sprung;
};

static void interrupt(struct irq_work *work)
{
	struct perf_kunit_ambush *ambush = container_of(work, struct perf_kunit_ambush, work);

	ambush->fn(ambush->arg);
}

/* The debug exception comes with interrupts on or off, as an NMI does. */
static void note_access(struct perf_event *watchpoint, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct perf_kunit_ambush *ambush = watchpoint->overflow_handler_context;

	if (!ambush->to_go || --ambush->to_go)
		return;

	ambush->sprung = true;
	if (ambush->kind == PERF_KUNIT_NMI)
		interrupt(&ambush->work);
	else
		irq_work_queue(&ambush->work);
}

void perf_kunit_ambush_watch(struct perf_kunit_ambush *ambush, void *word)
{
	struct perf_event_attr attr = perf_kunit_attr(PERF_TYPE_BREAKPOINT, 0);
	struct perf_event *watchpoint;

	PERF_ASSERT(ambush->test, ambush->nr_words < MAX_WORDS);
	attr.sample_period = 1;
	attr.bp_type = HW_BREAKPOINT_RW;
	attr.bp_addr = (unsigned long)word;
	attr.bp_len = HW_BREAKPOINT_LEN_4;
	watchpoint = perf_event_create_kernel_counter(&attr, 0, NULL, note_access, ambush);
	if (IS_ERR(watchpoint))
		kunit_skip(ambush->test, "needs a hardware watchpoint");
	ambush->watchpoints[ambush->nr_words++] = watchpoint;
}

void perf_kunit_ambush_forget_words(struct perf_kunit_ambush *ambush)
{
	while (ambush->nr_words)
		perf_event_release_kernel(ambush->watchpoints[--ambush->nr_words]);
}

void perf_kunit_ambush_arm(struct perf_kunit_ambush *ambush, int nth)
{
	ambush->sprung = false;
	barrier();
	ambush->to_go = nth;
}

bool perf_kunit_ambush_disarm(struct perf_kunit_ambush *ambush)
{
	ambush->to_go = 0;
	if (ambush->kind == PERF_KUNIT_IRQ)
		irq_work_sync(&ambush->work);
	return ambush->sprung;
}

bool perf_kunit_ambush_goes_on(struct perf_kunit_ambush *ambush, int nth)
{
	perf_kunit_assert(ambush->test, nth != 2 || ambush->sprung, "no watched word was used");
	perf_kunit_assert(ambush->test, nth < MAX_ACCESSES, "the accesses don't end");
	return nth == 1 || ambush->sprung;
}

static void end_ambush(struct kunit *test, void *ambush)
{
	perf_kunit_ambush_disarm(ambush);
	perf_kunit_ambush_forget_words(ambush);
}

struct perf_kunit_ambush *perf_kunit_ambush_create(struct kunit *test,
						   enum perf_kunit_interrupt kind,
						   void (*fn)(void *arg), void *arg)
{
	struct perf_kunit_ambush *ambush = perf_kunit_alloc(test, sizeof(*ambush));

	/* Elsewhere it fires before the access, again and again unless someone steps over that. */
	if (!IS_ENABLED(CONFIG_X86))
		kunit_skip(test, "needs a watchpoint that fires after the access");

	ambush->test = test;
	ambush->kind = kind;
	ambush->fn = fn;
	ambush->arg = arg;
	ambush->work = IRQ_WORK_INIT_HARD(interrupt);
	perf_kunit_defer(test, end_ambush, ambush);
	return ambush;
}
