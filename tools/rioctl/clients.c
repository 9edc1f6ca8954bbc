// SPDX-License-Identifier: GPL-2.0
/* rioctl clients: who uses this host's server, what they hold, and how busy they are. */
#include <stdio.h>

#include "admin.h"

static bool json, files;
static uint32_t interval_ms = 1000;

static const struct option_spec options[] = {
	{ "json", 0, OPTION_FLAG, &json, .help = "print JSON" },
	{ "files", 'f', OPTION_FLAG, &files, .help = "list each client's open files" },
	{ "interval SECONDS", 'i', OPTION_SECONDS, &interval_ms,
	  .help = "measure the rates for so long; 0 leaves them out (1)" },
	{ }
};

/* A client that has come meanwhile, or to a new server, has made all its calls since. */
static void add_rates(json_t *clients, const json_t *earlier, double seconds)
{
	static const char *const names[] = { "calls", "read_bytes", "written_bytes" };
	json_t *client;
	size_t i;

	json_array_foreach(clients, i, client) {
		const json_t *before = find_same(earlier, client, "id");
		json_t *rates = json_object();

		if (number_of(before, "calls") > number_of(client, "calls"))
			before = NULL;
		for (size_t n = 0; n < ARRAY_SIZE(names); n++) {
			json_int_t change = number_of(client, names[n]) -
					    number_of(before, names[n]);

			json_object_set_new(rates, names[n], json_real(change / seconds));
		}
		json_object_set_new(client, "per_second", rates);
	}
}

static double rate_of(const json_t *client, const char *name)
{
	return json_real_value(json_object_get(json_object_get(client, "per_second"), name));
}

static void print_client(const json_t *client)
{
	const json_t *item;
	size_t i;

	printf("client %lld: %s, key %s, %lld connection(s), for %lld s\n", number_of(client, "id"),
	       SHOWN(client, "address"), SHOWN(client, "key"), number_of(client, "connections"),
	       number_of(client, "seconds"));
	json_array_foreach(json_object_get(client, "mounts"), i, item)
		printf("  mount  %s (%s, squash %s)\n", SHOWN(item, "path"), SHOWN(item, "access"),
		       SHOWN(item, "squash"));
	printf("  holds  %lld open file(s), %lld lock(s), %lld lease(s); waits for %lld lock(s)\n",
	       number_of(client, "open_files"), number_of(client, "locks"),
	       number_of(client, "leases"), number_of(client, "lock_waits"));
	if (interval_ms)
		printf("  rates  %.0f calls/s, %.1f MiB/s read, %.1f MiB/s written\n",
		       rate_of(client, "calls"), rate_of(client, "read_bytes") / (1 << 20),
		       rate_of(client, "written_bytes") / (1 << 20));
	json_array_foreach(json_object_get(client, "files"), i, item) {
		printf("  %-6s ", flag_of(item, "writing") ? "writes" : "reads");
		print_file_name(item);
		putchar('\n');
	}
}

int clients_main(int argc, char **argv)
{
	const struct syntax syntax = { "clients", "", 0, 0, { options, admin_options } };
	json_t *before = NULL, *now, *clients, *client;
	uint64_t start = 0, end;
	size_t i;

	parse_arguments(&syntax, argc, argv);
	if (interval_ms) {
		start = now_ns();
		before = admin_ask("clients");
		if (json_array_size(json_object_get(before, "clients")))
			sleep_until(start + interval_ms * NS_PER_MS);
	}
	end = now_ns();
	now = admin_ask(files ? "files" : "clients");
	clients = json_object_get(now, "clients");
	if (before)
		add_rates(clients, json_object_get(before, "clients"), (end - start) / 1e9);

	if (json) {
		print_json_value(now);
		putchar('\n');
	} else {
		json_array_foreach(clients, i, client)
			print_client(client);
		if (!json_array_size(clients))
			puts("no clients");
	}
	json_decref(before);
	json_decref(now);
	return EXIT_SUCCESS;
}
