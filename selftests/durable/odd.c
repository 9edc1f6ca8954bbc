// SPDX-License-Identifier: GPL-2.0
/*
 * riofsd, with two habits that the protocol allows another server:
 *
 *	ODD_PAYLOAD=BYTES	its payload limit
 *	ODD_GRACE=FILE		while that exists, I/O and SETATTR get RIO_FS_EGRACE
 */
#include <stdlib.h>
#include <unistd.h>

#include <rio/wire.h>

#include "dispatch.h"
#include "lib/provider.h"
#include "log.h"
#include "options.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_options_parse(int argc, char **argv);
int __wrap_options_parse(int argc, char **argv);
void __real_dispatch_start(struct op *op);
void __wrap_dispatch_start(struct op *op);

int __wrap_options_parse(int argc, char **argv)
{
	int err = __real_options_parse(argc, argv);

	options.server.max_payload = strtoul(getenv("ODD_PAYLOAD") ?: "0", NULL, 0);
	if (over_tcp())
		options.tcp_port = RIO_DEFAULT_TCP_PORT;
	return err;
}

void __wrap_dispatch_start(struct op *op)
{
	bool io = op->req.form->family == RIO_FS_FAMILY_OPEN || op->req.proc == RIO_FS_SETATTR;

	if (!io || access(getenv("ODD_GRACE") ?: "", F_OK)) {
		__real_dispatch_start(op);
		return;
	}
	say("put off procedure %u", op->req.proc);
	op_reply(op, RIO_FS_EGRACE, 0);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
