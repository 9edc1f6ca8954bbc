/* SPDX-License-Identifier: GPL-2.0 */
/* Calls that wait for an export which has been left out. */
#ifndef RIOFSD_HELD_H
#define RIOFSD_HELD_H

#include "op.h"

/* Returns false if the policy is no longer that of @generation, so @op must be judged again. */
bool held_add(struct op *op, unsigned int generation);
/* On the call's loop. Returns whether it was held, and so has been answered. */
bool held_cancel(struct op *op);
/* On the first loop, after a reload. Passes each call to @start, which may hold it again. */
void held_resume(void (*start)(struct op *op));

#endif
