// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The descriptor, and the buffers that are registered with it. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "private.h"

static void explain_open(struct rio_error *error, int err)
{
	const char *advice = strerror(-err);

	if (err == -EACCES || err == -EPERM)
		advice = "permission denied; run as root, or give your group access to it";
	else if (err == -ENOENT && !access("/sys/module/rio", F_OK))
		advice = "the rio module is loaded, but its device is not in this /dev";
	else if (err == -ENOENT || err == -ENODEV || err == -ENXIO)
		advice = "the rio module is not loaded; run 'modprobe rio'";
	explain(error, "cannot open %s: %s", RIO_DEV_PATH, advice);
}

int rio_open(struct rio **rio, unsigned int depth, struct rio_error *error)
{
	struct rio_dev_setup setup = { .size = sizeof(setup), .depth = depth };
	struct rio_error unused;
	struct rio opened;
	int err;

	*rio = NULL;
	if (!error)
		error = &unused;
	if (depth > RIO_DEV_DEPTH_MAX) {
		explain(error, "a depth of %u is over the limit of %u", depth, RIO_DEV_DEPTH_MAX);
		return -EINVAL;
	}

	opened.fd = open(RIO_DEV_PATH, O_RDWR | O_CLOEXEC);
	if (opened.fd < 0) {
		err = -errno;
		explain_open(error, err);
		return err;
	}
	err = depth ? rio_ioctl(&opened, RIO_DEV_SETUP, &setup) : 0;
	if (!err)
		*rio = malloc(sizeof(**rio));
	if (!*rio) {
		err = err ? err : -ENOMEM;
		explain_open(error, err);
		close(opened.fd);
		return err;
	}
	**rio = opened;
	return 0;
}

int rio_adopt(struct rio **rio, int fd)
{
	*rio = malloc(sizeof(**rio));
	if (!*rio)
		return -ENOMEM;
	(*rio)->fd = fd;
	return 0;
}

int rio_disown(struct rio *rio)
{
	return rio_ioctl(rio, RIO_DEV_DISOWN, NULL);
}

void rio_close(struct rio *rio)
{
	if (rio)
		close(rio->fd);
	free(rio);
}

int rio_fd(const struct rio *rio)
{
	return rio->fd;
}

int rio_buffer_register(struct rio *rio, void *addr, size_t len)
{
	struct rio_dev_register reg = { .size = sizeof(reg), .addr = (uintptr_t)addr, .len = len };
	int err;

	if (len > RIO_DEV_BUFFER_SIZE_MAX)
		return -EINVAL;
	err = rio_ioctl(rio, RIO_DEV_REGISTER, &reg);
	return err ? err : (int)reg.buffer;
}

int rio_buffer_unregister(struct rio *rio, int buffer)
{
	return rio_ioctl_on(rio, RIO_DEV_UNREGISTER, buffer);
}
