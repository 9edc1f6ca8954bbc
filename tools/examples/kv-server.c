// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Serves kv.h from memory, to the holders of the given keys. */
#include <err.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <rio-server.h>

#include "kv.h"

#define STORE_MAX	(256 << 20)
#define DRAIN_MS	5000

struct item {
	char name[RIO_RPC_ARGS_MAX];
	size_t name_len, len;
	char value[];
};

/* Handlers run on the loop, one at a time, so nothing needs a lock. */
static struct rio_server *server;
static void *tree;
static size_t stored;

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct item, len));
}

static void forget(struct item *item)
{
	stored -= sizeof(*item) + item->len;
	free(item);
}

static enum kv_status put(const struct item *wanted, const void *value, size_t len)
{
	size_t size = sizeof(*wanted) + len;
	struct item *item = stored + size <= STORE_MAX ? malloc(size) : NULL;
	struct item **place;

	if (!item)
		return KV_FULL;
	*item = *wanted;
	item->len = len;
	if (len)
		memcpy(item->value, value, len);
	place = tsearch(item, &tree, compare);
	if (!place) {
		free(item);
		return KV_FULL;
	}
	stored += size;
	if (*place != item)
		forget(*place);
	*place = item;
	return KV_OK;
}

/* If the value does not fit, the caller is told its length, and nothing is taken. */
static void get(struct rio_request *req, const struct item *wanted)
{
	struct item **place = tfind(wanted, &tree, compare);
	struct item *item = place ? *place : NULL;
	size_t len = item ? item->len : 0;
	enum kv_status status = item ? KV_OK : KV_MISSING;

	if (len && len <= req->reply_max)
		memcpy(req->reply, item->value, len);
	if (item && len <= req->reply_max && req->procedure == KV_TAKE) {
		tdelete(item, &tree, compare);
		forget(item);
	}
	rio_request_reply(req, status, NULL, 0, len);
}

static void handle(void *arg, struct rio_request *req)
{
	struct item wanted = { .name_len = req->args_len };

	(void)arg;
	memcpy(wanted.name, req->args, req->args_len);
	if (req->procedure == KV_PUT)
		rio_request_reply(req, put(&wanted, req->payload, req->payload_len), NULL, 0, 0);
	else
		get(req, &wanted);
}

static void stop(int signal)
{
	(void)signal;
	rio_server_drain(server, DRAIN_MS);
}

int main(int argc, const char *const *argv)
{
	const struct rio_server_config config = { .size = RIO_SERVER_CONFIG_SIZE_VER0 };
	const struct rio_service service = {
		.id = KV_SERVICE,
		.version = KV_VERSION,
		.nr_procedures = KV_PROCEDURES,
		.bulk_procedures = 1 << KV_PUT,
		.handle = handle,
	};
	int ret;

	if (argc < 2)
		errx(2, "usage: kv-server KEYFILE...");
	ret = rio_server_create(&config, &server);
	if (ret)
		errx(1, "cannot create a server: %s", strerror(-ret));
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = stop }, NULL);

	/* Loading keys and listening log why they fail. */
	ret = rio_server_add_service(server, &service) ?:
	      rio_server_load_keys(server, argv + 1, argc - 1) ?:
	      rio_server_listen(server, NULL, KV_PORT) ?:
	      rio_server_run(server);
	signal(SIGTERM, SIG_IGN);
	rio_server_destroy(server);
	return !!ret;
}
