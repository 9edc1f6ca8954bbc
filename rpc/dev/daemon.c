// SPDX-License-Identifier: GPL-2.0
/* What a file system's daemon needs of the module on either data path. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "rio/stats.h"
#include "private.h"

#define CREATE_TRACE_POINTS
#include <rio/trace_lease.h>

static const struct cred *rio_daemon_get_cred(pid_t nr)
{
	const struct cred *cred = NULL;
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	if (task)
		cred = get_task_cred(task);
	rcu_read_unlock();
	return cred;
}

/* /proc/PID/status has the same list, but reading that costs as much as a call. */
int rio_daemon_groups(struct rio_dev_groups __user *uarg)
{
	const struct group_info *info;
	struct rio_dev_groups arg;
	const struct cred *cred;
	u32 __user *to;
	int i, ret;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	ret = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_DEV_GROUPS_SIZE_VER0, 0);
	if (ret)
		return ret;
	cred = rio_daemon_get_cred(arg.pid);
	if (!cred)
		return -ESRCH;

	info = cred->group_info;
	to = u64_to_user_ptr(arg.groups);
	for (i = 0; !ret && info->ngroups <= arg.room && i < info->ngroups; i++)
		ret = put_user(from_kgid_munged(current_user_ns(), info->gid[i]), to + i);
	ret = ret ?: info->ngroups;
	put_cred(cred);
	return ret;
}

int rio_daemon_lease(struct rio_dev_lease __user *uarg)
{
	struct rio_dev_lease arg;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_DEV_LEASE_SIZE_VER0, 0);
	if (err)
		return err;

	switch (arg.event) {
	case RIO_DEV_LEASE_RENEWED:
		rio_stat_inc(lease_renewals);
		break;
	case RIO_DEV_LEASE_RECALLED:
		rio_stat_inc(lease_recalls);
		break;
	case RIO_DEV_LEASE_DROPPED_ALL:
		rio_stat_inc(lease_resets);
		break;
	default:
		return -EINVAL;
	}
	trace_rio_lease(arg.event, arg.ino, arg.leases);
	return 0;
}
