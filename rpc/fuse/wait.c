// SPDX-License-Identifier: GPL-2.0
/*
 * Waiting for the server.
 *
 * The server may be away for any length of time, so each wait is told by a
 * struct rio_wait which signals end it and whether it has a deadline.
 */
#include <linux/sched/signal.h>

#include "wait.h"

struct workqueue_struct *rio_fuse_wq;

/* Sleeps once, in the state that the caller has set, for at most @longest. */
int rio_sleep(const struct rio_wait *w, long longest)
{
	if (signal_pending_state(w->state, current))
		return -EINTR;
	if (w->timed) {
		longest = min(longest, (long)(w->deadline - jiffies));
		if (longest <= 0)
			return -ETIME;
	}
	schedule_timeout(longest);
	return 0;
}
