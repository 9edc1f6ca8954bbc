// SPDX-License-Identifier: GPL-2.0
/*
 * Threads. A request keeps its worker for as long as it waits, and there is
 * always one more worker to take the next, so a request that waits for a lock or
 * for a stuck disk holds up no other. The main thread watches over them.
 *
 * libfuse's own loop would not do: after "umount -f" it joins its workers, and
 * gives no chance to wake those that wait for the server.
 */
#include <linux/fuse.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "abandoned.h"
#include "buffer.h"
#include "caller.h"
#include "common/record.h"
#include "control.h"
#include "data.h"
#include "file.h"
#include "lock_recovery.h"
#include "log.h"
#include "loop.h"
#include "mount.h"
#include "recall.h"
#include "request.h"
#include "session.h"
#include "supervisor.h"
#include "trust.h"

#define IDLE_WORKERS_MAX	8

static _Atomic unsigned int idle_workers;
static int ended_fd;

static void *work(void *unused);

static int start_thread(void *(*run)(void *unused))
{
	pthread_t thread;
	int err = pthread_create(&thread, NULL, run, NULL);

	if (err)
		say_limited("cannot start a thread: %s", strerror(err));
	return err ?: pthread_detach(thread);
}

static int add_worker(void)
{
	int err;

	idle_workers++;
	err = start_thread(work);
	if (err)
		idle_workers--;
	return err;
}

static void serve(void *buffer)
{
	for (;;) {
		ssize_t len = read(FD_FUSE, buffer, REQUEST_MAX);
		const struct fuse_in_header *in = buffer;

		if (len < 0 && (errno == EINTR || errno == ENOENT))
			continue;
		if (len <= 0) {
			eventfd_write(ended_fd, 1);
			return;
		}
		if (!--idle_workers)
			add_worker();
		request_begin(in);
		caller_begin((pid_t)in->pid, in->opcode == FUSE_FLUSH);
		fuse_session_process_buf(mnt.fuse, &(struct fuse_buf){ .size = len, .mem = buffer });
		trust_replied();
		request_end(in);
		caller_end();
		if (idle_workers >= IDLE_WORKERS_MAX)
			return;
		idle_workers++;
	}
}

/* Without memory a worker waits for some, since it is counted on to take the next request. */
static void *work(void *unused)
{
	struct buffer buffer = {};

	while ((!buffer.mem && buffer_init(&buffer)) || request_thread_begin()) {
		say_limited("a worker is waiting for memory");
		sleep(1);
	}
	serve(buffer.mem);
	request_thread_end();
	buffer_destroy(&buffer);
	return unused;
}

/*
 * FUSE says only that the connection is gone. After a plain unmount, closing our
 * descriptors lets unwritten data drain. "umount -f" on a busy mount leaves it
 * in place, dead, with processes that wait in rio.ko and must fail now.
 */
static void abort_if_forced(void)
{
	if (files_count() && mount_was_aborted()) {
		say("the mount was aborted with %u files open", files_count());
		rio_session_abort(session.rio, session.handle);
	}
}

static int open_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, ORPHANED_SIGNAL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

/* In the foreground, the supervisor is the process that a user knows and kills. */
static bool signal_ends_mount(int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return false;
	if (info.ssi_signo != ORPHANED_SIGNAL)
		return true;
	if (getppid() == mnt.supervisor)
		return false;
	if (store->foreground) {
		mount_abort();
		rio_record_remove(session.id);
		_exit(EXIT_FAILURE);
	}
	say("the supervisor has died; until the next mount, this daemon cannot be replaced");
	return false;
}

static int watch(int signals, int callers)
{
	enum { SIGNALS, ENDED, SESSION, CALLERS, CONTROL, NR_FDS };
	struct pollfd fds[NR_FDS] = {
		[SIGNALS] = { .fd = signals, .events = POLLIN },
		[ENDED] = { .fd = ended_fd, .events = POLLIN },
		[SESSION] = { .fd = rio_fd(session.rio), .events = POLLIN },
		[CALLERS] = { .fd = callers, .events = POLLIN },
		[CONTROL] = { .fd = store->has_socket ? FD_SOCKET : -1, .events = POLLIN },
	};
	struct rio_event event;

	while (!fds[ENDED].revents) {
		if (poll(fds, NR_FDS, callers_watch()) < 0) {
			if (errno == EINTR)
				continue;
			say("poll: %m");
			return EXIT_FAILURE;
		}
		if (fds[SIGNALS].revents && signal_ends_mount(signals))
			break;
		if (fds[CONTROL].revents)
			control_accept();
		if (!fds[SESSION].revents || rio_reap(session.rio, &event, 1, 0) != 1)
			continue;
		if (event.type == RIO_EVENT_SETTLED) {
			abandoned_settled(event.call);
		} else if (session_update(&event)) {
			lock_recovery_start();
			recalls_new_epoch();
		}
	}
	if (fds[ENDED].revents)
		abort_if_forced();
	return EXIT_SUCCESS;
}

int loop_run(void)
{
	int signals = open_signals(), callers = callers_start();
	int status = EXIT_FAILURE;

	ended_fd = eventfd(0, EFD_CLOEXEC);
	if (signals < 0 || callers < 0 || ended_fd < 0)
		say("cannot set up the event loop: %m");
	else if (!start_thread(lock_recovery_run) && !start_thread(recalls_run) && !add_worker())
		status = watch(signals, callers);
	if (status)
		return status;
	mount_detach();
	if (getppid() != mnt.supervisor)
		mount_abort();
	STORE_SET(store->watch.verdict, VERDICT_END);
	return status;
}
