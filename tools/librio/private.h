/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef LIBRIO_PRIVATE_H
#define LIBRIO_PRIVATE_H

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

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

/*
 * Resolves the server and the gateways of @config into @all, which has room for
 * RIO_DEV_GATEWAYS_MAX, in a random order. Returns their number, or a negative errno.
 */
int rio_gateways_resolve(const struct rio_config *config, uint16_t port, sa_family_t source,
			 struct rio_dev_gateway *all, struct rio_error *error);
/* For a @list of one server's addresses, with one of @separators between them. */
int rio_server_resolve(const char *list, const char *separators, uint16_t port,
		       struct rio_dev_gateway *server, struct rio_error *error);
/* Returns the number of addresses that it has stored for @host, or a negative errno. */
int rio_host_resolve(const char *host, uint16_t port, struct rio_dev_addr *addrs, size_t max,
		     struct rio_error *error);

#endif /* LIBRIO_PRIVATE_H */
