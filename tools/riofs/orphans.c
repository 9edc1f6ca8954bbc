// SPDX-License-Identifier: GPL-2.0
/*
 * It is each new call that waits here, and not the takeover. So FUSE's requests come again at
 * once, and their callers can be killed even if the server is away.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "caller.h"
#include "clock.h"
#include "orphans.h"
#include "session.h"
#include "store.h"

#define POLL_MAX_MS	100

/* Guards the array. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rio_call_info *orphans;
static _Atomic int count;

/* With passthrough, the module itself keeps the changes to a file's data in order. */
static bool may_change_something(const struct rio_call_info *call)
{
	const struct rio_fs_form *form = rio_fs_form_of(call->procedure);

	if (form->effect != RIO_FS_CHANGES_NONE)
		return form->family != RIO_FS_FAMILY_OPEN || !store->passthrough;
	return call->procedure == RIO_FS_OPEN || call->procedure == RIO_FS_FEATURES ||
	       form->family == RIO_FS_FAMILY_GRANT || form->family == RIO_FS_FAMILY_SESSION;
}

/* Returns the length of an array that the caller frees, or a negative errno. */
static int list_unsettled(struct rio_call_info **calls)
{
	int all = rio_admin_calls(session.rio, session.id, calls), n = 0;

	for (int i = 0; i < all; i++)
		if ((*calls)[i].flags & RIO_CALL_INFO_ABANDONED && may_change_something(*calls + i))
			(*calls)[n++] = (*calls)[i];
	return all < 0 ? all : n;
}

int orphans_cancel(void)
{
	int ret = rio_disown(session.rio) ?: list_unsettled(&orphans);

	count = MAX(ret, 0);
	return MIN(ret, 0);
}

static bool is_among(const struct rio_call_info *orphan, const struct rio_call_info *calls, int n)
{
	for (int i = 0; i < n; i++)
		if (calls[i].xid == orphan->xid && calls[i].procedure == orphan->procedure)
			return true;
	return false;
}

static bool any_is_left(void)
{
	struct rio_call_info *calls = NULL;
	int n;

	pthread_mutex_lock(&lock);
	n = list_unsettled(&calls);
	while (n >= 0 && count && !is_among(&orphans[count - 1], calls, n))
		count--;
	pthread_mutex_unlock(&lock);
	free(calls);
	return count && !session.ended;
}

int orphans_wait(void)
{
	for (unsigned int ms = 1; count && any_is_left(); ms = MIN(2 * ms, POLL_MAX_MS)) {
		uint64_t away_ns = session.away_ns, soft_ns = store->settings.soft_timeout_ms * NS_PER_MS;

		if (away_ns && soft_ns && now_ns() - away_ns >= soft_ns)
			return -ETIMEDOUT;
		if (caller_sleep(ms))
			return -EINTR;
	}
	return 0;
}
