/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments and payload of a call, once checked. */
#ifndef RIOFSD_REQUEST_H
#define RIOFSD_REQUEST_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rio/fs.h>

/* A call whose form has been checked. @args stays little-endian. */
struct request {
	unsigned int proc;
	const struct rio_fs_form *form;
	union rio_fs_args args;

	/* These point into the payload, which may have any alignment. */
	const unsigned char *groups;
	size_t ngroups;
	const char *data;
	size_t data_len;

	char name[RIO_FS_NAME_MAX + 1];
};

int request_parse(struct request *req, unsigned int proc, const void *args, size_t args_len,
		  const void *payload, size_t payload_len);
uint32_t request_group(const struct request *req, size_t i);
void request_string(const struct request *req, char *buf);

#endif
