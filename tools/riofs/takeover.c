// SPDX-License-Identifier: GPL-2.0
/*
 * A daemon gets the mount's descriptors and its store from the supervisor. It cancels its
 * predecessor's calls, rebuilds from the store all that the kernel or the server knows by
 * number, and has FUSE send the unanswered requests again. Caches start empty.
 *
 * No step waits for the server, and each can be repeated by a daemon that follows.
 */
#include <linux/fuse.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "abandoned.h"
#include "alias.h"
#include "control.h"
#include "data.h"
#include "file_restore.h"
#include "lock_restore.h"
#include "log.h"
#include "loop.h"
#include "mount.h"
#include "ops.h"
#include "options.h"
#include "orphans.h"
#include "recall.h"
#include "request.h"
#include "session.h"
#include "store.h"
#include "takeover.h"
#include "uncommitted.h"
#include "unstable_records.h"

/* FUSE_NOTIFY_RESEND of Linux 6.9, which the host that compiles this may predate. */
#define NOTIFY_RESEND	7

/* A core dump would wait for every thread, and one may be waiting for the next daemon. */
static void crashed(int number)
{
	store->watch.signal = number;
	if (_Fork())
		kill(getpid(), SIGKILL);
	close_range(0, ~0U, 0);
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_crashes(void)
{
	static const int numbers[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGQUIT, SIGSEGV, 0 };

	for (const int *number = numbers; *number; number++)
		sigaction(*number, &(struct sigaction){ .sa_handler = crashed }, NULL);
}

/* The process's descriptors stay open while any thread is stuck. This thread's do not. */
static void *hold_life(void *moved)
{
	close_range(FD_LIFE + 1, ~0U, CLOSE_RANGE_UNSHARE);
	close_range(0, FD_LIFE - 1, CLOSE_RANGE_UNSHARE);
	sem_post(moved);
	for (;;)
		pause();
	return NULL;
}

static int report_ready(void)
{
	static sem_t moved;
	pthread_t thread;
	int err;

	sem_init(&moved, 0, 0);
	err = pthread_create(&thread, NULL, hold_life, &moved);
	if (err)
		return -err;
	while (sem_wait(&moved))
		continue;
	/* If the supervisor has died, a signal says so. */
	if (write(FD_LIFE, "", 1) < 0 && errno != EPIPE)
		return -errno;
	close(FD_LIFE);
	return 0;
}

/* libfuse serves nothing before INIT. The kernel ignores the second reply to it. */
static int resume_fuse(void)
{
	struct fuse_args args = FUSE_ARGS_INIT(1, (char *[]){ "riofs" });
	uint64_t init[sizeof(store->init) / sizeof(*store->init)];
	char device[32];

	snprintf(device, sizeof(device), "/dev/fd/%d", FD_FUSE);
	mnt.fuse_fd = FD_FUSE;
	mnt.fuse = fuse_session_new(&args, &riofs_ops, sizeof(riofs_ops), NULL);
	fuse_opt_free_args(&args);
	if (!mnt.fuse || fuse_session_mount(mnt.fuse, device))
		return -ENOMEM;
	memcpy(init, store->init, sizeof(init));
	fuse_session_process_buf(mnt.fuse, &(struct fuse_buf){ .size = store->init_len, .mem = init });
	return fuse_session_exited(mnt.fuse) ? -EPROTO : 0;
}

/* If the connection has ended meanwhile, the first worker finds that out. */
static int resend_requests(void)
{
	struct fuse_out_header notice = { .len = sizeof(notice), .error = NOTIFY_RESEND };

	return write(FD_FUSE, &notice, sizeof(notice)) < 0 && errno != ENODEV ? -errno : 0;
}

static int take_over(void)
{
	bool follows = store->watch.restarts;
	int err;

	data_path = &daemon_path;
	err = session_resume() ?: follows ? orphans_cancel() : 0;
	if (err)
		return err;
	mnt.supervisor = store->watch.supervisor;
	mount_load_settings();
	abandoned_start();
	err = nodes_restore() ?: backing_resume() ?: resume_fuse() ?: aliases_restore() ?:
	      records_restore() ?: requests_restore() ?: files_restore() ?: listings_restore() ?:
	      locks_restore() ?: recalls_restore();
	if (err)
		return err;
	control_write_record();
	return report_ready() ?: follows ? resend_requests() : 0;
}

int takeover_main(int argc, char **argv)
{
	int err;

	prctl(PR_SET_NAME, "riofs");
	/* Writeback may wait for us, so our allocations must not wait for it. */
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
	/*
	 * Any worker allocates nodes. With an arena each, one could not reuse what another
	 * frees.
	 */
	mallopt(M_ARENA_MAX, 1);
	mnt.mountpoint = argc == 3 ? argv[1] : "";
	mnt.fixed_options = argc == 3 ? argv[2] : "";
	if (getenv(SYSLOG_VARIABLE))
		log_to_syslog(mnt.mountpoint);
	if (store_open())
		return EXIT_MOUNT;
	if (!store->passthrough)
		uncommitted_tune_heap();
	catch_crashes();
	err = take_over();
	if (err)
		say("cannot take the mount over: %s", strerror(-err));
	/* Other threads may still be running, so nothing is torn down. */
	_exit(err ? EXIT_MOUNT : loop_run());
}
