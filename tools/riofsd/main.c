// SPDX-License-Identifier: GPL-2.0
/* riofsd: exports folders to riofs clients. Start-up, signals and shutdown. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "admin.h"
#include "aliases.h"
#include "change.h"
#include "cluster/cluster.h"
#include "creds.h"
#include "desc.h"
#include "grace.h"
#include "handover.h"
#include "holder.h"
#include "listen.h"
#include "lock.h"
#include "log.h"
#include "options.h"
#include "reload.h"
#include "service.h"
#include "serving.h"
#include "stable.h"
#include "terms.h"
#include "ticker.h"
#include "watch.h"

#define EXIT_USAGE	2
#define FILES_FOR_STRANGERS	8192
#define FILES_FOR_LOOPS	2048	/* a sixth of them is enough for sixteen */

static struct rio_server *server;
static struct state state;
static sigset_t signals;
static int signal_fd, grace_timer;
static atomic_bool hurried;
static pthread_mutex_t drain_lock = PTHREAD_MUTEX_INITIALIZER;
static bool destroyed;		/* under drain_lock */

/* Any thread, even after the server has gone. */
static void drain(void)
{
	pthread_mutex_lock(&drain_lock);
	if (!destroyed)
		rio_server_drain(server, hurried ? 0 : options.drain_ms);
	pthread_mutex_unlock(&drain_lock);
}

static void on_signal(void *arg)
{
	struct signalfd_siginfo info;
	static bool draining;

	(void)arg;
	while (read(signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGHUP) {
			reload();
			continue;
		}
		say("%s", draining ? "stopping now" : "draining");
		sd_notify(0, "STOPPING=1");
		if (options.cluster)
			gateway_drain();
		hurried = draining;
		if (hurried)
			drain();
		else
			holders_drain(drain);
		locks_drain();
		draining = true;
	}
}

static void on_grace_timer(void *arg)
{
	uint64_t ticks;

	(void)arg;
	if (read(grace_timer, &ticks, sizeof(ticks)) > 0)
		grace_expire();
}

static int watch_signals_and_grace(void)
{
	struct itimerspec period = {
		.it_value = { options.grace_ms / 1000, options.grace_ms % 1000 * 1000000L },
	};
	int ticker = ticker_start();

	signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	grace_timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (signal_fd < 0 || grace_timer < 0 || timerfd_settime(grace_timer, 0, &period, NULL) ||
	    ticker < 0 || rio_server_watch(server, ticker, locks_tick, NULL) ||
	    rio_server_watch(server, signal_fd, on_signal, NULL) ||
	    rio_server_watch(server, grace_timer, on_grace_timer, NULL))
		return fail("cannot watch for signals: %m");
	return 0;
}

/*
 * Half of the descriptors are for the cache. A worker needs up to four more,
 * which makes a third; the rest is for the exports, the loops, the RDMA devices and TCP.
 */
static int share_out_descriptors(void)
{
	struct rlimit limit;
	char why[128];
	rlim_t files;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit))
		getrlimit(RLIMIT_NOFILE, &limit);
	files = limit.rlim_cur < 1 << 20 ? limit.rlim_cur : 1 << 20;
	serving_set_limit(files);
	if (serving_check_room(1, why, sizeof(why)))
		return fail("%s", why);

	/* A file with direct I/O has two. */
	descs_init(files / (options.direct_io ? 4 : 2));
	if (options.server.loops == RIO_SERVER_LOOPS_AUTO && files < FILES_FOR_LOOPS)
		options.server.loops = 1;
	/* Strangers on TCP can hold four times this many. */
	if (options.tcp_port && files < FILES_FOR_STRANGERS)
		options.server.max_handshakes = files / 32;
	return 0;
}

/* Before any thread exists, and before any RDMA descriptor is opened. */
static int prepare_process(void)
{
	int err;

	if (geteuid())
		return fail("must run as root, to act as each client's user");

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	watch_prepare();
	handover_prepare();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	/* With a mount on this host, reclaim may be waiting for our own writes. */
	if (prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0))
		say("PR_SET_IO_FLUSHER failed: %m; a mount on this same host may hang when memory is short");
	err = creds_init();
	return err ? fail("cannot set up credentials: %s", strerror(-err)) : 0;
}

static void log_from_library(void *arg, int priority, const char *line)
{
	(void)arg;
	(void)priority;
	fprintf(stderr, "riofsd: %s\n", line);
}

static int create_server(void)
{
	const struct rio_sized_service service = {
		sizeof(service), file_service, file_share_key, lease_counter,
	};
	int err;

	options.server.log = log_from_library;
	err = rio_server_create(&options.server, &server) ?:
	      rio_server_add_service_sized(server, &service);
	return err ? fail("cannot start the server: %s", strerror(-err)) : 0;
}

/* A session that has expired must be known to trust no lease. */
static int start_leases(void)
{
	if (!options.no_leases)
		lease_limits.term_ms = MIN(LEASE_TERM_MS, options.server.lease_ms);
	return terms_open(options.state_dir, options.port) || watch_start() || holders_start();
}

static int start(void)
{
	uint64_t seed[2];

	if (prepare_process() || share_out_descriptors() ||
	    (options.cluster && cluster_prepare()) || reload_prepare())
		return -1;
	/* Listening comes first: a start that fails should leave the state as it was. */
	if (create_server() || state_open(options.state_dir, options.port, &state) ||
	    listen_everywhere(server) ||
	    (options.nr_keys && aliases_open(options.state_path, options.port)) ||
	    (options.cluster && (cluster_open(&state) || gateway_start(server, &state))))
		return -1;

	arc4random_buf(seed, sizeof(seed));
	changes_init(seed[0]);
	/* A gateway gives each session a verifier of its own. */
	verifiers_init(options.cluster ? 0 : state.verifier ?: seed[1]);
	if (grace_start(&state, options.grace_ms, locks_retry) || start_leases() ||
	    serving_init(state.secret, rio_server_loops(server)) || reload_start(server) ||
	    watch_signals_and_grace())
		return -1;
	handover_start(server);
	admin_start(server);
	reload_announce();
	sd_notify(0, "READY=1");
	return 0;
}

/* If everything reached the disk, the next run keeps the verifier and nobody writes again. */
static int stop(void)
{
	bool synced;

	/* From here a hung disk can hold us up, so let another signal end that. */
	sigdelset(&signals, SIGHUP);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);

	admin_stop();
	service_freeze();
	grace_freeze();
	holders_freeze();
	if (options.cluster)
		gateway_freeze(server);
	pthread_mutex_lock(&drain_lock);
	destroyed = true;
	pthread_mutex_unlock(&drain_lock);
	rio_server_destroy(server);
	if (options.cluster)
		gateway_settle();
	handover_finish();
	reload_stop();
	watch_stop();
	holders_stop();
	synced = serving_stop();
	if (options.cluster)
		return gateway_stop(synced) || grace_stop(0) || !synced;
	return grace_stop(synced ? verifier_to_keep() : 0) || !synced;
}

int main(int argc, char **argv)
{
	int err;

	if (options_parse(argc, argv))
		return EXIT_USAGE;
	if (options.list_folders)
		return list_configuration() ? EXIT_FAILURE : EXIT_SUCCESS;
	if (options.check)
		return (options.cluster && cluster_prepare()) || check_configuration() ?
		       EXIT_FAILURE : EXIT_SUCCESS;
	if (start())
		return EXIT_FAILURE;
	err = rio_server_run(server);
	if (err)
		say("the event loop failed: %s", strerror(-err));
	return stop() || err ? EXIT_FAILURE : EXIT_SUCCESS;
}
