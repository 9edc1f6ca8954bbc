// SPDX-License-Identifier: GPL-2.0
/* rioctl evict: ends sessions on this host's server, which frees their locks and open files. */
#include <stdio.h>
#include <string.h>

#include "admin.h"
#include "common/address.h"
#include "common/parse.h"

#define PATIENCE_NS	(10 * NS_PER_SECOND)
#define POLL_NS		(20 * NS_PER_MS)
#define ADDRESSES_MAX	16

static bool json;
static const char *key;

static const struct option_spec options[] = {
	{ "key-name NAME", 0, OPTION_TEXT, &key, .help = "every client that has this key" },
	{ "json", 0, OPTION_FLAG, &json, .help = "print JSON" },
	{ }
};

/* What the operand names. An address with port 0 stands for any port. */
static uint64_t id;
static struct sockaddr_storage addresses[ADDRESSES_MAX];
static int nr_addresses;

static void parse_operand(const char *text)
{
	char why[512];

	if (!text == !key)
		usage_error("name the client by its number, by its address, or with --key-name");
	if (!text || !rio_parse_number(text, 0, INT64_MAX, &id))
		return;
	nr_addresses = rio_address_resolve(text, 0, addresses, ADDRESSES_MAX, why, sizeof(why));
	if (nr_addresses < 0)
		usage_error("%s", why);
}

static bool has_address(const char *peer, const struct sockaddr_storage *address)
{
	char wanted[RIO_ADDRESS_TEXT_MAX];
	size_t len = strlen(rio_address_format(address, wanted));

	return strcmp(wanted + len - 2, ":0") ? !strcmp(peer, wanted) : !strncmp(peer, wanted, len - 1);
}

static bool is_named(const json_t *client)
{
	const char *own_key = json_string_value(json_object_get(client, "key"));

	if (key)
		return own_key && !strcmp(own_key, key);
	for (int i = 0; i < nr_addresses; i++)
		if (has_address(text_of(client, "address"), &addresses[i]))
			return true;
	return (uint64_t)number_of(client, "id") == id;
}

static bool evict(const json_t *client)
{
	char request[32];
	json_t *answer;
	bool done;

	snprintf(request, sizeof(request), "evict %lld", number_of(client, "id"));
	answer = admin_ask(request);
	done = flag_of(answer, "evicted");
	json_decref(answer);
	return done;
}

static bool any_is_left(const json_t *evicted)
{
	json_t *answer = admin_ask("clients");
	const json_t *client;
	bool left = false;
	size_t i;

	json_array_foreach(evicted, i, client)
		left |= !!find_same(json_object_get(answer, "clients"), client, "id");
	json_decref(answer);
	return left;
}

static void print_evicted(const json_t *evicted)
{
	const json_t *client;
	size_t i;

	if (json) {
		fputs("{\"evicted\": ", stdout);
		print_json_value(evicted);
		puts("}");
		return;
	}
	json_array_foreach(evicted, i, client)
		printf("evicted client %lld: %s, key %s, with %lld open file(s) and %lld lock(s)\n",
		       number_of(client, "id"), SHOWN(client, "address"), SHOWN(client, "key"),
		       number_of(client, "open_files"), number_of(client, "locks"));
}

int evict_main(int argc, char **argv)
{
	const struct syntax syntax = { "evict", "[NUMBER | ADDRESS]", 0, 1,
				       { options, admin_options } };
	json_t *answer, *client, *evicted;
	const char *failure = NULL;
	uint64_t deadline;
	size_t i;

	parse_operand(*parse_arguments(&syntax, argc, argv));
	answer = admin_ask("clients");
	evicted = json_array();
	json_array_foreach(json_object_get(answer, "clients"), i, client)
		if (is_named(client) && evict(client))
			json_array_append(evicted, client);
	print_evicted(evicted);
	if (!json_array_size(evicted))
		failure = "there is no such client; 'rioctl clients' lists them";

	/* A session ends only after its calls have. */
	deadline = now_ns() + PATIENCE_NS;
	while (!failure && any_is_left(evicted)) {
		sleep_until(now_ns() + POLL_NS);
		if (now_ns() > deadline)
			failure = "a call is still running, perhaps on a hung disk; its client's locks go when it ends";
	}
	json_decref(evicted);
	json_decref(answer);
	if (failure)
		die("%s", failure);
	return EXIT_SUCCESS;
}
