// SPDX-License-Identifier: GPL-2.0
/*
 * A task polls only while it has its CPU to itself, and another CPU can do the work that it
 * waits for. Each CPU learns by <rio/proto/poll.h> whether that pays.
 */
#include <linux/moduleparam.h>
#include <linux/sched.h>
#include <linux/sched/stat.h>
#include <linux/timekeeping.h>

#include <rio/proto/poll.h>

#include "rio/stats.h"
#include "poll.h"

static unsigned int poll_us = RIO_POLL_DEFAULT_US;
static DEFINE_PER_CPU(struct rio_poller, rio_pollers);

static int rio_poll_set(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, RIO_POLL_MAX_US);
}

static const struct kernel_param_ops rio_poll_ops = { .set = rio_poll_set, .get = param_get_uint };
module_param_cb(poll_us, &rio_poll_ops, &poll_us, 0644);
MODULE_PARM_DESC(poll_us, "Poll for a reply for up to so many microseconds, 0 to 10000 (default 50)");

/* Return: until when to poll, or 0. */
u64 rio_poll_start(void)
{
	u64 us = READ_ONCE(poll_us);
	bool polls;

	if (!us || num_online_cpus() == 1 || !single_task_running())
		return 0;
	polls = rio_poll_begins(get_cpu_ptr(&rio_pollers));
	put_cpu_ptr(&rio_pollers);
	return polls ? ktime_get_ns() + us * NSEC_PER_USEC : 0;
}

bool rio_poll_goes_on(u64 until, bool found)
{
	struct rio_poller *poller;

	if (!found && !need_resched() && single_task_running() && ktime_get_ns() < until)
		return true;
	poller = get_cpu_ptr(&rio_pollers);
	if (found) {
		rio_poll_hit(poller);
		rio_stat_inc(poll_hits);
	} else {
		rio_poll_missed(poller);
		rio_stat_inc(poll_misses);
	}
	put_cpu_ptr(&rio_pollers);
	return false;
}
