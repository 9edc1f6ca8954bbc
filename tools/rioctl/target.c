// SPDX-License-Identifier: GPL-2.0
/* A session with a server's diagnostic service. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/escape.h"
#include "common/proto.h"
#include "target.h"

static const char *key_file, *source, *proto_name;
static bool no_auth, tls;
static uint64_t port, tcp_port, lanes, tos, ack_timeout;
static uint32_t connect_timeout_ms = 3000, timeout_ms = 10000;

const struct option_spec target_options[] = {
	{ "key FILE", 'k', OPTION_TEXT, &key_file, .help = "prove the key in FILE" },
	{ "no-auth", 0, OPTION_FLAG, &no_auth, .help = "use no key, as the server must too" },
	{ "port N", 'p', OPTION_NUMBER, &port, 1, UINT16_MAX, "the server's port (7471)" },
	{ "proto NAME", 0, OPTION_TEXT, &proto_name, .help = "rdma, tcp or auto (rdma)" },
	{ "tcp-port N", 0, OPTION_NUMBER, &tcp_port, 1, UINT16_MAX, "its port for TCP (7470)" },
	{ "tls", 0, OPTION_FLAG, &tls, .help = "encrypt; implies --proto tcp" },
	{ "source ADDRESS", 0, OPTION_TEXT, &source, .help = "the local address" },
	{ "tos N", 0, OPTION_NUMBER, &tos, 0, UINT8_MAX, "the traffic class (0)" },
	{ "ack-timeout N", 0, OPTION_NUMBER, &ack_timeout, 0, RIO_DEV_ACK_TIMEOUT_MAX,
	  "resend a packet after 4.096 us * 2^N (the route's)" },
	{ "nconnect N", 0, OPTION_NUMBER, &lanes, 1, RIO_RPC_LANES_MAX,
	  "connections (one for each address)" },
	{ "connect-timeout SECONDS", 0, OPTION_SECONDS, &connect_timeout_ms,
	  .help = "how long to retry connecting; 0 tries once (3)" },
	{ "timeout SECONDS", 'W', OPTION_SECONDS, &timeout_ms,
	  .help = "each call's deadline; 0 for none (10)" },
	{ }
};

uint16_t target_port(void)
{
	return port;
}

struct rio_config target_config(const char *host)
{
	uint32_t proto;
	const char *problem = rio_proto_choose(proto_name, tls, &proto);

	if (problem)
		usage_error("--proto %s: %s", RIO_ESCAPED(proto_name), problem);
	if (key_file && no_auth)
		usage_error("--key and --no-auth exclude each other");
	return (struct rio_config){
		.server = host,
		.source = source,
		.label = "rioctl",
		.key_file = key_file,
		.no_auth = no_auth,
		.tos = tos,
		.ack_timeout = ack_timeout,
		.port = port,
		.proto = proto,
		.tcp_port = tcp_port,
		.lanes = lanes,
		.connect_timeout_ms = connect_timeout_ms,
	};
}

int target_try_open(struct target *target, const struct rio_config *config,
		    struct rio_error *error)
{
	struct rio_session_info info;
	int err;

	target->session = rio_session_open(target->rio, config, error);
	if (target->session < 0)
		return target->session;
	err = rio_session_query(target->rio, target->session, &info);
	if (err) {
		snprintf(error->text, sizeof(error->text), "cannot query the session: %s",
			 strerror(-err));
		return err;
	}
	target->max_payload = info.max_payload;
	rio_address_format(&info.peer, target->peer);
	return 0;
}

void target_open(struct target *target, const char *host, unsigned int depth)
{
	struct rio_config config = target_config(host);
	struct rio_error error;
	int err;

	if (!key_file && !no_auth)
		usage_error("give --key FILE, or --no-auth if the server runs without a key");
	if (depth > 128)
		config.slots = depth < RIO_RPC_SLOTS_MAX ? depth : RIO_RPC_SLOTS_MAX;
	target->rio = open_device(depth);
	err = target_try_open(target, &config, &error);
	if (err)
		die("%s%s", error.text, err == -ENODEV ? "; without RDMA, use --proto tcp" : "");
}

struct rio_call target_call(const struct target *target, enum rio_diag_procedure procedure)
{
	return (struct rio_call){
		.session = target->session,
		.flags = RIO_CALL_IDEMPOTENT,
		.service = RIO_SERVICE_DIAG,
		.version = RIO_DIAG_VERSION,
		.procedure = procedure,
		.timeout_ms = timeout_ms,
	};
}

const char *target_failure(const struct target *target, const struct rio_call *call)
{
	static char text[512];
	struct rio_session_info info;

	if (!call->error && !call->status)
		return NULL;
	if (!call->error)
		snprintf(text, sizeof(text), "the server answered with status %u", call->status);
	else if (call->error == -EMSGSIZE)
		snprintf(text, sizeof(text), "%s (the limit is %u bytes)", rio_strerror(call->error),
			 target->max_payload);
	else if (!rio_session_query(target->rio, target->session, &info) &&
		 info.state != RIO_SESSION_CONNECTED && info.reason[0])
		snprintf(text, sizeof(text), "%s: %s", rio_strerror(call->error),
			 RIO_ESCAPED(info.reason));
	else
		return rio_strerror(call->error);
	return text;
}

const char *target_echo(const struct target *target, size_t size, uint64_t seed, uint64_t *ns)
{
	struct rio_call call = target_call(target, RIO_DIAG_ECHO);
	uint8_t *data = resize(NULL, size, 2);
	const char *failure;

	/* The period is a prime, so a page in the wrong place shows. */
	for (size_t i = 0; i < size; i++) {
		data[i] = (seed + i) % 251;
		data[size + i] = ~data[i];
	}
	call.payload = data;
	call.payload_len = size;
	call.reply = data + size;
	call.reply_max = size;

	*ns = now_ns();
	rio_call(target->rio, &call);
	*ns = now_ns() - *ns;
	failure = target_failure(target, &call);
	if (!failure && (call.reply_len != size || memcmp(data, data + size, size)))
		failure = "the echo differs from what was sent";
	free(data);
	return failure;
}
