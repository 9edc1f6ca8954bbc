// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The module's counters, and everybody's sessions and calls. */
#include <stdlib.h>

#include "private.h"

/* The list may grow between the two ioctls; what does not fit is left out. */
static int fetch(struct rio *rio, unsigned long request, uint64_t id, size_t entry_size,
		 void **entries)
{
	struct rio_dev_list list = { .size = sizeof(list), .id = id, .entry_size = entry_size };
	int err = rio_ioctl(rio, request, &list);
	uint32_t room = list.count + 64;

	*entries = NULL;
	if (err)
		return err;
	*entries = calloc(room, entry_size);
	if (!*entries)
		return -ENOMEM;
	list.entries = (uintptr_t)*entries;
	list.count = room;
	err = rio_ioctl(rio, request, &list);
	if (err) {
		free(*entries);
		*entries = NULL;
		return err;
	}
	return (int)(list.count < room ? list.count : room);
}

int rio_counters(struct rio *rio, struct rio_counter **counters)
{
	void *entries;
	int ret = fetch(rio, RIO_DEV_COUNTERS, 0, RIO_COUNTER_SIZE_VER0, &entries);

	*counters = entries;
	return ret;
}

int rio_admin_calls(struct rio *rio, uint64_t id, struct rio_call_info **calls)
{
	void *entries;
	int ret = fetch(rio, RIO_DEV_ADMIN_CALLS, id, RIO_CALL_INFO_SIZE_VER0, &entries);

	*calls = entries;
	return ret;
}

int rio_admin_next(struct rio *rio, uint64_t id, struct rio_session_info *info)
{
	return rio_describe(rio, RIO_DEV_ADMIN_NEXT, id, info, RIO_SESSION_INFO_SIZE_VER0);
}

int rio_admin_next_sized(struct rio *rio, uint64_t id, struct rio_session_info *info, size_t size)
{
	return rio_describe(rio, RIO_DEV_ADMIN_NEXT, id, info, size);
}

int rio_admin_abort(struct rio *rio, uint64_t id)
{
	return rio_ioctl_on(rio, RIO_DEV_ADMIN_ABORT, id);
}
