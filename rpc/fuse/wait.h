/* SPDX-License-Identifier: GPL-2.0 */
/* How a task waits for the server, and the workqueue for what cannot wait in place. */
#ifndef _RIO_FUSE_WAIT_H
#define _RIO_FUSE_WAIT_H

#include <linux/jiffies.h>
#include <linux/sched.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

extern struct workqueue_struct *rio_fuse_wq;

/**
 * struct rio_wait - how a task may be made to wait for the server
 * @state: TASK_KILLABLE for applications, TASK_INTERRUPTIBLE for the daemon,
 *	TASK_IDLE for the kernel's own threads
 * @timed: whether @deadline counts
 * @deadline: in jiffies
 */
struct rio_wait {
	unsigned int state;
	bool timed;
	unsigned long deadline;
};

#define RIO_WAIT_KILLABLE	(&(const struct rio_wait){ .state = TASK_KILLABLE })

static inline struct rio_wait rio_wait_for(unsigned int state, unsigned long timeout)
{
	return (struct rio_wait){ .state = state, .timed = true, .deadline = jiffies + timeout };
}

int rio_sleep(const struct rio_wait *w, long longest);

/* Return: 0 once @cond holds, -EINTR or -ETIME. */
#define rio_wait_event(w, wq, cond) ({						\
	const struct rio_wait *__w = (w);					\
	wait_queue_head_t *__wq = (wq);						\
	DEFINE_WAIT(__entry);							\
	int __err = 0;								\
										\
	do {									\
		prepare_to_wait(__wq, &__entry, __w->state);			\
	} while (!(cond) && !(__err = rio_sleep(__w, MAX_SCHEDULE_TIMEOUT)));	\
	finish_wait(__wq, &__entry);						\
	__err;									\
})

#endif /* _RIO_FUSE_WAIT_H */
