// SPDX-License-Identifier: GPL-2.0
#include "blocked_lock.h"
#include "lock_mutex.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void locks_enter(void)
{
	pthread_mutex_lock(&mutex);
}

void locks_leave(void)
{
	struct parked_calls answers = TAILQ_HEAD_INITIALIZER(answers);
	struct parked_call *call, *next;

	parked_calls_collect(&answers);
	pthread_mutex_unlock(&mutex);
	for (call = TAILQ_FIRST(&answers); call; call = next) {
		next = TAILQ_NEXT(call, entry);
		op_finish(container_of(call, struct op, parked), call->result);
	}
}
