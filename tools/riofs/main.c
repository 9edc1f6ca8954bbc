// SPDX-License-Identifier: GPL-2.0
/*
 * riofs: mounts a directory that riofsd exports.
 *
 * This file sets the mount up. loop.c then gives each FUSE request a thread, whose handler
 * (ops.h) makes blocking calls (call.c) on the session (session.c). File data takes one of
 * the two paths of data.h.
 */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abandoned.h"
#include "call.h"
#include "clock.h"
#include "common/escape.h"
#include "data.h"
#include "log.h"
#include "loop.h"
#include "mount.h"
#include "ops.h"
#include "options.h"
#include "recall.h"
#include "server_features.h"
#include "session.h"
#include "statfs.h"
#include "watchdog.h"

/* Only the child returns, with a pipe for leave_terminal(). */
static int fork_and_wait(void)
{
	int ready[2], status;
	pid_t child;
	char byte;

	child = pipe2(ready, O_CLOEXEC) ? -1 : fork();
	if (child < 0) {
		say("cannot start the daemon: %m");
		exit(EXIT_MOUNT);
	}
	close(ready[!!child]);
	if (!child)
		return ready[1];
	if (read(ready[0], &byte, 1) == 1)
		exit(0);
	if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
		say("the daemon died: %s", strsignal(WTERMSIG(status)));
	exit(EXIT_MOUNT);
}

static int leave_terminal(int ready)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0 || setsid() < 0 || chdir("/")) {
		say("cannot start the daemon: %m");
		return -1;
	}
	log_to_syslog(mnt.mountpoint);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
	return write(ready, "", 1) == 1 ? close(ready) : -1;
}

static int find_export(struct options *o)
{
	struct call c = {
		.proc = RIO_FS_MOUNT,
		.data = o->export,
		.data_len = strlen(o->export),
		.quiet = true,
		.timeout_ms = MAX(o->session.connect_timeout_ms, MOUNT_TIMEOUT_MS),
	};
	int err = call_run(&c);
	uint32_t flags = le32toh(c.res.mount.flags);
	const char *why = strerror(-err);

	if (!err) {
		node_set_root(&c.res.mount.root);
		mnt.squashed = flags & RIO_FS_MOUNT_SQUASH;
		return flags & RIO_FS_MOUNT_RDONLY ? fuse_opt_add_opt(&o->fuse, "ro") : 0;
	}
	if (c.rio_error)
		why = rio_strerror(c.rio_error);
	else if (err == -ENOENT)
		why = "the server does not export it, or it does not exist";
	else if (err == -EACCES)
		why = "the server does not allow this client to use it";
	say("cannot mount %s: %s", RIO_ESCAPED(o->source), why);
	return -1;
}

/*
 * The server checks every call, but a cached name is used without one. Only
 * default_permissions keeps a user out of a directory that another has walked.
 */
static int mount_fuse(struct options *o)
{
	char *argv[] = { "riofs", "-o", NULL, NULL };
	struct fuse_args args = FUSE_ARGS_INIT(3, argv);
	char name[RIO_FS_PATH_MAX];

	snprintf(name, sizeof(name), "fsname=%s", o->source);
	if (fuse_opt_add_opt(&o->fuse, "subtype=riofs,allow_other,default_permissions") ||
	    fuse_opt_add_opt_escaped(&o->fuse, name))
		return -1;
	argv[2] = o->fuse;
	mnt.fuse = fuse_session_new(&args, &riofs_ops, sizeof(riofs_ops), NULL);
	fuse_opt_free_args(&args);
	/* Another mount of the same line of fstab may have been quicker to connect. */
	if (!mnt.fuse || mount_check_vacant(o->source, o->mountpoint))
		return -1;
	return mount_attach();
}

/* The first request is INIT, which tells what the kernel can do. */
static int negotiate(void)
{
	struct fuse_buf buf = {};
	int len = fuse_session_receive_buf(mnt.fuse, &buf);

	if (len > 0)
		fuse_session_process_buf(mnt.fuse, &buf);
	free(buf.mem);
	if (len > 0 && !fuse_session_exited(mnt.fuse))
		return 0;
	say("the kernel's FUSE did not accept the mount");
	return -1;
}

static int check_data_path(const struct options *o, const char *obstacle)
{
	if (data_path != &daemon_path || o->no_passthrough)
		return 0;
	obstacle = obstacle ?: "this kernel's FUSE has none (it came with Linux 6.9)";
	if (o->need_passthrough) {
		say("cannot mount with passthrough: %s", obstacle);
		return -1;
	}
	say("the daemon will carry file data, for lack of passthrough: %s", obstacle);
	return 0;
}

int main(int argc, char **argv)
{
	static struct options o;
	const char *obstacle = NULL;
	int ready = -1;

	if (!strcmp(argv[0], WATCHDOG_NAME))
		return watchdog_main();
	fuse_set_log_func(log_libfuse);
	options_parse(&o, argc, argv);
	if (o.fake)
		return 0;
	signal(SIGPIPE, SIG_IGN);
	if (!o.foreground)
		ready = fork_and_wait();

	mnt.mountpoint = o.mountpoint;
	mnt.cache_ns = o.actimeo_ms * NS_PER_MS;
	mnt.wants_leases = o.actimeo_ms && !o.no_leases;
	mnt.sync = o.sync;
	mnt.dirsync = o.sync || o.dirsync;
	data_path = &daemon_path;
	if (session_open(&o) || find_export(&o))
		return EXIT_MOUNT;
	abandoned_start();
	statfs_start();
	if (!o.no_passthrough)
		obstacle = backing_start();
	features_agreed();
	if (mount_fuse(&o))
		return EXIT_MOUNT;
	if (negotiate() || check_data_path(&o, obstacle) || (ready >= 0 && leave_terminal(ready))) {
		mount_detach();
		return EXIT_MOUNT;
	}

	recalls_prepare();
	/*
	 * Any worker allocates nodes. With an arena each, one could not reuse what another
	 * frees.
	 */
	mallopt(M_ARENA_MAX, 1);
	/* Writeback may wait for us, so our allocations must not wait for it. */
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
	/* Workers may still be running, so nothing is torn down. */
	_exit(loop_run());
}
