// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Creating, configuring and destroying a server. */
#include <stdlib.h>

#include "common/sized.h"
#include "rpc.h"

#define CONFIG_SIZE_VER0	RIO_SIZE_THROUGH(struct rio_server_config, receive_memory)
#define SERVICE_SIZE_VER0	RIO_SIZE_THROUGH(struct rio_sized_service, service)

static void fill_defaults(struct rio_server_config *c)
{
	c->log = c->log ?: rs_log_to_stderr;
	c->session_memory = c->session_memory ?: RIO_SERVER_CLIENT_MEMORY;
	rio_server_fill_defaults(c);
}

static bool within(struct rio_server *srv, const char *name, uint64_t value, uint64_t min,
		   uint64_t max)
{
	if (value >= min && value <= max)
		return true;
	rs_log(srv, LOG_ERR, "%s is %ju, and must be from %ju to %ju", name, (uintmax_t)value,
	       (uintmax_t)min, (uintmax_t)max);
	return false;
}

static bool config_is_valid(struct rio_server *srv)
{
	const struct rio_server_config *c = &srv->config;

	/* A session must have room for one call with a full payload each way. */
	return within(srv, "max_payload", c->max_payload, RIO_INLINE_MAX, RIO_PAYLOAD_MAX) &&
	       within(srv, "depth", c->depth, RIO_CREDITS_MIN, RIO_CREDITS_MAX) &&
	       within(srv, "slots", c->slots, 1, RIO_RPC_SLOTS_MAX) &&
	       within(srv, "keepalive_ms", c->keepalive_ms, RIO_KEEPALIVE_MIN_MS,
		      RIO_KEEPALIVE_MAX_MS) &&
	       within(srv, "session_memory", c->session_memory, 2 * rs_buf_round(c->max_payload),
		      SSIZE_MAX);
}

int rio_server_create(const struct rio_server_config *config, struct rio_server **server)
{
	struct rio_server_config known;
	struct rio_server *srv;
	int err;

	err = rio_sized_in(&known, sizeof(known), config, config->size, CONFIG_SIZE_VER0);
	if (err)
		return err;
	srv = calloc(1, sizeof(*srv));
	if (!srv)
		return -ENOMEM;
	srv->config = known;
	fill_defaults(&srv->config);
	srv->services[srv->nr_services++] = rs_diag_service;
	INIT_LIST_HEAD(&srv->listeners);
	INIT_LIST_HEAD(&srv->devices);
	INIT_LIST_HEAD(&srv->conns);
	INIT_LIST_HEAD(&srv->sessions);
	INIT_LIST_HEAD(&srv->runnable);
	INIT_LIST_HEAD(&srv->answered);
	INIT_LIST_HEAD(&srv->roomy);
	INIT_LIST_HEAD(&srv->spare_requests);
	INIT_LIST_HEAD(&srv->spare_txs);

	err = config_is_valid(srv) ? rs_loop_init(srv) : -EINVAL;
	if (err) {
		free(srv);
		return err;
	}
	*server = srv;
	return 0;
}

void rio_server_destroy(struct rio_server *srv)
{
	struct rio_server_session *session;
	struct rs_request *req;
	struct rs_conn *conn;
	struct rs_tx *tx;

	if (!srv)
		return;
	srv->draining = true;
	list_for_each_entry(conn, &srv->conns, node)
		rs_conn_close(conn);
	list_for_each_entry(session, &srv->sessions, node)
		rs_session_end(session, RIO_REFUSE_NONE);
	while (srv->count.connections || srv->count.sessions)
		rs_loop_round(srv, true);

	rs_cm_exit(srv);
	rs_devices_exit(srv);
	rs_loop_exit(srv);
	list_for_each_entry(req, &srv->spare_requests, node)
		free(req);
	list_for_each_entry(tx, &srv->spare_txs, node)
		free(tx);
	rs_keys_free(srv);
	free(srv);
}

int rio_server_add_service(struct rio_server *srv, const struct rio_service *service)
{
	if (service->id < RIO_SERVICE_FIRST || !service->handle)
		return -EINVAL;
	/* Requests are recycled between services, so their size must be final. */
	if (srv->channel)
		return -EBUSY;
	if (srv->nr_services == RS_SERVICES_MAX)
		return -ENOSPC;
	for (unsigned int i = 0; i < srv->nr_services; i++)
		if (srv->services[i].id == service->id &&
		    srv->services[i].version == service->version)
			return -EEXIST;
	srv->services[srv->nr_services++] = *service;
	srv->scratch_size = MAX(srv->scratch_size, service->request_size);
	return 0;
}

int rio_server_add_service_sized(struct rio_server *srv, const struct rio_sized_service *service)
{
	struct rio_sized_service known;
	int err = rio_sized_in(&known, sizeof(known), service, service->size, SERVICE_SIZE_VER0);

	err = err ?: rio_server_add_service(srv, &known.service);
	if (!err)
		srv->share_keys[srv->nr_services - 1] = known.share_key;
	return err;
}

const char *rio_server_counter(const struct rio_server *srv, unsigned int index, uint64_t *value)
{
#define RS_NAME(name) #name,
#define RS_VALUE(name) srv->count.name,
	static const char * const names[] = { RS_COUNTERS(RS_NAME) };
	const uint64_t values[] = { RS_COUNTERS(RS_VALUE) };

	if (index >= sizeof(names) / sizeof(*names))
		return NULL;
	*value = values[index];
	return names[index];
}
