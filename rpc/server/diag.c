// SPDX-License-Identifier: GPL-2.0
/*
 * The diagnostic service, which rioctl's ping, bench and stat call.
 */
#include <linux/highmem.h>

#include "private.h"

#define RIO_SERVER_STAT_PREFIX	"server_"

static void rio_diag_echo(struct rio_rpc_request *req)
{
	unsigned int i;

	if (req->payload.len <= req->reply.len)
		for (i = 0; i < req->payload.nr; i++)
			memcpy_page(req->reply.vec[i].bv_page, 0, req->payload.vec[i].bv_page, 0,
				    req->payload.vec[i].bv_len);
	rio_rpc_reply(req, 0, req->args, req->args_len, req->payload.len);
}

static void rio_diag_bench(struct rio_rpc_request *req)
{
	const struct rio_diag_bench_args *args = req->args;

	if (req->args_len == sizeof(*args))
		rio_rpc_reply(req, 0, NULL, 0, le32_to_cpu(args->reply_len));
	else
		rio_rpc_fail(req, RIO_RPC_E_ARGS);
}

/* Those of all the host's kernel servers together, and none of its clients'. */
static void rio_diag_counters(struct rio_rpc_request *req)
{
	struct rio_diag_counter *entries = kcalloc(RIO_NR_STATS, sizeof(*entries), GFP_KERNEL);
	enum rio_stat stat;
	u32 count = 0;

	if (!entries) {
		rio_rpc_fail(req, RIO_RPC_E_RESOURCES);
		return;
	}
	for (stat = 0; stat < RIO_NR_STATS; stat++) {
		size_t prefix = str_has_prefix(rio_stat_name(stat), RIO_SERVER_STAT_PREFIX);

		if (!prefix)
			continue;
		strscpy(entries[count].name, rio_stat_name(stat) + prefix, sizeof(entries->name));
		entries[count++].value = cpu_to_le64(rio_stat_read(stat));
	}
	if (count * sizeof(*entries) <= req->reply.len)
		rio_buf_write(&req->reply, entries, count * sizeof(*entries));
	kfree(entries);
	rio_rpc_reply(req, 0, NULL, 0, count * sizeof(*entries));
}

static void rio_diag_handle(void *arg, struct rio_rpc_request *req)
{
	switch (req->procedure) {
	case RIO_DIAG_ECHO:
		rio_diag_echo(req);
		break;
	case RIO_DIAG_BENCH:
		rio_diag_bench(req);
		break;
	case RIO_DIAG_COUNTERS:
		rio_diag_counters(req);
		break;
	default:
		rio_rpc_reply(req, 0, NULL, 0, 0);
	}
}

const struct rio_rpc_service rio_diag_service = {
	.id = RIO_SERVICE_DIAG,
	.version = RIO_DIAG_VERSION,
	.nr_procedures = RIO_DIAG_COUNTERS + 1,
	.handle = rio_diag_handle,
};
