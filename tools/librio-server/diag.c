// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The diagnostic service, which "rioctl ping" and "rioctl bench" call. */
#include <rio/proto/base.h>

#include "server.h"

static void echo(struct rio_request *req)
{
	if (req->payload_len && req->payload_len <= req->reply_max)
		memcpy(req->reply, req->payload, req->payload_len);
	rio_request_reply(req, 0, req->args, req->args_len, req->payload_len);
}

static void bench(struct rio_request *req)
{
	const struct rio_diag_bench_args *args = req->args;
	uint32_t len;

	if (req->args_len != sizeof(*args)) {
		rio_request_fail(req, RIO_RPC_E_ARGS);
		return;
	}
	len = __le32_to_cpu(args->reply_len);
	if (len && len <= req->reply_max)
		memset(req->reply, 0, len);
	rio_request_reply(req, 0, NULL, 0, len);
}

static void handle(void *arg, struct rio_request *req)
{
	(void)arg;
	if (req->procedure == RIO_DIAG_ECHO)
		echo(req);
	else if (req->procedure == RIO_DIAG_BENCH)
		bench(req);
	else
		rio_request_reply(req, 0, NULL, 0, 0);
}

const struct rio_service rs_diag_service = {
	.id = RIO_SERVICE_DIAG,
	.version = RIO_DIAG_VERSION,
	.nr_procedures = RIO_DIAG_BENCH + 1,
	.bulk_procedures = 1 << RIO_DIAG_ECHO | 1 << RIO_DIAG_BENCH,
	.handle = handle,
};
