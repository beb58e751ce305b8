/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The newest kernel's interfaces that the tests use, on top of those of Linux
 * 6.18. The Makefile includes this ahead of each file.
 */
#ifndef _PERF_TESTS_COMPAT_6_18_H
#define _PERF_TESTS_COMPAT_6_18_H

#include <linux/fs.h>
#include <linux/namei.h>

static inline struct dentry *perf_compat_start_creating(struct dentry *parent, struct qstr *name)
{
	struct dentry *dentry;

	inode_lock_nested(d_inode(parent), I_MUTEX_PARENT);
	dentry = lookup_noperm(name, parent);
	if (IS_ERR(dentry))
		inode_unlock(d_inode(parent));
	return dentry;
}

static inline void perf_compat_end_creating(struct dentry *dentry)
{
	if (IS_ERR(dentry))
		return;
	inode_unlock(d_inode(dentry->d_parent));
	dput(dentry);
}

/* After an error, vfs_mkdir() has put the dentry, but leaves its parent locked. */
static inline struct dentry *perf_compat_mkdir(struct mnt_idmap *idmap, struct inode *dir,
					       struct dentry *dentry, umode_t mode, void *delegated)
{
	dentry = vfs_mkdir(idmap, dir, dentry, mode);
	if (IS_ERR(dentry))
		inode_unlock(dir);
	return dentry;
}

static inline int perf_compat_rmdir(struct mnt_idmap *idmap, struct inode *dir,
				    struct dentry *dentry, void *delegated)
{
	return vfs_rmdir(idmap, dir, dentry);
}

#define start_creating_noperm	perf_compat_start_creating
#define end_creating		perf_compat_end_creating
#define vfs_mkdir		perf_compat_mkdir
#define vfs_rmdir		perf_compat_rmdir

#endif /* _PERF_TESTS_COMPAT_6_18_H */
