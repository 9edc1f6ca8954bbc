// SPDX-License-Identifier: GPL-2.0
/*
 * No answer would do for such a call: any error makes a client discard what it has not written,
 * and release 0.1.0 takes RIO_FS_EGRACE for one. So the call waits, as it would for a hung disk.
 * It takes a slot and buffers of its own session, and no thread.
 */
#include "access.h"
#include "held.h"
#include "log.h"

TAILQ_HEAD(ops, op);

/* It is held while a call is resumed, so that the call's own loop cannot cancel it half-way. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct ops held = TAILQ_HEAD_INITIALIZER(held);

bool held_add(struct op *op, unsigned int generation)
{
	bool holds;

	pthread_mutex_lock(&lock);
	holds = generation == access_generation();
	if (holds) {
		op->held = true;
		TAILQ_INSERT_TAIL(&held, op, held_entry);
		if (!op->client->dismissed && op->client->told_held != generation)
			say_limited("%s waits for an export that was left out", op->client->name);
		op->client->told_held = generation;
	}
	pthread_mutex_unlock(&lock);
	return holds;
}

bool held_cancel(struct op *op)
{
	bool was_held;

	pthread_mutex_lock(&lock);
	was_held = op->held;
	if (was_held)
		TAILQ_REMOVE(&held, op, held_entry);
	op->held = false;
	pthread_mutex_unlock(&lock);
	if (was_held)
		op_reply(op, EINTR, 0);
	return was_held;
}

void held_resume(void (*start)(struct op *op))
{
	struct ops mine = TAILQ_HEAD_INITIALIZER(mine);
	struct op *op, *next;

	pthread_mutex_lock(&lock);
	TAILQ_CONCAT(&mine, &held, held_entry);
	for (op = TAILQ_FIRST(&mine); op; op = next) {
		next = TAILQ_NEXT(op, held_entry);
		op->held = false;
		home_loop = op->call->loop;
		start(op);
	}
	home_loop = 0;
	pthread_mutex_unlock(&lock);
}
