// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Sessions: from names and key files to the kernel's addresses and secrets. */
#include <inttypes.h>
#include <netinet/in.h>
#include <string.h>

#include <rio/wire.h>

#include "common/address.h"
#include "common/escape.h"
#include "common/key.h"
#include "common/proto.h"
#include "private.h"

/* A session that has somewhere else to go waits less long for a silent server. */
#define CLUSTER_KEEPALIVE_MS	2000

void rio_label(char label[RIO_DEV_LABEL_MAX], const char *text)
{
	const size_t tail = sizeof("~0123456789abcdef");
	uint64_t hash = 0xcbf29ce484222325;	/* FNV-1a */

	if (snprintf(label, RIO_DEV_LABEL_MAX, "%s", text) < RIO_DEV_LABEL_MAX)
		return;
	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	snprintf(label + RIO_DEV_LABEL_MAX - tail, tail, "~%016" PRIx64, hash);
}

static int check_range(const char *name, uint64_t value, uint32_t min, uint32_t max,
		       struct rio_error *error)
{
	if (!value || (value >= min && value <= max))
		return 0;
	explain(error, "%s must be from %u to %u, not %" PRIu64, name, min, max, value);
	return -EINVAL;
}

static int check_config(const struct rio_config *config, struct rio_error *error)
{
	static const uint64_t zeros[sizeof(config->reserved) / sizeof(uint64_t)];

	if (!config->server) {
		explain(error, "no server was named");
		return -EINVAL;
	}
	if (!!config->key_file + !!config->key + config->no_auth != 1) {
		explain(error, "give one key, or ask for no authentication");
		return -EINVAL;
	}
	if (memcmp(config->reserved, zeros, sizeof(zeros)) != 0) {
		explain(error, "the configuration needs a newer librio, or was not zeroed");
		return -EINVAL;
	}
	if (config->proto == RIO_PROTO_TLS && config->no_auth) {
		explain(error, "TLS needs a key");
		return -EINVAL;
	}
	if (config->tcp_port && config->proto == RIO_PROTO_RDMA) {
		explain(error, "a TCP port has no effect on RDMA; choose tcp or auto as the protocol");
		return -EINVAL;
	}
	if (check_range("the protocol", config->proto, 0, RIO_PROTO_TLS, error) ||
	    check_range("the TCP port", config->tcp_port, 1, UINT16_MAX, error) ||
	    check_range("the number of connections", config->lanes, 1, RIO_RPC_LANES_MAX, error) ||
	    check_range("the number of slots", config->slots, 1, RIO_RPC_SLOTS_MAX, error) ||
	    check_range("the queue depth", config->queue_depth, RIO_CREDITS_MIN, RIO_CREDITS_MAX,
			error) ||
	    check_range("the keepalive, in ms,", config->keepalive_ms, RIO_KEEPALIVE_MIN_MS,
			RIO_KEEPALIVE_MAX_MS, error) ||
	    check_range("the cancel grace, in ms,", config->cancel_grace_ms, 1, 60000, error) ||
	    check_range("the acknowledgment timeout", config->ack_timeout, 1,
			RIO_DEV_ACK_TIMEOUT_MAX, error))
		return -EINVAL;
	return 0;
}

static int set_key(struct rio_dev_open *open, const struct rio_config *config,
		   struct rio_error *error)
{
	struct rio_keyfile key;
	int err;

	if (config->key)
		memcpy(open->key, config->key, sizeof(open->key));
	if (!config->key_file)
		return 0;
	err = rio_keyfile_load(&key, config->key_file, error->text, sizeof(error->text));
	if (err)
		return err;
	memcpy(open->key, key.secret, sizeof(open->key));
	if (key.needs_tls && config->proto != RIO_PROTO_TLS) {
		explain(error, "the key in %.400s is only for TLS, which was not asked for",
			RIO_ESCAPED(config->key_file));
		err = -EINVAL;
	}
	rio_keyfile_clear(&key);
	return err;
}

static int set_source(struct rio_dev_open *open, const char *source, struct rio_error *error)
{
	struct sockaddr_in addr;
	struct rio_error why;
	int ret = rio_host_resolve(source, 0, &open->source, 1, &why);

	if (ret < 0) {
		explain(error, "source: %.500s", why.text);
		return ret;
	}
	/* Both families have the port in the same place. */
	memcpy(&addr, &open->source, sizeof(addr));
	if (addr.sin_port) {
		explain(error, "source: bad address '%s': it cannot have a port", RIO_ESCAPED(source));
		return -EINVAL;
	}
	return 0;
}

static int check_families(const struct rio_dev_open *open, const struct rio_dev_addr *addrs,
			  unsigned int count, struct rio_error *error)
{
	char peer[RIO_ADDRESS_TEXT_MAX];

	for (unsigned int i = 0; open->source.family && i < count; i++) {
		if (addrs[i].family == open->source.family)
			continue;
		explain(error, "%s cannot be reached from an IPv%d source address",
			rio_address_format(&addrs[i], peer),
			open->source.family == AF_INET ? 4 : 6);
		return -EINVAL;
	}
	return 0;
}

static int open_once(struct rio *rio, struct rio_dev_open *open, const char *server,
		     struct rio_error *error)
{
	int err = check_families(open, open->addrs, open->nr_addrs, error);

	if (err)
		return err;
	open->reason[0] = '\0';
	err = rio_ioctl(rio, RIO_DEV_SESSION_OPEN, open);
	if (!err)
		return (int)open->session;
	if (open->reason[0])
		explain(error, "%s", open->reason);
	else if (err == -EMFILE)
		explain(error, "a descriptor holds at most %u sessions", RIO_DEV_SESSIONS_MAX);
	else if (err == -E2BIG && open->gateways)
		explain(error, "the loaded rio module cannot use gateways; upgrade it");
	else if (err == -E2BIG && open->proto)
		explain(error, "the loaded rio module has no TCP; upgrade it");
	else if (err == -EOPNOTSUPP && open->proto == RIO_PROTO_TLS)
		explain(error, "this kernel has no TLS for rio: that takes Linux 6.5, with CONFIG_TLS and CONFIG_NET_HANDSHAKE");
	else if (err == -E2BIG && open->ack_timeout)
		explain(error, "the loaded rio module cannot set the acknowledgment timeout; upgrade it");
	else
		explain(error, "cannot open a session with %s: %s", RIO_ESCAPED(server),
			strerror(-err));
	return err;
}

/* One name's addresses may be different servers, so they are tried in turn. */
static int open_name(struct rio *rio, struct rio_dev_open *open, const char *server,
		     uint16_t port, struct rio_error *error)
{
	struct rio_dev_addr addrs[RIO_DEV_ADDRS_MAX];
	int count = rio_host_resolve(server, port, addrs, RIO_DEV_ADDRS_MAX, error);
	struct rio_error later;
	int ret = 0;

	if (count <= 0)
		return count;
	open->nr_addrs = 1;
	open->connect_timeout_ms /= count;
	for (int i = 0; i < count; i++) {
		int session;

		open->addrs[0] = addrs[i];
		session = open_once(rio, open, server, &later);
		if (session > 0)
			return session;
		/* A server's refusal says more than an address that leads nowhere. */
		if (!ret || ret == -ENODEV || ret == -ENETUNREACH || ret == -EHOSTUNREACH ||
		    ret == -EINVAL || session == -EINTR) {
			ret = session;
			*error = later;
		}
		if (session == -EINTR)
			break;
	}
	return ret;
}

static int open_server(struct rio *rio, struct rio_dev_open *open, const char *name,
		       const struct rio_dev_gateway *server, struct rio_error *error)
{
	memcpy(open->addrs, server->addrs, sizeof(open->addrs));
	open->nr_addrs = server->nr_addrs;
	return open_once(rio, open, name, error);
}

static int open_list(struct rio *rio, struct rio_dev_open *open, const char *list, uint16_t port,
		     struct rio_error *error)
{
	struct rio_dev_gateway server;

	return rio_server_resolve(list, ",", port, &server, error) ?:
	       open_server(rio, open, list, &server, error);
}

static int open_cluster(struct rio *rio, struct rio_dev_open *open, const struct rio_config *config,
			uint16_t port, struct rio_error *error)
{
	struct rio_dev_gateway all[RIO_DEV_GATEWAYS_MAX] = {};
	int count = rio_gateways_resolve(config, port, open->source.family, all, error);
	int ret = count < 0 ? count : 0;

	for (int i = 1; i < count && !ret; i++)
		ret = check_families(open, all[i].addrs, all[i].nr_addrs, error);
	if (ret)
		return ret;
	open->gateways = count > 1 ? (uintptr_t)&all[1] : 0;
	open->nr_gateways = count - 1;
	open->keepalive_ms = open->keepalive_ms ?: CLUSTER_KEEPALIVE_MS;
	ret = open_server(rio, open, config->server, all, error);
	open->gateways = 0;
	return ret;
}

/* The module's reason names only the server, though the source may be why it is out of reach. */
static void name_source(const char *source, int err, struct rio_error *error)
{
	size_t len;

	if (err != -EADDRNOTAVAIL && err != -ENODEV && err != -ENETUNREACH && err != -EHOSTUNREACH)
		return;
	len = strlen(error->text);
	snprintf(error->text + len, sizeof(error->text) - len, "; check the source address, %s",
		 RIO_ESCAPED(source));
}

int rio_session_open(struct rio *rio, const struct rio_config *config, struct rio_error *error)
{
	uint16_t port = rio_proto_port(config->proto, config->port, config->tcp_port);
	struct rio_dev_open open = {
		.size = sizeof(open),
		.flags = (config->no_auth ? RIO_DEV_OPEN_NO_AUTH : 0) |
			 (config->no_wait ? RIO_DEV_OPEN_NO_WAIT : 0),
		.tos = config->tos,
		.ack_timeout = config->ack_timeout,
		.proto = config->proto,
		.tcp_port = config->proto == RIO_PROTO_AUTO ? config->tcp_port : 0,
		.lanes = config->lanes,
		.slots = config->slots,
		.queue_depth = config->queue_depth,
		.connect_timeout_ms = config->connect_timeout_ms,
		.away_timeout_ms = config->away_timeout_ms,
		.keepalive_ms = config->keepalive_ms,
		.response_timeout_ms = config->response_timeout_ms,
		.cancel_grace_ms = config->cancel_grace_ms,
	};
	struct rio_error unused;
	int ret;

	if (!error)
		error = &unused;
	if (config->label)
		rio_label(open.label, config->label);
	ret = check_config(config, error);
	if (ret >= 0 && config->source)
		ret = set_source(&open, config->source, error);
	if (ret >= 0)
		ret = set_key(&open, config, error);
	if (ret < 0)
		return ret;

	if (config->gateways)
		ret = open_cluster(rio, &open, config, port, error);
	else if (strchr(config->server, ','))
		ret = open_list(rio, &open, config->server, port, error);
	else
		ret = open_name(rio, &open, config->server, port, error);
	if (config->source)
		name_source(config->source, ret, error);
	explicit_bzero(open.key, sizeof(open.key));
	return ret;
}

int rio_session_close(struct rio *rio, int session)
{
	return rio_ioctl_on(rio, RIO_DEV_SESSION_CLOSE, session);
}

int rio_session_abort(struct rio *rio, int session)
{
	return rio_ioctl_on(rio, RIO_DEV_SESSION_ABORT, session);
}

int rio_session_query(struct rio *rio, int session, struct rio_session_info *info)
{
	return rio_describe(rio, RIO_DEV_SESSION_QUERY, session, info, RIO_SESSION_INFO_SIZE_VER0);
}

int rio_session_query_sized(struct rio *rio, int session, struct rio_session_info *info,
			    size_t size)
{
	return rio_describe(rio, RIO_DEV_SESSION_QUERY, session, info, size);
}

int rio_session_set_away_timeout(struct rio *rio, int session, uint32_t ms)
{
	struct rio_dev_away away = {
		.size = sizeof(away),
		.session = session,
		.away_timeout_ms = ms,
	};

	return rio_ioctl(rio, RIO_DEV_SESSION_AWAY, &away);
}
