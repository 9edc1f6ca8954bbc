// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A client inside a libuv loop. A timer asks kv-server for one value, and each change
 * is printed. The server's death and return are events on the same descriptor.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <rio/librio.h>
#include <uv.h>

#include "kv.h"

#define PERIOD_MS 200

static struct rio *rio;
static char value[4096], shown[sizeof(value)];
static size_t shown_len;
static uv_timer_t timer;
static struct rio_call call = {
	.flags = RIO_CALL_IDEMPOTENT,
	.service = KV_SERVICE,
	.version = KV_VERSION,
	.procedure = KV_GET,
	.reply = value,
	.reply_max = sizeof(value),
};

static void ask(uv_timer_t *handle)
{
	int ret = rio_submit(rio, &(struct rio_call *){ &call }, 1);

	(void)handle;
	if (ret < 0)
		errx(1, "%s", rio_strerror(ret));
}

static void answered(void)
{
	if (call.error == -EMSGSIZE)
		errx(1, "the value has %u bytes, and the limit is %zu", call.reply_len, sizeof(value));
	if (call.error)
		errx(1, "%s", rio_strerror(call.error));
	if (call.reply_len != shown_len || memcmp(value, shown, shown_len)) {
		shown_len = call.reply_len;
		memcpy(shown, value, shown_len);
		fwrite(value, 1, shown_len, stdout);
		fflush(stdout);
	}
	uv_timer_start(&timer, ask, PERIOD_MS, 0);
}

static void session_changed(const struct rio_event *event)
{
	struct rio_session_info info;

	if (event->state == RIO_SESSION_ENDED && !rio_session_query(rio, event->session, &info))
		errx(1, "%s", info.reason);
	warnx(event->state == RIO_SESSION_CONNECTED ? "connected" : "the server is away");
}

static void readable(uv_poll_t *handle, int status, int events)
{
	struct rio_event event;

	(void)handle;
	(void)events;
	if (status < 0)
		errx(1, "%s", uv_strerror(status));
	while (rio_reap(rio, &event, 1, 0) > 0) {
		if (event.type == RIO_EVENT_CALL)
			answered();
		else
			session_changed(&event);
	}
}

int main(int argc, char **argv)
{
	struct rio_config config = { .port = KV_PORT, .no_wait = true };
	uv_loop_t *loop = uv_default_loop();
	struct rio_error error;
	uv_poll_t poll;

	if (argc != 4)
		errx(2, "usage: kv-watch HOST KEYFILE NAME");
	config.server = argv[1];
	config.key_file = argv[2];
	call.args = argv[3];
	call.args_len = strlen(argv[3]);

	if (rio_open(&rio, 0, &error))
		errx(1, "%s", error.text);
	call.session = rio_session_open(rio, &config, &error);
	if (call.session < 0)
		errx(1, "%s", error.text);
	if (uv_timer_init(loop, &timer) || uv_poll_init(loop, &poll, rio_fd(rio)) ||
	    uv_poll_start(&poll, UV_READABLE, readable))
		errx(1, "cannot set up the loop");
	ask(&timer);
	return uv_run(loop, UV_RUN_DEFAULT);
}
