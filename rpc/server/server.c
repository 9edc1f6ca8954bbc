// SPDX-License-Identifier: GPL-2.0
/*
 * Starting and stopping a server.
 */
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <rio/proto/server.h>

#include "private.h"

__printf(3, 4)
static void rio_srv_log(struct rio_engine *engine, enum rio_engine_level level, const char *fmt,
			...)
{
	struct va_format vaf = { .fmt = fmt };
	va_list args;

	if (!__ratelimit(&to_rio_server(engine)->log_limit))
		return;
	va_start(args, fmt);
	vaf.va = &args;
	if (level == RIO_ENGINE_WARNING)
		pr_warn("server: %pV\n", &vaf);
	else
		pr_notice("server: %pV\n", &vaf);
	va_end(args);
}

#define RIO_SRV_STAT(name) RIO_STAT_server_##name,

static void rio_srv_count(struct rio_engine *engine, enum rio_engine_counter counter, int change)
{
	static const enum rio_stat stats[] = { RIO_ENGINE_COUNTERS(RIO_SRV_STAT) };

	if (counter < ARRAY_SIZE(stats))
		this_cpu_add(rio_stats.value[stats[counter]], (s64)change);
}

static bool rio_srv_random(void *buf, size_t len)
{
	get_random_bytes(buf, len);
	return true;
}

static bool rio_srv_prove(const struct rio_engine_key *key,
			  const struct rio_rpc_transcript *transcript, u8 role, u8 *mac)
{
	return !rio_proof(key->hmac, transcript, role, mac);
}

static bool rio_srv_differ(const void *a, const void *b, size_t len)
{
	return crypto_memneq(a, b, len);
}

static const struct rio_engine_ops rio_srv_engine_ops = {
	.log = rio_srv_log,
	.count = rio_srv_count,
	.random = rio_srv_random,
	.prove = rio_srv_prove,
	.differ = rio_srv_differ,
	.find_session = rio_srv_session_find,
	.new_session = rio_srv_session_new,
	.new_lane = rio_srv_lane_new,
	.end_session = rio_srv_session_goodbye,
	.new_request = rio_srv_request_new,
	.free_request = rio_srv_request_free,
	.prepare = rio_srv_request_prepare,
	.run = rio_srv_request_run,
	.cancel = rio_srv_request_cancel,
	.charge = rio_srv_lane_charge,
	.charged = rio_srv_lane_charged,
};

static bool rio_srv_add_service(struct rio_rpc_server *server,
				const struct rio_rpc_service *service)
{
	int index = rio_engine_add_service(&server->engine, &(struct rio_engine_service) {
		.id = service->id,
		.version = service->version,
		.nr_procedures = service->nr_procedures,
	});

	if (index >= 0)
		server->services[index] = *service;
	return index >= 0;
}

static bool rio_srv_init_engine(struct rio_rpc_server *server)
{
	const struct rio_rpc_server_config *config = &server->config;
	unsigned int i;

	server->engine = (struct rio_engine) {
		.ops = &rio_srv_engine_ops,
		.no_auth = config->no_auth,
		.slots = config->slots,
		.expiry_ms = config->lease_ms,
		.max_sessions = config->max_sessions,
		.max_payload = config->max_payload,
	};
	rio_srv_add_service(server, &rio_diag_service);
	for (i = 0; i < config->nr_services; i++)
		if (config->services[i].id < RIO_SERVICE_FIRST || !config->services[i].handle ||
		    !rio_srv_add_service(server, &config->services[i]))
			return false;
	return true;
}

static bool rio_srv_configure(struct rio_rpc_server_config *config)
{
	rio_server_fill_defaults(config);
	config->lane_memory = config->lane_memory ?: RIO_SERVER_CLIENT_MEMORY;

	return config->max_payload >= RIO_INLINE_MAX && config->max_payload <= RIO_PAYLOAD_MAX &&
	       config->depth >= RIO_CREDITS_MIN && config->depth <= RIO_CREDITS_MAX &&
	       config->slots <= RIO_RPC_SLOTS_MAX && config->keepalive_ms >= RIO_KEEPALIVE_MIN_MS &&
	       config->keepalive_ms <= RIO_KEEPALIVE_MAX_MS &&
	       config->nr_services <= RIO_RPC_SERVICES_MAX;
}

static void rio_srv_destroy_transports(struct rio_rpc_server *server)
{
	enum rio_transport_kind kind;

	for (kind = 0; kind < RIO_NR_TRANSPORTS; kind++)
		if (server->transports[kind])
			server->transports[kind]->ops->destroy(server->transports[kind]);
}

static bool rio_srv_create_transports(struct rio_rpc_server *server)
{
	const struct rio_rpc_server_config *config = &server->config;
	const struct rio_srv_transport_config common = {
		.events = &rio_srv_peer_events,
		.arg = &server->engine,
		.log_limit = &server->log_limit,
		.net = current->nsproxy->net_ns,
		.trusting = config->no_auth,
		.no_shared_receives = config->no_shared_receives,
		.max_payload = config->max_payload,
		.depth = config->depth,
		.keepalive_ms = config->keepalive_ms,
		.handshake_ms = config->handshake_ms,
		.stall_ms = config->stall_ms,
		.max_handshakes = config->max_handshakes,
		.receive_memory = config->receive_memory,
	};

	server->transports[RIO_TRANSPORT_RDMA] = rio_rdma_server_create(&common);
	server->transports[RIO_TRANSPORT_TCP] = rio_tcp_server_create(&common);
	return server->transports[RIO_TRANSPORT_RDMA] && server->transports[RIO_TRANSPORT_TCP];
}

/**
 * rio_rpc_server_create() - make a server, with no key and no address yet
 * @config: copied, with its services
 *
 * The server stays in the caller's network namespace.
 *
 * Context: may sleep.
 * Return: the server, or an error pointer: -EINVAL if a member of @config is out
 * of range, or if two services have the same id and version.
 */
struct rio_rpc_server *rio_rpc_server_create(const struct rio_rpc_server_config *config)
{
	struct rio_rpc_server *server = rio_step_alloc(kzalloc(sizeof(*server), GFP_KERNEL));
	int err;

	if (!server)
		return ERR_PTR(-ENOMEM);
	server->config = *config;
	err = -EINVAL;
	if (!rio_srv_configure(&server->config) || !rio_srv_init_engine(server))
		goto free_server;
	ratelimit_default_init(&server->log_limit);
	init_waitqueue_head(&server->wait);
	mutex_init(&server->lock);
	hash_init(server->sessions);

	err = -ENOMEM;
	server->wq = rio_step_alloc(alloc_workqueue("rio-server", WQ_UNBOUND, 0));
	if (!server->wq)
		goto free_server;
	if (!rio_srv_create_transports(server))
		goto destroy_transports;
	return server;

destroy_transports:
	rio_srv_destroy_transports(server);
	destroy_workqueue(server->wq);
free_server:
	kfree(server);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_RIO(rio_rpc_server_create);

/**
 * rio_rpc_server_listen() - serve on one more address, over RDMA
 * @server: the server
 * @addr: IPv4 or IPv6, with a port. A wildcard stands for all devices, present
 *	and future, in its own family. Any other address is taken up again when
 *	its device has gone and come back.
 *
 * Context: may sleep.
 * Return: 0, or a negative errno such as -EADDRINUSE.
 */
int rio_rpc_server_listen(struct rio_rpc_server *server, const struct sockaddr_storage *addr)
{
	struct rio_srv_transport *rdma = server->transports[RIO_TRANSPORT_RDMA];

	return rdma->ops->listen(rdma, addr);
}
EXPORT_SYMBOL_RIO(rio_rpc_server_listen);

/**
 * rio_rpc_server_listen_tcp() - serve on one more address, over TCP
 * @server: the server
 * @addr: IPv4 or IPv6, with a port. A wildcard stands for its own family only.
 *
 * Sessions can move between these connections and RDMA's. TLS is refused.
 *
 * Context: may sleep.
 * Return: 0, or a negative errno such as -EADDRINUSE.
 */
int rio_rpc_server_listen_tcp(struct rio_rpc_server *server, const struct sockaddr_storage *addr)
{
	struct rio_srv_transport *tcp = server->transports[RIO_TRANSPORT_TCP];

	return tcp->ops->listen(tcp, addr);
}
EXPORT_SYMBOL_RIO(rio_rpc_server_listen_tcp);

static void rio_srv_stop_transports(struct rio_rpc_server *server, u64 until)
{
	enum rio_transport_kind kind;

	for (kind = 0; kind < RIO_NR_TRANSPORTS; kind++)
		server->transports[kind]->ops->stop(server->transports[kind],
						    until - min(until, rio_srv_now()));
}

/**
 * rio_rpc_server_drain() - stop gracefully, ahead of rio_rpc_server_destroy()
 * @server: the server
 * @timeout_ms: the longest to wait
 *
 * Refuses new connections, asks clients to disconnect once they are answered,
 * and waits until they have. No call is then left in doubt.
 *
 * Context: may sleep; not a callback.
 */
void rio_rpc_server_drain(struct rio_rpc_server *server, u32 timeout_ms)
{
	WRITE_ONCE(server->engine.stopping, true);
	/* All are told before any is waited for. */
	rio_srv_stop_transports(server, 0);
	rio_srv_stop_transports(server, rio_srv_now() + timeout_ms);
}
EXPORT_SYMBOL_RIO(rio_rpc_server_drain);

/**
 * rio_rpc_server_destroy() - close all connections, end all sessions, and free
 * @server: the server
 *
 * Cancels the calls that are running, and waits until each has been answered.
 * No callback runs afterwards, so the services' module may then unload.
 *
 * Context: may sleep; not a callback.
 */
void rio_rpc_server_destroy(struct rio_rpc_server *server)
{
	struct rio_srv_session *session;
	unsigned int bucket;

	WRITE_ONCE(server->engine.stopping, true);
	rio_srv_destroy_transports(server);
	mutex_lock(&server->lock);
	hash_for_each(server->sessions, bucket, session, node)
		rio_srv_session_end(session, RIO_REFUSE_NONE);
	mutex_unlock(&server->lock);
	wait_event(server->wait, !READ_ONCE(server->engine.nr_sessions));
	destroy_workqueue(server->wq);
	rio_srv_keys_free(server->engine.keys, server->engine.nr_keys);
	kfree(server);
}
EXPORT_SYMBOL_RIO(rio_rpc_server_destroy);
