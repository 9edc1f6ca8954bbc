/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef LIBRIO_PRIVATE_H
#define LIBRIO_PRIVATE_H

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include <rio/librio.h>

#include "common/sized.h"

/* Never changes after rio_open(): all shared state, and its locking, is the kernel's. */
struct rio {
	int fd;
};

#define explain(error, ...) snprintf((error)->text, sizeof((error)->text), __VA_ARGS__)

static inline int rio_ioctl(const struct rio *rio, unsigned long request, void *arg)
{
	return ioctl(rio->fd, request, arg) < 0 ? -errno : 0;
}

static inline int rio_ioctl_on(const struct rio *rio, unsigned long request, uint64_t id)
{
	struct rio_dev_target target = { .size = sizeof(target), .id = id };

	return rio_ioctl(rio, request, &target);
}

/* Has the module fill in the @size bytes of @info. */
static inline int rio_describe(const struct rio *rio, unsigned long request, uint64_t id,
			       struct rio_session_info *info, size_t size)
{
	if (size < RIO_SESSION_INFO_SIZE_VER0)
		return -EINVAL;
	if (size > RIO_SIZED_MAX)
		return -E2BIG;
	memset(info, 0, size);
	info->size = size;
	info->id = id;
	return rio_ioctl(rio, request, info);
}

#endif /* LIBRIO_PRIVATE_H */
