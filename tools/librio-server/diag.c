// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The counters, and the diagnostic service, which rioctl's ping, bench and stat call. */
#include <stdio.h>

#include "server.h"

static const char *service_counter(const struct rio_server *srv, unsigned int index,
				   uint64_t *value)
{
	for (unsigned int i = 0; i < srv->engine.nr_services; i++) {
		const struct rio_sized_service *sized = &srv->services[i];
		const char *name;

		for (unsigned int own = 0; sized->counter; own++) {
			name = sized->counter(sized->service.arg, own, value);
			if (!name)
				break;
			if (!index--)
				return name;
		}
	}
	return NULL;
}

const char *rio_server_counter(const struct rio_server *srv, unsigned int index, uint64_t *value)
{
#define RS_ENTRY(name) { #name, offsetof(struct rs_counters, name) },
	static const struct {
		const char *name;
		size_t offset;
	} own[] = { RS_COUNTERS(RS_ENTRY) };
	pthread_mutex_t *lock = &rs_shard_at(srv, 0)->srv->lock;

	if (index >= sizeof(own) / sizeof(*own))
		return service_counter(srv, index - sizeof(own) / sizeof(*own), value);
	/* One loop can count a session's start, and another its end. */
	pthread_mutex_lock(lock);
	*value = rs_loops_total(srv->loops[0], own[index].offset);
	pthread_mutex_unlock(lock);
	return own[index].name;
}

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

static void counters(struct rio_request *req)
{
	const struct rio_server *srv = rs_server_of(req->session->base.engine);
	struct rio_diag_counter *entries = req->reply;
	unsigned int count;
	const char *name;
	uint64_t value;

	for (count = 0; (name = rio_server_counter(srv, count, &value)); count++)
		if (count < req->reply_max / sizeof(*entries)) {
			entries[count] = (struct rio_diag_counter){ .value = __cpu_to_le64(value) };
			snprintf(entries[count].name, sizeof(entries[count].name), "%s", name);
		}
	rio_request_reply(req, 0, NULL, 0, count * sizeof(*entries));
}

static void handle(void *arg, struct rio_request *req)
{
	(void)arg;
	if (req->procedure == RIO_DIAG_ECHO)
		echo(req);
	else if (req->procedure == RIO_DIAG_BENCH)
		bench(req);
	else if (req->procedure == RIO_DIAG_COUNTERS)
		counters(req);
	else
		rio_request_reply(req, 0, NULL, 0, 0);
}

const struct rio_service rs_diag_service = {
	.id = RIO_SERVICE_DIAG,
	.version = RIO_DIAG_VERSION,
	.nr_procedures = RIO_DIAG_COUNTERS + 1,
	.bulk_procedures = 1 << RIO_DIAG_ECHO | 1 << RIO_DIAG_BENCH,
	.handle = handle,
};
