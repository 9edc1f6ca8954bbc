// SPDX-License-Identifier: GPL-2.0
/*
 * Starting and stopping a server.
 */
#include <linux/nsproxy.h>

#include "private.h"

static bool rio_srv_services_valid(const struct rio_rpc_server_config *config)
{
	const struct rio_rpc_service *a, *b;

	if (config->nr_services > RIO_RPC_SERVICES_MAX)
		return false;
	for (a = config->services; a < config->services + config->nr_services; a++) {
		if (a->id < RIO_SERVICE_FIRST || !a->handle)
			return false;
		for (b = config->services; b < a; b++)
			if (a->id == b->id && a->version == b->version)
				return false;
	}
	return true;
}

static bool rio_srv_configure(struct rio_rpc_server_config *config)
{
	rio_server_fill_defaults(config);
	config->lane_memory = config->lane_memory ?: RIO_SERVER_CLIENT_MEMORY;

	return config->max_payload >= RIO_INLINE_MAX && config->max_payload <= RIO_PAYLOAD_MAX &&
	       config->depth >= RIO_CREDITS_MIN && config->depth <= RIO_CREDITS_MAX &&
	       config->slots <= RIO_RPC_SLOTS_MAX && config->keepalive_ms >= RIO_KEEPALIVE_MIN_MS &&
	       config->keepalive_ms <= RIO_KEEPALIVE_MAX_MS && rio_srv_services_valid(config);
}

static struct rio_rdma_server *rio_srv_create_links(struct rio_rpc_server *server)
{
	const struct rio_rpc_server_config *config = &server->config;

	return rio_rdma_server_create(&(struct rio_rdma_server_config) {
		.ops = &rio_peer_ops,
		.arg = server,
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
	});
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
	unsigned int i;
	int err;

	if (!server)
		return ERR_PTR(-ENOMEM);
	server->config = *config;
	err = -EINVAL;
	if (!rio_srv_configure(&server->config))
		goto free_server;
	server->services[server->nr_services++] = rio_diag_service;
	for (i = 0; i < config->nr_services; i++)
		server->services[server->nr_services++] = config->services[i];
	init_waitqueue_head(&server->wait);
	mutex_init(&server->lock);
	hash_init(server->sessions);

	err = -ENOMEM;
	server->wq = rio_step_alloc(alloc_workqueue("rio-server", WQ_UNBOUND, 0));
	if (!server->wq)
		goto free_server;
	server->links = rio_srv_create_links(server);
	if (!server->links)
		goto destroy_wq;
	return server;

destroy_wq:
	destroy_workqueue(server->wq);
free_server:
	kfree(server);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_RIO(rio_rpc_server_create);

/**
 * rio_rpc_server_listen() - serve on one more address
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
	return rio_rdma_server_listen(server->links, addr);
}
EXPORT_SYMBOL_RIO(rio_rpc_server_listen);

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
	rio_rdma_server_stop(server->links, timeout_ms);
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

	rio_rdma_server_destroy(server->links);
	mutex_lock(&server->lock);
	hash_for_each(server->sessions, bucket, session, node)
		rio_srv_session_end(session, RIO_REFUSE_NONE);
	mutex_unlock(&server->lock);
	wait_event(server->wait, !READ_ONCE(server->nr_sessions));
	destroy_workqueue(server->wq);
	rio_srv_keys_free(server->keys, server->nr_keys);
	kfree(server);
}
EXPORT_SYMBOL_RIO(rio_rpc_server_destroy);
