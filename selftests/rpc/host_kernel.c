// SPDX-License-Identifier: GPL-2.0
/* The module's server, through the parameters of rio_ktestd.ko. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/provider.h"
#include "host_ops.h"

#define PARAMETERS "/sys/module/rio_ktestd/parameters"

static const char *hex(const uint8_t *first, const uint8_t *second)
{
	static char text[4 * PEER_KEY_SIZE + 1];
	char *end = text;

	for (int i = 0; i < PEER_KEY_SIZE; i++)
		end += sprintf(end, "%02x", first[i]);
	for (int i = 0; second && i < PEER_KEY_SIZE; i++)
		end += sprintf(end, "%02x", second[i]);
	return text;
}

static void unload(void)
{
	if (syscall(SYS_delete_module, "rio_ktestd", 0) && errno != ENOENT)
		peer_fail("rio_ktestd cannot be unloaded: %s", strerror(errno));
}

static int start(struct rio_server_config *c, const uint8_t *key)
{
	/* The case before may have failed half way. */
	unload();
	run("modprobe rio_ktestd port=%u depth=%u slots=%u lease_ms=%u keepalive_ms=%u "
	    "handshake_ms=%u stall_ms=%u max_handshakes=%u no_shared_receives=%d "
	    "lane_memory=%u tcp=%d %s%s",
	    host_port, c->depth, c->slots, c->lease_ms, c->keepalive_ms, c->handshake_ms,
	    c->stall_ms, c->max_handshakes, c->no_shared_receives,
	    (unsigned int)c->session_memory, over_tcp(), key ? "keys=" : "",
	    key ? hex(key, NULL) : "");
	return 0;
}

static void stop(void)
{
	static const char * const gauges[] = {
		"sessions", "requests", "cached_replies", "pages", "receives", "shared_queues",
	};

	unload();
	for (size_t i = 0; i < sizeof(gauges) / sizeof(*gauges); i++)
		host_wait_counter(gauges[i], 0);
}

static void set_keys(const uint8_t *first, const uint8_t *second)
{
	run("echo %s >" PARAMETERS "/keys", hex(first, second));
}

static void hold(bool on)
{
	write_setting(PARAMETERS, "hold", on);
}

static void set_paused(bool on)
{
	set_hook("pause_server", on);
}

static void drain(void)
{
	write_setting(PARAMETERS, "drain", 0);
}

static bool is_drained(void)
{
	return !host_counter("connections");
}

static uint64_t read_counter(const char *name)
{
	char full[64];

	if (!strcmp(name, "runs") || !strcmp(name, "held") || !strcmp(name, "interrupts"))
		return read_setting(PARAMETERS, name);
	snprintf(full, sizeof(full), "server_%s", name);
	return counter(full);
}

static bool has_logged(const char *text)
{
	return kernel_logged("rio: server: .*%s", text);
}

const struct host_ops host_kernel = {
	.start = start,
	.stop = stop,
	.set_keys = set_keys,
	.hold = hold,
	.pause = set_paused,
	.drain = drain,
	.is_drained = is_drained,
	.counter = read_counter,
	.has_logged = has_logged,
};
