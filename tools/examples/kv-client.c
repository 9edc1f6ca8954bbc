// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* One blocking call to kv-server. Values come from stdin and go to stdout. */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include <rio/librio.h>
#include <rio/wire.h>

#include "kv.h"

#define USAGE "usage: kv-client HOST KEYFILE get|put|take NAME"

static char value[RIO_PAYLOAD_MAX + 1];

static void prepare(struct rio_call *call, const char *verb, size_t max)
{
	if (!strcasecmp(verb, "put")) {
		call->procedure = KV_PUT;
		call->payload = value;
		call->payload_len = fread(value, 1, max + 1, stdin);
		if (ferror(stdin))
			err(1, "stdin");
		if (call->payload_len > max)
			errx(1, "a value has at most %zu bytes", max);
		return;
	}
	call->reply = value;
	call->reply_max = max;
	if (!strcasecmp(verb, "take")) {
		call->procedure = KV_TAKE;
	} else if (!strcasecmp(verb, "get")) {
		call->procedure = KV_GET;
		call->flags = RIO_CALL_IDEMPOTENT;
	} else {
		errx(2, USAGE);
	}
}

int main(int argc, char **argv)
{
	struct rio_call call = { .service = KV_SERVICE, .version = KV_VERSION, .timeout_ms = 30000 };
	struct rio_config config = { .port = KV_PORT };
	struct rio_session_info info;
	struct rio_error error;
	struct rio *rio;

	if (argc != 5)
		errx(2, USAGE);
	config.server = argv[1];
	config.key_file = argv[2];
	call.args = argv[4];
	call.args_len = strlen(argv[4]);
	if (call.args_len > RIO_RPC_ARGS_MAX)
		errx(1, "a name has at most %d bytes", RIO_RPC_ARGS_MAX);

	if (rio_open(&rio, 0, &error))
		errx(1, "%s", error.text);
	call.session = rio_session_open(rio, &config, &error);
	if (call.session < 0)
		errx(1, "%s", error.text);
	rio_session_query(rio, call.session, &info);
	prepare(&call, argv[3], info.max_payload);
	rio_call(rio, &call);
	rio_close(rio);

	/* The error is rio's, and the status is the service's. */
	if (call.error)
		errx(1, "%s; the call %s", rio_strerror(call.error),
		     call.outcome == RIO_DID_NOT_RUN ? "did not run" : "may have run");
	if (call.status != KV_OK)
		errx(1, call.status == KV_MISSING ? "no such name" : "the store is full");
	if (fwrite(value, 1, call.reply_len, stdout) != call.reply_len || fflush(stdout))
		err(1, "stdout");
	return 0;
}
