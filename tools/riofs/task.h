/* SPDX-License-Identifier: GPL-2.0 */
/* Work that may wait, and that no request's thread stays for. One task holds up no other. */
#ifndef RIOFS_TASK_H
#define RIOFS_TASK_H

#include <stdbool.h>
#include <sys/queue.h>

#include "common/container.h"

/* Zero it to start. */
struct task {
	TAILQ_ENTRY(task) entry;
	void (*run)(struct task *task);
	bool queued;
};

/* Never runs it in the caller's thread. */
void task_submit(struct task *task, void (*run)(struct task *task));
/* Returns false if it is not queued, or has started. */
bool task_cancel(struct task *task);

#endif
