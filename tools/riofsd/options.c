// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <rio/proto/poll.h>

#include "client.h"
#include "cluster/cluster.h"
#include "common/admin.h"
#include "common/parse.h"
#include "common/version.h"
#include "log.h"
#include "options.h"

struct options options = {
	.state_dir = RIO_STATE_DIR,
	.port = RIO_DEFAULT_PORT,
	.squash = true,
	.grace_ms = 45000,
	.drain_ms = 10000,
	.server.size = sizeof(options.server),
	.server.lease_ms = 90000,
	.server.alignment = 4096,
	.server.loops = RIO_SERVER_LOOPS_AUTO,
	.server.large_inline = 256,
};

static const char usage[] =
	"Usage: riofsd [OPTION]... (--key FILE... | --no-auth) DIR...\n"
	"       riofsd [OPTION]... (--key FILE... | --no-auth) --config FILE [DIR]...\n"
	"Export each DIR to riofs clients over RDMA, and over TCP if asked to.\n"
	"\n"
	"  --config FILE          export what this file says; SIGHUP reloads it\n"
	"  --check                report mistakes in the exports and keys, and exit\n"
	"  --folders              list the exported folders without looking at them, and exit\n"
	"  --listen ADDR          serve on this address; may be repeated (all)\n"
	"  --port N               serve on this port (7471)\n"
	"  --tcp                  serve over TCP too, even if there is no RDMA device\n"
	"  --tcp-port N           on this port; implies --tcp (7470)\n"
	"  --tls                  let TCP clients use TLS; implies --tcp, and needs --key\n"
	"  --key FILE             admit holders of this key; may be repeated, and may\n"
	"                         name a folder of *.key files; SIGHUP reloads them\n"
	"  --no-auth              admit anyone who can connect\n"
	"  --no-root-squash       let a client's root be root here\n"
	"  --read-only            refuse every change\n"
	"  --no-leases            let clients cache only for a fixed time\n"
	"  --direct-io            keep clients' direct I/O out of the page cache\n"
	"  --loops N              threads that serve connections (one for each CPU, to 16)\n"
	"  --poll MICROSECONDS    poll a busy connection this long; 0 is never (50)\n"
	"  --state DIR            keep state for restarts here (/var/lib/riofsd)\n"
	"  --cluster DIR          be one of several gateways, which share this folder\n"
	"  --fence COMMAND        cut off a gateway that has died, and take its clients\n"
	"  --lease SECONDS        keep a vanished client's locks this long (90)\n"
	"  --grace SECONDS        wait this long for locks to be reclaimed (45)\n"
	"  --drain SECONDS        wait this long for clients after SIGTERM (10)\n"
	"  --max-sessions N       clients at a time (4096)\n"
	"  --max-open-files N     open files for each client (65536)\n"
	"  --max-locks N          locked ranges for each client (8192)\n"
	"  --session-memory SIZE  buffers for each client (32M)\n"
	"  --help, --version\n";

static const struct option known[] = {
	{ "config", required_argument, NULL, 'c' },
	{ "check", no_argument, NULL, 'C' },
	{ "folders", no_argument, NULL, 'E' },
	{ "listen", required_argument, NULL, 'l' },
	{ "port", required_argument, NULL, 'p' },
	{ "tcp", no_argument, NULL, 't' },
	{ "tcp-port", required_argument, NULL, 'o' },
	{ "tls", no_argument, NULL, 'X' },
	{ "key", required_argument, NULL, 'k' },
	{ "no-auth", no_argument, NULL, 'A' },
	{ "no-root-squash", no_argument, NULL, 'R' },
	{ "read-only", no_argument, NULL, 'r' },
	{ "no-leases", no_argument, NULL, 'N' },
	{ "direct-io", no_argument, NULL, 'D' },
	{ "loops", required_argument, NULL, 'T' },
	{ "poll", required_argument, NULL, 'P' },
	{ "state", required_argument, NULL, 's' },
	{ "cluster", required_argument, NULL, 'G' },
	{ "fence", required_argument, NULL, 'F' },
	{ "lease", required_argument, NULL, 'e' },
	{ "grace", required_argument, NULL, 'g' },
	{ "drain", required_argument, NULL, 'd' },
	{ "max-sessions", required_argument, NULL, 'S' },
	{ "max-open-files", required_argument, NULL, 'O' },
	{ "max-locks", required_argument, NULL, 'L' },
	{ "session-memory", required_argument, NULL, 'M' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ NULL, 0, NULL, 0 },
};

static int number(const char *name, uint32_t min, uint32_t max, uint32_t *out)
{
	uint64_t value;

	if (rio_parse_number(optarg, min, max, &value))
		return fail("--%s takes a number from %u to %u, not '%s'", name, min, max, optarg);
	*out = value;
	return 0;
}

static int seconds(const char *name, uint32_t min_ms, uint32_t *ms)
{
	if (rio_parse_seconds(optarg, ms) || *ms < min_ms)
		return fail("--%s takes a time in seconds, at least %u, not '%s'", name,
			    min_ms / 1000, optarg);
	return 0;
}

/* Files are read again, and the fence is run, after the working directory has changed. */
static int note_start_dir(void)
{
	options.start_dir = options.start_dir ?: get_current_dir_name();
	return options.start_dir ? 0 : fail("cannot find the working directory: %m");
}

static int make_absolute(const char *path, char **full)
{
	bool relative = path[0] != '/';

	if (relative && note_start_dir())
		return -1;
	if (asprintf(full, "%s%s%s", relative ? options.start_dir : "", relative ? "/" : "", path) < 0)
		return fail("cannot find %s: %m", path);
	return 0;
}

static int add_key(const char *path)
{
	if (options.nr_keys == KEYS_MAX)
		return fail("too many keys: the limit is %d", KEYS_MAX);
	return make_absolute(path, &options.keys[options.nr_keys++]);
}

static int take_limit(int letter, const char *name)
{
	switch (letter) {
	case 'e':
		return seconds(name, 1000, &options.server.lease_ms);
	case 'g':
		return seconds(name, 0, &options.grace_ms);
	case 'd':
		return seconds(name, 0, &options.drain_ms);
	case 'T':
		return number(name, 1, RIO_SERVER_LOOPS_MAX, &options.server.loops);
	case 'P':
		return number(name, 0, RIO_POLL_MAX_US, &options.server.poll_us);
	case 'S':
		return number(name, 1, 4096, &options.server.max_sessions);
	case 'O':
		return number(name, 1, 1 << 24, &client_limits.opens);
	case 'L':
		return number(name, 1, 1 << 20, &client_limits.locks);
	default:
		if (rio_parse_size(optarg, 4 << 20, 1ULL << 40, &options.server.session_memory))
			return fail("--%s takes a size of at least 4M, not '%s'", name, optarg);
		return 0;
	}
}

static int take(int letter, const char *name)
{
	uint32_t port;

	switch (letter) {
	case 'c':
		if (options.config)
			return fail("--config was given twice");
		return make_absolute(optarg, &options.config);
	case 'C':
		options.check = true;
		return 0;
	case 'E':
		options.list_folders = true;
		return 0;
	case 'l':
		if (options.nr_listen == LISTEN_MAX)
			return fail("too many addresses: the limit is %d", LISTEN_MAX);
		options.listen[options.nr_listen++] = optarg;
		return 0;
	case 'p':
	case 'o':
		if (number(name, 1, UINT16_MAX, &port))
			return -1;
		*(letter == 'p' ? &options.port : &options.tcp_port) = port;
		return 0;
	case 't':
	case 'X':
		options.tls |= letter == 'X';
		options.tcp_port = options.tcp_port ?: RIO_DEFAULT_TCP_PORT;
		return 0;
	case 'k':
		return add_key(optarg);
	case 'A':
		options.server.no_auth = true;
		return 0;
	case 'R':
		options.squash = false;
		return 0;
	case 'r':
		options.read_only = true;
		return 0;
	case 'N':
		options.no_leases = true;
		return 0;
	case 'D':
		options.direct_io = true;
		return 0;
	case 's':
		options.state_dir = optarg;
		return 0;
	case 'G':
		if (options.cluster)
			return fail("--cluster was given twice");
		options.no_leases = true;
		return *optarg ? make_absolute(optarg, &options.cluster) :
				 fail("--cluster needs a folder");
	case 'F':
		options.fence = rio_trim(optarg);
		return *options.fence ? note_start_dir() : fail("--fence needs a command");
	case 'h':
		fputs(usage, stdout);
		exit(0);
	case 'V':
		puts("riofsd " RIO_RELEASE);
		exit(0);
	default:
		return take_limit(letter, name);
	}
}

static bool is_file(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISREG(st.st_mode);
}

int options_parse(int argc, char **argv)
{
	int letter, index = 0;
	bool after_key = false;

	options.dirs = argv;
	/* With one processor, polling would only keep it from the work that is awaited. */
	options.server.poll_us = get_nprocs() > 1 ? RIO_POLL_DEFAULT_US : 0;
	/* In order, so that "--key a.key b.key /export" and "--key *.key" work. */
	while ((letter = getopt_long(argc, argv, "-:h", known, &index)) != -1) {
		if (letter == ':')
			return fail("%s needs a value; see riofsd --help", argv[optind - 1]);
		if (letter == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
			return fail("unknown option '-%c'; see riofsd --help", optopt);
		if (letter == '?')
			return fail("unknown option '%s'; see riofsd --help", argv[optind - 1]);
		if (letter == 1 && after_key && is_file(optarg))
			letter = 'k';
		after_key = letter == 'k';
		if (letter == 1)
			options.dirs[options.nr_dirs++] = optarg;
		else if (take(letter, known[index].name))
			return -1;
	}
	while (optind < argc)
		options.dirs[options.nr_dirs++] = argv[optind++];

	if (options.nr_keys && options.server.no_auth)
		return fail("--key and --no-auth contradict each other; give one");
	if (options.tls && options.server.no_auth)
		return fail("--tls needs a key, so it cannot go with --no-auth");
	if (options.fence && !options.cluster)
		return fail("--fence has no effect without --cluster");
	if (options.cluster && options.drain_ms > CLUSTER_DRAIN_MAX_MS)
		return fail("with --cluster, --drain takes at most %d seconds, or the others would fence this gateway",
			    CLUSTER_DRAIN_MAX_MS / 1000);
	if (!options.nr_keys && !options.server.no_auth && !options.check && !options.list_folders)
		return fail("no key: give --key FILE (make one with rioctl keygen FILE), or --no-auth to admit anyone");
	if (!options.nr_dirs && !options.config && !options.list_folders)
		return fail("nothing to export: name a folder, or give --config; see riofsd --help");
	for (unsigned int i = 0; i < options.nr_dirs; i++)
		if (options.dirs[i][0] != '/' && note_start_dir())
			return -1;
	return make_absolute(options.state_dir, &options.state_path);
}
