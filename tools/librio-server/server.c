// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Creating, configuring and destroying a server. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rio/proto/server.h>

#include "common/sized.h"
#include "server.h"

#define SERVICE_SIZE_VER0	RIO_SIZE_THROUGH(struct rio_sized_service, service)

static __printf(3, 4) void log_line(struct rio_engine *engine, enum rio_engine_level level,
				    const char *format, ...)
{
	va_list args;

	va_start(args, format);
	rs_vlog(&rs_server_of(engine)->loop, level, format, args);
	va_end(args);
}

static void count(struct rio_engine *engine, enum rio_engine_counter counter, int change)
{
#define RS_OFFSET(name) [RIO_COUNT_##name] = offsetof(struct rs_counters, name),
	static const size_t offsets[] = {
		RIO_ENGINE_COUNTERS(RS_OFFSET)
		RS_OFFSET(resumes) RS_OFFSET(waits) RS_OFFSET(acks_in_replies)
	};

	*(uint64_t *)((char *)&rs_server_of(engine)->loop.count + offsets[counter]) += change;
}

static const struct rio_engine_ops engine_ops = {
	.log = log_line,
	.count = count,
	.random = rs_random,
	.prove = rs_prove,
	.differ = rs_differ,
	.find_session = rs_session_find,
	.new_session = rs_session_new,
	.new_lane = rs_lane_new,
	.end_session = rs_session_goodbye,
	.new_request = rs_request_new,
	.free_request = rs_request_free,
	.share_key = rs_request_share_key,
	.prepare = rs_request_prepare,
	.run = rs_request_run,
	.cancel = rs_request_cancel,
	.charge = rs_lane_charge,
	.charged = rs_lane_charged,
};

static void fill_defaults(struct rio_server_config *c)
{
	c->log = c->log ?: rs_log_to_stderr;
	c->session_memory = c->session_memory ?: RIO_SERVER_CLIENT_MEMORY;
	c->alignment = c->alignment ?: (uint64_t)getpagesize();
	rio_server_fill_defaults(c);
}

static bool within(struct rio_server *srv, const char *name, uint64_t value, uint64_t min,
		   uint64_t max)
{
	if (value >= min && value <= max)
		return true;
	rs_log(&srv->loop, LOG_ERR, "%s is %ju, and must be from %ju to %ju", name,
	       (uintmax_t)value,
	       (uintmax_t)min, (uintmax_t)max);
	return false;
}

static bool config_is_valid(struct rio_server *srv)
{
	const struct rio_server_config *c = &srv->config;

	if (!powerof2(c->alignment)) {
		rs_log(&srv->loop, LOG_ERR, "alignment is %ju, and must be a power of two",
		       (uintmax_t)c->alignment);
		return false;
	}
	/* A session must have room for one call with a full payload each way. */
	return within(srv, "max_payload", c->max_payload, RIO_INLINE_MAX, RIO_PAYLOAD_MAX) &&
	       within(srv, "alignment", c->alignment, RS_PAYLOAD_MIN, getpagesize()) &&
	       within(srv, "depth", c->depth, RIO_CREDITS_MIN, RIO_CREDITS_MAX) &&
	       within(srv, "slots", c->slots, 1, RIO_RPC_SLOTS_MAX) &&
	       within(srv, "keepalive_ms", c->keepalive_ms, RIO_KEEPALIVE_MIN_MS,
		      RIO_KEEPALIVE_MAX_MS) &&
	       within(srv, "session_memory", c->session_memory,
		      2 * (uint64_t)rio_payload_size(c->max_payload),
		      SSIZE_MAX);
}

static int add_service(struct rio_server *srv, const struct rio_sized_service *sized)
{
	const struct rio_service *service = &sized->service;
	int index = rio_engine_add_service(&srv->engine, &(struct rio_engine_service){
		.id = service->id,
		.version = service->version,
		.nr_procedures = service->nr_procedures,
		.bulk_procedures = service->bulk_procedures,
	});

	if (index < 0)
		return index;
	srv->services[index] = *sized;
	srv->scratch_size = MAX(srv->scratch_size, service->request_size);
	return 0;
}

static void init(struct rio_server *srv)
{
	struct rio_server_config *config = &srv->config;

	fill_defaults(config);
	srv->engine = (struct rio_engine){
		.ops = &engine_ops,
		.no_auth = config->no_auth,
		.slots = config->slots,
		.expiry_ms = config->lease_ms,
		.max_sessions = config->max_sessions,
		.max_payload = config->max_payload,
	};
	add_service(srv, &(struct rio_sized_service){ .service = rs_diag_service });
	srv->loop.log = config->log;
	srv->loop.log_arg = config->log_arg;
	srv->drain_by = RS_NEVER;
	INIT_LIST_HEAD(&srv->sessions);
	INIT_LIST_HEAD(&srv->spare_requests);
	INIT_LIST_HEAD(&srv->ending);
	INIT_LIST_HEAD(&srv->answered);
	INIT_LIST_HEAD(&srv->ready);
}

int rio_server_create(const struct rio_server_config *config, struct rio_server **server)
{
	struct rio_server_config known;
	struct rio_server *srv;
	int err;

	err = rio_sized_in(&known, sizeof(known), config, config->size,
			   RIO_SERVER_CONFIG_SIZE_VER0);
	if (err)
		return err;
	srv = calloc(1, sizeof(*srv));
	if (!srv)
		return -ENOMEM;
	srv->config = known;
	init(srv);
	err = config_is_valid(srv) ? rs_loop_init(&srv->loop) : -EINVAL;
	if (err)
		goto free_server;
	srv->transport = rs_rdma_create(&srv->loop, &srv->config, &rs_peer_events, &srv->engine);
	err = -ENOMEM;
	if (!srv->transport)
		goto exit_loop;
	*server = srv;
	return 0;

exit_loop:
	rs_loop_exit(&srv->loop);
free_server:
	free(srv);
	return err;
}

void rio_server_destroy(struct rio_server *srv)
{
	struct rio_server_session *session;
	struct rs_request *req;

	if (!srv)
		return;
	srv->engine.stopping = true;
	srv->transport->ops->close(srv->transport, NULL);
	list_for_each_entry(session, &srv->sessions, node)
		rs_session_end(session, RIO_REFUSE_NONE);
	while (srv->loop.count.connections || srv->engine.nr_sessions)
		rs_round(srv, true);

	srv->transport->ops->destroy(srv->transport);
	rs_loop_exit(&srv->loop);
	list_for_each_entry(req, &srv->spare_requests, node)
		free(req);
	rs_keys_free(srv);
	free(srv);
}

int rio_server_add_service_sized(struct rio_server *srv, const struct rio_sized_service *service)
{
	struct rio_sized_service known;
	int err = rio_sized_in(&known, sizeof(known), service, service->size, SERVICE_SIZE_VER0);

	if (err)
		return err;
	if (known.service.id < RIO_SERVICE_FIRST || !known.service.handle)
		return -EINVAL;
	/* Requests are recycled between services, so their size must be final. */
	return srv->listens ? -EBUSY : add_service(srv, &known);
}

int rio_server_add_service(struct rio_server *srv, const struct rio_service *service)
{
	struct rio_sized_service sized = { .size = sizeof(sized), .service = *service };

	return rio_server_add_service_sized(srv, &sized);
}

int rio_server_listen(struct rio_server *srv, const char *host, uint16_t port)
{
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	char service[sizeof("65535")];
	struct addrinfo *all;
	int err;

	snprintf(service, sizeof(service), "%u", port ?: RIO_DEFAULT_PORT);
	err = getaddrinfo(host, service, &hints, &all);
	if (err) {
		rs_log(&srv->loop, LOG_ERR, "cannot listen on %s: %s", host ?: "*",
		       gai_strerror(err));
		return -EADDRNOTAVAIL;
	}
	err = srv->transport->ops->listen(srv->transport, all, !host);
	freeaddrinfo(all);
	srv->listens |= !err;
	return err;
}
