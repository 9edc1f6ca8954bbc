/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef LIBRIO_PRIVATE_H
#define LIBRIO_PRIVATE_H

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include <rio/librio.h>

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

#endif /* LIBRIO_PRIVATE_H */
