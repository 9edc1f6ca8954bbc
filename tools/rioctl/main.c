// SPDX-License-Identifier: GPL-2.0
/* rioctl: looks at rio, tests it and administers it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/escape.h"
#include "common/parse.h"
#include "common/version.h"
#include "rioctl.h"

static const struct {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "ping", ping_main, "call a server, and time its answers" },
	{ "bench", bench_main, "measure the rate and the latency of calls" },
	{ "stat", stat_main, "show counters and sessions" },
	{ "calls", calls_main, "show the calls in flight, and what each awaits" },
	{ "trace", trace_main, "show what happens to each call" },
	{ "mounts", mounts_main, "show each mount's options, connections and health" },
	{ "restart", restart_main, "replace a mount's daemon with the installed one" },
	{ "abort", abort_main, "end a mount's session, and fail all that waits for it" },
	{ "exports", exports_main, "list what a server lets this host mount" },
	{ "clients", clients_main, "on a server: show its clients, and what they hold" },
	{ "locks", locks_main, "on a server: show the locks, and who waits for them" },
	{ "evict", evict_main, "on a server: end a client's session, and free its locks" },
	{ "keygen", keygen_main, "make a key file" },
	{ "doctor", doctor_main, "check this host, and the way to a server" },
};

static void list_commands(FILE *out)
{
	fputs("Usage: rioctl COMMAND [ARGUMENT]...\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fputs("\n'rioctl COMMAND --help' describes one; 'rioctl --version' shows the version.\n", out);
}

static int run(int argc, char **argv)
{
	const char *name = rio_trim(argv[0]);
	bool help = !strcasecmp(name, "help") || !strcmp(name, "--help") || !strcmp(name, "-h");

	if (help && argc > 1) {
		name = argv[0] = argv[1];
		argv[1] = "--help";
	} else if (help) {
		list_commands(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcasecmp(name, "version") || !strcmp(name, "--version") || !strcmp(name, "-V")) {
		puts("rioctl " RIO_RELEASE);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcasecmp(name, commands[i].name))
			return commands[i].main(argc, argv);
	fprintf(stderr, "rioctl: there is no command '%s'; 'rioctl --help' lists them\n",
		RIO_ESCAPED(name));
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		list_commands(stderr);
		return EXIT_USAGE;
	}
	status = run(argc - 1, argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && !interrupted)
		die("cannot write the output: %s", strerror(errno));
	return status;
}
