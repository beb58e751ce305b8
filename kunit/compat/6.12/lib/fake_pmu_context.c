// SPDX-License-Identifier: GPL-2.0
/*
 * How the fake PMU is tied to the core's contexts.
 */
#include <linux/hrtimer.h>
#include <linux/percpu.h>
#include <linux/smp.h>

#include "core_hooks.h"
#include "fake_pmu.h"

/*
 * Later releases of 6.12 allocate each CPU's context apart, and keep the disable
 * count in it. Earlier ones have a per-CPU variable for each of the two.
 */
#define CONTEXTS_APART	(sizeof(*((struct pmu *)NULL)->cpu_pmu_context) == sizeof(void *))

static struct perf_cpu_pmu_context *context_on(struct fake_pmu *fake, int cpu)
{
	void *slot = per_cpu_ptr(fake->pmu.cpu_pmu_context, cpu);

	return CONTEXTS_APART ? *(void **)slot : slot;
}

void fake_pmu_rotate(struct fake_pmu *fake)
{
	perf_core_rotate(context_on(fake, raw_smp_processor_id()));
}

void fake_pmu_cancel_rotation(struct fake_pmu *fake)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(&context_on(fake, cpu)->hrtimer);
}

int fake_pmu_disable_count(struct fake_pmu *fake, int cpu)
{
	long member = (long)__builtin_choose_expr(CONTEXTS_APART, context_on(fake, cpu),
						  &fake->pmu)->pmu_disable_count;

	return CONTEXTS_APART ? member : *per_cpu_ptr((int __percpu *)member, cpu);
}

static bool is_cpu_1(struct pmu *pmu, int cpu)
{
	return cpu == 1;
}

void fake_pmu_avoid_cpu_1(struct fake_pmu *fake)
{
	fake->pmu.filter = is_cpu_1;
}

void fake_pmu_share_among_cpus(struct fake_pmu *fake)
{
	fake->pmu.scope = PERF_PMU_SCOPE_SYS_WIDE;
}

/* A task has one context, and so one clock, for all PMUs. */
struct perf_event *fake_pmu_open_stopwatch(struct kunit *test, struct fake_pmu *fake, pid_t pid)
{
	struct perf_event_attr attr = perf_kunit_sw_attr(PERF_COUNT_SW_DUMMY);

	return perf_kunit_open(test, &attr, pid, -1, NULL);
}
