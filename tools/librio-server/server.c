// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Creating, configuring and destroying a server. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rio/proto/poll.h>
#include <rio/proto/server.h>

#include "common/sized.h"
#include "server.h"

#define SERVICE_SIZE_VER0	RIO_SIZE_THROUGH(struct rio_sized_service, service)
#define AUTO_LOOPS_MAX		16

static __printf(3, 4) void log_line(struct rio_engine *engine, enum rio_engine_level level,
				    const char *format, ...)
{
	va_list args;

	va_start(args, format);
	rs_vlog(rs_here(rs_server_of(engine)), level, format, args);
	va_end(args);
}

static void count(struct rio_engine *engine, enum rio_engine_counter counter, int change)
{
#define RS_OFFSET(name) [RIO_COUNT_##name] = offsetof(struct rs_counters, name),
	static const size_t offsets[] = {
		RIO_ENGINE_COUNTERS(RS_OFFSET)
		RS_OFFSET(resumes) RS_OFFSET(waits) RS_OFFSET(acks_in_replies)
	};

	*(uint64_t *)((char *)&rs_here(rs_server_of(engine))->count + offsets[counter]) += change;
}

static const struct rio_engine_ops engine_ops = {
	.log = log_line,
	.count = count,
	.random = rs_random,
	.prove = rs_prove,
	.differ = rs_differ,
	.find_session = rs_session_find,
	.admit = rs_gate_admit,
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

static unsigned int fitting_loops(void)
{
	unsigned int loops = MIN(rs_rdma_vectors() ?: AUTO_LOOPS_MAX, AUTO_LOOPS_MAX);
	cpu_set_t cpus;

	/* It fails only for a host with more processors than the set has room for. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return loops;
	return MIN(loops, (unsigned int)CPU_COUNT(&cpus));
}

static void fill_defaults(struct rio_server_config *c)
{
	c->loops = c->loops == RIO_SERVER_LOOPS_AUTO ? fitting_loops() : c->loops ?: 1;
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
	rs_log(srv->loops[0], LOG_ERR, "%s is %ju, and must be from %ju to %ju", name,
	       (uintmax_t)value, (uintmax_t)min, (uintmax_t)max);
	return false;
}

static bool config_is_valid(struct rio_server *srv)
{
	const struct rio_server_config *c = &srv->config;

	if (!powerof2(c->alignment)) {
		rs_log(srv->loops[0], LOG_ERR, "alignment is %ju, and must be a power of two",
		       (uintmax_t)c->alignment);
		return false;
	}
	/* A session must have room for one call with a full payload each way. */
	return within(srv, "max_payload", c->max_payload, RIO_INLINE_MAX, RIO_PAYLOAD_MAX) &&
	       within(srv, "alignment", c->alignment, RS_PAYLOAD_MIN, getpagesize()) &&
	       within(srv, "loops", c->loops, 1, RIO_SERVER_LOOPS_MAX) &&
	       within(srv, "poll_us", c->poll_us, 0, RIO_POLL_MAX_US) &&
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
	srv->transports.config = config;
	srv->transports.events = &rs_peer_events;
	srv->transports.find_tls_key = rs_find_tls_key;
	rs_places_init(&srv->transports.places, config->loops);
	srv->nr_running = 1;
	srv->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	srv->drain_by = RS_NEVER;
	INIT_LIST_HEAD(&srv->sessions);
}

static int shard_create(struct rio_server *srv, unsigned int index)
{
	struct rs_shard *shard = calloc(1, sizeof(*shard));
	int err = shard ? rs_loop_init(&shard->loop) : -ENOMEM;

	if (err) {
		free(shard);
		return err;
	}
	shard->srv = srv;
	shard->loop.all = srv->loops;
	shard->loop.index = index;
	shard->loop.nr_loops = srv->config.loops;
	shard->loop.log = srv->config.log;
	shard->loop.log_arg = srv->config.log_arg;
	INIT_LIST_HEAD(&shard->spare_requests);
	INIT_LIST_HEAD(&shard->answered);
	INIT_LIST_HEAD(&shard->ready);
	srv->loops[index] = &shard->loop;
	srv->transports.of[RS_RDMA][index] = rs_rdma_create(&shard->loop, &srv->transports, shard);
	srv->transports.of[RS_TCP][index] = rs_tcp_create(&shard->loop, &srv->transports, shard);
	return rs_transport_of(shard, RS_RDMA) && rs_transport_of(shard, RS_TCP) ? 0 : -ENOMEM;
}

static void shard_free(struct rs_shard *shard)
{
	struct rs_request *req;

	rs_loop_exit(&shard->loop);
	list_for_each_entry(req, &shard->spare_requests, node)
		free(req);
	free(shard);
}

/* The first loop goes first, since it waits for those who still call rio_server_drain(). */
static void server_free(struct rio_server *srv)
{
	for (enum rs_kind kind = 0; kind < RS_NR_KINDS; kind++) {
		struct rs_transport **of = srv->transports.of[kind];

		for (unsigned int i = RIO_SERVER_LOOPS_MAX; i--;)
			if (of[i])
				of[i]->ops->destroy(of[i]);
	}
	for (unsigned int i = 0; i < RIO_SERVER_LOOPS_MAX && srv->loops[i]; i++)
		shard_free(rs_shard_at(srv, i));
	rs_keys_free(srv);
	free(srv);
}

int rio_server_create(const struct rio_server_config *config, struct rio_server **server)
{
	struct rio_server_config known;
	struct rio_server *srv;
	int err;

	err = rio_sized_in(&known, sizeof(known), config, config->size,
			   RIO_SERVER_CONFIG_SIZE_VER0);
	if (err || known.reserved)
		return err ?: -E2BIG;
	srv = calloc(1, sizeof(*srv));
	if (!srv)
		return -ENOMEM;
	srv->config = known;
	init(srv);
	err = shard_create(srv, 0) ?: config_is_valid(srv) ? 0 : -EINVAL;
	for (unsigned int i = 1; !err && i < srv->config.loops; i++)
		err = shard_create(srv, i);
	if (err)
		server_free(srv);
	else
		*server = srv;
	return err;
}

void rio_server_destroy(struct rio_server *srv)
{
	if (!srv)
		return;
	rs_loops_finish(srv);
	server_free(srv);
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

static int listen_by(struct rio_server *srv, enum rs_kind kind, const char *host, uint16_t port,
		     unsigned int flags)
{
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	struct rs_transport *transport = srv->transports.of[kind][0];
	char service[sizeof("65535")];
	struct addrinfo *all;
	int err;

	snprintf(service, sizeof(service), "%u", port);
	err = getaddrinfo(host, service, &hints, &all);
	if (err) {
		rs_log(srv->loops[0], LOG_ERR, "cannot listen on %s: %s", host ?: "*",
		       gai_strerror(err));
		return -EADDRNOTAVAIL;
	}
	err = transport->ops->listen(transport, all, flags | (host ? 0 : RS_LISTEN_WILDCARD));
	freeaddrinfo(all);
	srv->listens |= !err;
	return err;
}

int rio_server_listen(struct rio_server *srv, const char *host, uint16_t port)
{
	return listen_by(srv, RS_RDMA, host, port ?: RIO_DEFAULT_PORT, 0);
}

int rio_server_listen_tcp(struct rio_server *srv, const char *host, uint16_t port,
			  unsigned int flags)
{
	if (flags & ~RIO_SERVER_TLS)
		return -EINVAL;
	if (flags && srv->config.no_auth) {
		rs_log(srv->loops[0], LOG_ERR, "TLS needs a key, and this server runs without one");
		return -EINVAL;
	}
	return listen_by(srv, RS_TCP, host, port ?: RIO_DEFAULT_TCP_PORT, flags ? RS_LISTEN_TLS : 0);
}
