/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tests use of the kernel that differs between releases. A backport
 * of the tests changes this file alone.
 */
#ifndef _PERF_TESTS_RELEASE_H
#define _PERF_TESTS_RELEASE_H

#include <linux/mount.h>
#include <linux/namei.h>
#include <linux/perf_event.h>

#include <asm/irq_regs.h>

#define PERF_HAS_GROUP_THROTTLE		0
#define PERF_HAS_PMU_CONTEXTS		1
#define PERF_HAS_PMU_REMOVAL		0
#define PERF_HAS_PMU_SCOPE		1
#define PERF_HAS_AUX_PAUSE		1
#define PERF_HAS_PEBS_SIZE_CHECK	0

/* The PMU's state on a CPU, with its multiplexing timer. */
#define perf_release_cpu_state(p, cpu)		(*per_cpu_ptr((p)->cpu_pmu_context, cpu))
#define perf_release_disable_count(p, cpu)	(perf_release_cpu_state(p, cpu)->pmu_disable_count)
#define perf_release_swap_blockers(ctx)		(&(ctx)->nr_no_switch_fast)
#define perf_release_disable_work(event)	(&(event)->pending_disable_irq)
#define perf_release_sw_context(task)		((task)->perf_event_ctxp)

static inline bool perf_release_is_cpu_1(struct pmu *pmu, int cpu)
{
	return cpu == 1;
}

static inline void perf_release_avoid_cpu_1(struct pmu *pmu)
{
	pmu->filter = perf_release_is_cpu_1;
}

/* Report an overflow, and do what that leaves to the interrupt handler. */
static inline void perf_release_overflow(struct perf_event *event, struct perf_sample_data *data,
					 struct pt_regs *regs)
{
	struct hrtimer *timer = &event->hw.hrtimer;

	if (is_software_event(event)) {
		regs = set_irq_regs(regs);
		hrtimer_cancel(timer);
		if (timer->function(timer) == HRTIMER_RESTART)
			hrtimer_start_expires(timer, HRTIMER_MODE_ABS_PINNED_HARD);
		set_irq_regs(regs);
	} else if (perf_event_overflow(event, data, regs)) {
		event->pmu->stop(event, 0);
	}
}

static inline int perf_release_register(struct pmu *pmu, const char *name)
{
	return perf_pmu_register(pmu, name, -1);
}

/* @user is the task that has had events of the PMU. */
static inline int perf_release_unregister(struct pmu *pmu, struct task_struct *user)
{
	perf_pmu_unregister(pmu);
	return 0;
}

static inline int perf_release_mkdir(struct dentry *parent, const char *name)
{
	struct dentry *dentry;
	int err;

	inode_lock_nested(d_inode(parent), I_MUTEX_PARENT);
	dentry = lookup_one_len(name, parent, strlen(name));
	err = PTR_ERR_OR_ZERO(dentry);
	if (!err) {
		err = vfs_mkdir(&nop_mnt_idmap, d_inode(parent), dentry, 0755);
		dput(dentry);
	}
	inode_unlock(d_inode(parent));
	return err;
}

#define perf_release_rmdir(dir, dentry)	vfs_rmdir(&nop_mnt_idmap, dir, dentry)

#endif /* _PERF_TESTS_RELEASE_H */
