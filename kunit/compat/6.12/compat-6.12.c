// SPDX-License-Identifier: GPL-2.0
/*
 * What Linux 6.12 and older do in another way, and the cases that they skip.
 */
#include <linux/hrtimer.h>

#include <asm/irq_regs.h>

#include "lib/skip.h"

struct dentry *perf_compat_start_creating(struct dentry *parent, const struct qstr *name)
{
	struct dentry *dentry;

	inode_lock_nested(d_inode(parent), I_MUTEX_PARENT);
	dentry = lookup_one_len(name->name, parent, name->len);
	if (IS_ERR(dentry))
		inode_unlock(d_inode(parent));
	return dentry;
}

void perf_compat_end_creating(struct dentry *dentry)
{
	if (IS_ERR(dentry))
		return;
	inode_unlock(d_inode(dentry->d_parent));
	dput(dentry);
}

struct dentry *perf_compat_mkdir(void *idmap, struct inode *dir, struct dentry *dentry,
				 umode_t mode, void *delegated)
{
	int err = (vfs_mkdir)(idmap, dir, dentry, mode);

	if (!err)
		return dentry;
	perf_compat_end_creating(dentry);
	return ERR_PTR(err);
}

int perf_compat_rmdir(void *idmap, struct inode *dir, struct dentry *dentry, void *delegated)
{
	return (vfs_rmdir)(idmap, dir, dentry);
}

/* Report an overflow, and stop a throttled event: here the core leaves that to its caller. */
int perf_compat_overflow(struct perf_event *event, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	struct hrtimer *timer = &event->hw.hrtimer;

	if (event->attr.type == PERF_TYPE_SOFTWARE) {
		regs = set_irq_regs(regs);
		hrtimer_cancel(timer);
		if (timer->function(timer) == HRTIMER_RESTART)
			hrtimer_start_expires(timer, HRTIMER_MODE_ABS_PINNED_HARD);
		set_irq_regs(regs);
	} else if ((perf_event_overflow)(event, data, regs)) {
		event->pmu->stop(event, 0);
	}
	return 0;
}

static const char * const group_throttle_cases[] __initconst = {
	"perf_throttle.clock_keeps_its_count",
	"perf_throttle.clock_keeps_its_period",
	"perf_throttle.later_overflow_keeps_the_throttle",
	"perf_throttle.throttle_inside_the_tick_stops_a_sibling",
	"perf_throttle.software_member_stops_the_hardware",
	"perf_throttle.every_member_starts_once_in_frequency_mode",
	"perf_sampling_x86.unhandled_overflow_is_rearmed",
	"perf_sampling_x86.throttle_turns_pebs_off",
	"perf_limit.sibling_reports_*",
};

static int __init skip_cases_of_6_12(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(group_throttle_cases); i++)
		perf_kunit_skip_cases(group_throttle_cases[i], "the throttle of a whole group");
	perf_kunit_skip_cases("perf_driver.removal_of_the_pmu_keeps_the_counts",
			      "the removal of a PMU that is in use");
	perf_kunit_skip_cases("perf_pebs_odd.record_of_another_layout_is_stepped_over",
			      "the check of a PEBS record's size");
	return 0;
}
late_initcall(skip_cases_of_6_12);
