// SPDX-License-Identifier: GPL-2.0
/* rioctl locks: the locks on this host's server, and who waits for them. */
#include <stdio.h>

#include "admin.h"

static bool json;

static const struct option_spec options[] = {
	{ "json", 0, OPTION_FLAG, &json, .help = "print JSON" },
	{ }
};

#define COLUMNS	"%-6s %-22s %-12s %-8s %-5s %-5s %-16s %-12s "

static void print_lock(const json_t *lock)
{
	const json_t *blocker = json_object_get(lock, "blocked_by");
	char client[24], pid[24], range[48], end[24] = "end", state[64] = "held";

	snprintf(client, sizeof(client), "%lld", number_of(lock, "client"));
	snprintf(pid, sizeof(pid), "%lld", number_of(lock, "pid"));
	if (json_is_integer(json_object_get(lock, "end")))
		snprintf(end, sizeof(end), "%lld", number_of(lock, "end"));
	snprintf(range, sizeof(range), "%lld-%s", number_of(lock, "start"), end);
	if (json_is_object(blocker))
		snprintf(state, sizeof(state), "waits for %lld", number_of(blocker, "client"));
	else if (flag_of(lock, "waiting"))
		snprintf(state, sizeof(state), "waits");

	printf(COLUMNS, client, SHOWN(lock, "address"), SHOWN(lock, "key"), pid, SHOWN(lock, "kind"),
	       SHOWN(lock, "type"), range, state);
	print_file_name(lock);
	putchar('\n');
}

static void print_locks(const json_t *answer)
{
	const json_t *locks = json_object_get(answer, "locks"), *lock;
	size_t i;

	if (json_array_size(locks))
		printf(COLUMNS "FILE\n", "CLIENT", "ADDRESS", "KEY", "PID", "KIND", "TYPE", "BYTES",
		       "STATE");
	else
		puts("no locks");
	json_array_foreach(locks, i, lock)
		print_lock(lock);
	if (flag_of(answer, "grace"))
		puts("The server has restarted, and new locks wait until clients have reclaimed theirs.");
}

int locks_main(int argc, char **argv)
{
	const struct syntax syntax = { "locks", "", 0, 0, { options, admin_options } };
	json_t *answer;

	parse_arguments(&syntax, argc, argv);
	answer = admin_ask("locks");
	if (json) {
		print_json_value(answer);
		putchar('\n');
	} else {
		print_locks(answer);
	}
	json_decref(answer);
	return EXIT_SUCCESS;
}
