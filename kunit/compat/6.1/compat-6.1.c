// SPDX-License-Identifier: GPL-2.0
/*
 * What Linux 6.1 does in another way than 6.12, and the further cases that it skips.
 */
#include <linux/delay.h>
#include <linux/sched/task.h>

#include "lib/skip.h"

/* The running case's task. Its context points to the PMU whose events it has had. */
static struct task_struct *pmu_user;

/*
 * Only one PMU may register for perf_hw_context. So get CPU contexts as an
 * uncore PMU does, and then use the slot in tasks that have no other hardware
 * events.
 */
int perf_compat_register(struct pmu *pmu, const char *name, int type)
{
	int slot = pmu->task_ctx_nr;
	int err;

	pmu->task_ctx_nr = perf_invalid_context;
	err = (perf_pmu_register)(pmu, name, type);
	pmu->task_ctx_nr = slot;
	if (!err)
		pmu_user = get_task_struct(current);
	return err;
}

static int drop_contexts(struct task_struct *task)
{
	if (task == current) {
		perf_event_exit_task(task);
		return 0;
	}

	for (int tries = 0; READ_ONCE(task->__state) != TASK_DEAD; tries++) {
		if (tries == 500000)
			return -ETIMEDOUT;
		usleep_range(10, 20);
	}
	return 0;
}

int perf_compat_unregister(struct pmu *pmu)
{
	int err = drop_contexts(pmu_user);

	put_task_struct(pmu_user);
	if (err)
		return err;
	rcu_barrier();

	pmu->task_ctx_nr = perf_invalid_context;
	(perf_pmu_unregister)(pmu);
	return 0;
}

static int __init skip_cases_of_6_1(void)
{
	perf_kunit_skip_cases("perf_throttle.tick_leaves_an_unthrottled_pmu_alone",
			      "a context for each PMU");
	perf_kunit_skip_cases("perf_state_error.cgroup_switch_keeps_a_hybrid_pmu_off",
			      "a context for each PMU");
	perf_kunit_skip_cases("perf_kernel_api.read_stays_on_a_cpu_of_the_same_scope",
			      "the scope of a PMU");
	perf_kunit_skip_cases("perf_aux_area.overflow_of_a_sibling_pauses_the_trace", "aux_pause");
	perf_kunit_skip_cases("perf_aux_area.sibling_reads_eof_without_its_tracer", "aux_resume");
	return 0;
}
late_initcall(skip_cases_of_6_1);
