// SPDX-License-Identifier: GPL-2.0
/* rio-testd: options, signals and the status socket. */
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/provider.h"
#include "common/parse.h"
#include "private.h"

#define KEYS_MAX 16

static const char usage[] =
	"usage: rio-testd (--key FILE... | --no-auth) [--listen ADDR] [--port N]\n"
	"       [--loop run|poll|level|edge|uring] [--ledger FILE] [--drain-ms N]\n"
	"       [--no-shared-receives] [--tcp-port N] [--SETTING N]...\n"
	"SETTING is a number in struct rio_server_config, such as lease-ms or depth.\n"
	"It prints \"ready\" once it listens. SIGTERM drains it, SIGHUP reloads the key\n"
	"files that still exist, and SIGUSR1 answers every waiting call. A key named\n"
	"\"denied\" may not use the service. The abstract socket rio-testd.PID gives counters.\n";

static struct rio_server_config config = { .size = sizeof(config) };
static struct rio_server *server;
static const char *key_paths[KEYS_MAX], *host, *ledger_path;
static loop_fn *loop = rio_server_run;
static uint32_t port, tcp_port, drain_ms = 5000, session_memory, receive_memory;
static size_t nr_keys;
static int signal_fd, status_fd;

static const struct {
	const char *name;
	uint32_t *value;
} numbers[] = {
	{ "port", &port },
	{ "tcp-port", &tcp_port },
	{ "drain-ms", &drain_ms },
	{ "max-payload", &config.max_payload },
	{ "depth", &config.depth },
	{ "slots", &config.slots },
	{ "lease-ms", &config.lease_ms },
	{ "keepalive-ms", &config.keepalive_ms },
	{ "handshake-ms", &config.handshake_ms },
	{ "stall-ms", &config.stall_ms },
	{ "loops", &config.loops },
	{ "poll-us", &config.poll_us },
	{ "large-inline", &config.large_inline },
	{ "max-sessions", &config.max_sessions },
	{ "max-handshakes", &config.max_handshakes },
	{ "session-memory", &session_memory },
	{ "receive-memory", &receive_memory },
};

#define NR_NUMBERS (int)(sizeof(numbers) / sizeof(*numbers))

static void take_number(int index, const char *text)
{
	uint32_t max = numbers[index].value == &port ? UINT16_MAX : UINT32_MAX;
	uint64_t value;

	if (rio_parse_size(text, 0, max, &value))
		errx(2, "--%s takes a number up to %u", numbers[index].name, max);
	*numbers[index].value = value;
}

static void take_option(int option)
{
	switch (option) {
	case 'k':
		if (nr_keys == KEYS_MAX)
			errx(2, "more than %d keys", KEYS_MAX);
		key_paths[nr_keys++] = optarg;
		break;
	case 'n':
		config.no_auth = true;
		break;
	case 'p':
		config.no_shared_receives = true;
		break;
	case 'a':
		host = optarg;
		break;
	case 'l':
		loop = loop_named(optarg);
		break;
	case 'f':
		ledger_path = optarg;
		break;
	case 'h':
	case '?':
		fputs(usage, option == 'h' ? stdout : stderr);
		exit(option == 'h' ? 0 : 2);
	default:
		take_number(option, optarg);
	}
}

static void parse_options(int argc, char **argv)
{
	struct option options[NR_NUMBERS + 8] = {
		[NR_NUMBERS] = { "key", required_argument, NULL, 'k' },
		{ "no-auth", no_argument, NULL, 'n' },
		{ "no-shared-receives", no_argument, NULL, 'p' },
		{ "listen", required_argument, NULL, 'a' },
		{ "loop", required_argument, NULL, 'l' },
		{ "ledger", required_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
	};
	int option;

	for (int i = 0; i < NR_NUMBERS; i++)
		options[i] = (struct option){ numbers[i].name, required_argument, NULL, i };
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1)
		take_option(option);
	if (optind < argc || config.no_auth == !!nr_keys)
		take_option('?');
	config.session_memory = session_memory;
	config.receive_memory = receive_memory;
}

static void reload_keys(void)
{
	const char *paths[KEYS_MAX] = {};
	size_t count = 0;

	for (size_t i = 0; i < nr_keys; i++)
		if (!access(key_paths[i], F_OK))
			paths[count++] = key_paths[i];
	rio_server_load_keys(server, paths, count);
}

static void take_signal(void *arg)
{
	struct signalfd_siginfo info;

	if (read(signal_fd, &info, sizeof(info)) < 0)
		return;
	if (info.ssi_signo == SIGHUP)
		reload_keys();
	else if (info.ssi_signo == SIGUSR1)
		service_release(0);
	else
		rio_server_drain(arg, drain_ms);
}

static void watch_signals(void)
{
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal_fd = signalfd(-1, &set, SFD_NONBLOCK);
	if (signal_fd < 0 || rio_server_watch(server, signal_fd, take_signal, server))
		err(1, "cannot watch for signals");
}

static void give_status(void *arg)
{
	int fd = accept(status_fd, NULL, NULL);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	const char *name;
	uint64_t value;

	if (!out)
		return;
	for (unsigned int i = 0; (name = rio_server_counter(arg, i, &value)); i++)
		fprintf(out, "%s %" PRIu64 "\n", name, value);
	service_report(out);
	fclose(out);
}

static void watch_status(void)
{
	struct sockaddr_un addr = { .sun_family = AF_UNIX };
	int len = sprintf(addr.sun_path + 1, "rio-testd.%d", getpid());

	status_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (status_fd < 0 ||
	    bind(status_fd, (void *)&addr, offsetof(struct sockaddr_un, sun_path) + 1 + len) ||
	    listen(status_fd, 16) || rio_server_watch(server, status_fd, give_status, server))
		err(1, "cannot open the status socket");
}

int main(int argc, char **argv)
{
	int ret;

	parse_options(argc, argv);
	if (rio_server_create(&config, &server) ||
	    rio_server_load_keys(server, key_paths, nr_keys))
		errx(1, "cannot create the server");
	watch_signals();
	watch_status();
	service_start(server, ledger_path);

	ret = test_listen(server, host, port);
	if (!ret && tcp_port)
		ret = rio_server_listen_tcp(server, host, tcp_port, 0);
	if (!ret) {
		puts("ready");
		fflush(stdout);
		ret = loop(server);
		if (ret)
			warnx("the loop failed: %s", strerror(-ret));
	}
	service_stop();
	rio_server_destroy(server);
	return !!ret;
}
