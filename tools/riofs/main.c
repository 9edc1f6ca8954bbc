// SPDX-License-Identifier: GPL-2.0
/*
 * riofs: mounts a directory that riofsd exports.
 *
 * This file sets the mount up, in the process that then becomes its supervisor (supervisor.c).
 * That starts the daemon (takeover.c), where loop.c gives each FUSE request a thread, whose
 * handler (ops.h) makes blocking calls (call.c) on the session (session.c). File data takes one
 * of the two paths of data.h.
 */
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "arguments.h"
#include "background.h"
#include "call.h"
#include "clock.h"
#include "common/escape.h"
#include "common/mount_socket.h"
#include "common/record.h"
#include "data.h"
#include "log.h"
#include "mount.h"
#include "ops.h"
#include "recall.h"
#include "server_features.h"
#include "session.h"
#include "statfs.h"
#include "supervisor.h"
#include "takeover.h"

#define RETRY_PAUSE_MAX	10
/* FUSE_HAS_RESEND of Linux 6.9, as a bit of INIT's second word of flags. */
#define CAN_RESEND	(1U << 7)

/* From here on the command has succeeded, whether or not a mount follows. */
static int try_on_in_background(const struct options *o, int *ready, const char *failure)
{
	say("%s; trying on in the background", failure);
	if (background_enter(o->mountpoint))
		return -1;
	background_tell(ready, true);
	return 0;
}

static int connect_patiently(const struct options *o, int *ready)
{
	uint64_t until_ns = now_ns() + o->retry_ms * NS_PER_MS;
	bool may_leave = o->retry_in_background && o->retry_ms && *ready >= 0;
	struct rio_config config = o->session;
	struct rio_error error;

	if (may_leave)
		config.connect_timeout_ms = 0;
	for (unsigned int pause = 1;; pause = MIN(2 * pause, RETRY_PAUSE_MAX)) {
		int err = session_open(&config, &error);

		if (!err)
			return 0;
		if (err != -EAGAIN || (!may_leave && now_ns() >= until_ns))
			break;
		if (may_leave && try_on_in_background(o, ready, error.text))
			return -1;
		may_leave = false;
		config = o->session;
		sleep(pause);
	}
	say("%s", error.text);
	return -1;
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
		store->squashed = !!(flags & RIO_FS_MOUNT_SQUASH);
		mnt.anonymous = flags & RIO_FS_MOUNT_SQUASH_ALL;
		return flags & RIO_FS_MOUNT_RDONLY ? fuse_opt_add_opt(&o->fuse, "ro") : 0;
	}
	if (c.rio_error)
		why = rio_strerror(c.rio_error);
	else if (err == -ENOENT)
		why = "the server does not export it, or it does not exist";
	else if (err == -EACCES)
		why = "the server does not allow this client to use it";
	else if (err == -ENOPROTOOPT)
		why = "the server allows that only over TLS; add the option tls";
	say("cannot mount %s: %s", RIO_ESCAPED(o->source), why);
	return -1;
}

/*
 * The server checks every call, but a cached name is used without one. Only
 * default_permissions keeps a user out of a directory that another has walked. Where the server
 * takes all users for one, that would only keep them from the files that they have made.
 */
static int mount_fuse(struct options *o)
{
	char *argv[] = { "riofs", "-o", NULL, NULL };
	struct fuse_args args = FUSE_ARGS_INIT(3, argv);
	char name[RIO_FS_PATH_MAX];

	snprintf(name, sizeof(name), "fsname=%s", o->source);
	if (fuse_opt_add_opt(&o->fuse, "subtype=riofs,allow_other") ||
	    (!mnt.anonymous && fuse_opt_add_opt(&o->fuse, "default_permissions")) ||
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

static enum rio_obstacle find_obstacle(const struct fuse_in_header *init)
{
	const uint32_t *words = (const uint32_t *)(init + 1);
	struct rio_session_info info;

	/* The version, the readahead and the first flags come before the second. */
	if (init->len < sizeof(*init) + 5 * sizeof(*words) || !(words[4] & CAN_RESEND))
		return RIO_OBSTACLE_KERNEL;
	if (rio_disown(session.rio))
		return RIO_OBSTACLE_MODULE;
	return rio_admin_next(session.rio, session.id, &info) ? RIO_OBSTACLE_RIGHTS :
								RIO_OBSTACLE_NONE;
}

/* The first request is INIT, which tells what the kernel can do. */
static int negotiate(void)
{
	struct fuse_buf buf = {};
	int len = fuse_session_receive_buf(mnt.fuse, &buf);

	if (len > 0 && (size_t)len <= sizeof(store->init)) {
		memcpy(store->init, buf.mem, len);
		store->init_len = len;
		store->watch.obstacle = find_obstacle(buf.mem);
		fuse_session_process_buf(mnt.fuse, &buf);
	}
	free(buf.mem);
	if (store->init_len && !fuse_session_exited(mnt.fuse))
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

static int open_socket(void)
{
	int fd = rio_mount_listen(session.id);

	if (fd < 0)
		say("cannot write in %s: %s; remount and 'rioctl restart' will not work, and 'rioctl abort' may need --session",
		    RIO_RECORDS, strerror(-fd));
	store->has_socket = fd >= 0;
	return MAX(fd, -1);
}

static int make_mount(struct options *o, int fds[FD_LIFE])
{
	const char *obstacle = NULL;

	data_path = &daemon_path;
	if (find_export(o))
		return -1;
	mount_load_settings();
	statfs_start();
	if (!o->no_passthrough)
		obstacle = backing_start();
	features_agreed();
	fds[FD_SOCKET] = open_socket();
	if (mount_fuse(o)) {
		rio_record_remove(session.id);
		return -1;
	}
	if (negotiate() || check_data_path(o, obstacle) ||
	    (!o->foreground && background_enter(o->mountpoint))) {
		mount_detach();
		return -1;
	}
	recalls_prepare();
	fds[FD_FUSE] = mnt.fuse_fd;
	fds[FD_RIO] = rio_fd(session.rio);
	fds[FD_BACKING] = backing_fd();
	store->passthrough = data_path != &daemon_path;
	o->no_passthrough = !store->passthrough;
	return 0;
}

int main(int argc, char **argv)
{
	static char fixed[RIO_MOUNT_OPTIONS_MAX];
	static struct options o;
	int ready = -1, fds[FD_LIFE];

	fuse_set_log_func(log_libfuse);
	signal(SIGPIPE, SIG_IGN);
	if (argc > 1 && !strcmp(argv[1], RESUME_FLAG))
		return takeover_main(argc - 2, argv + 2);
	arguments_parse(&o, argc, argv);
	unsetenv(SYSLOG_VARIABLE);
	if (!o.foreground)
		ready = background_fork();

	fds[FD_STORE] = store_create();
	if (fds[FD_STORE] < 0)
		return EXIT_MOUNT;
	store->settings = o.settings;
	store->foreground = o.foreground;
	mnt.mountpoint = o.mountpoint;
	if (connect_patiently(&o, &ready))
		return EXIT_MOUNT;
	shield_from_oom();
	if (make_mount(&o, fds))
		return EXIT_MOUNT;
	options_describe_fixed(fixed, sizeof(fixed), &o);
	return supervise(fds, (char *[]){ "riofs", RESUME_FLAG, (char *)o.source, o.mountpoint, fixed,
					  NULL }, ready);
}
