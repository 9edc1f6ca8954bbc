// SPDX-License-Identifier: GPL-2.0
/* rioctl restart: has a mount's daemon make way, and waits for the next to serve. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/escape.h"
#include "common/mount_socket.h"
#include "mount-path.h"
#include "mount-state.h"
#include "options.h"

#define ANSWER_MS	(RIO_MOUNT_DRAIN_MS + 3000)
#define TAKEOVER_MS	60000

static bool all;

static const struct option_spec options[] = {
	{ "all", 0, OPTION_FLAG, &all, .help = "every mount whose daemon can be replaced" },
	{ }
};

/* These return NULL, or why they have failed. */

static const char *await_successor(uint64_t id, struct rio_record *record)
{
	uint64_t until_ns = now_ns() + TAKEOVER_MS * NS_PER_MS;
	unsigned int before = record->restarts;
	char refusal[RIO_MOUNT_REFUSAL_MAX];

	while (now_ns() < until_ns) {
		int err = rio_mount_ask(id, RIO_MOUNT_PING, NULL, 0, ANSWER_MS, refusal);

		if (err == -ECONNREFUSED || err == -ENOENT || !rio_record_read(id, record))
			return "the mount has ended; the system log says why";
		if (!err && record->restarts != before)
			return NULL;
	}
	return "no new daemon has answered within a minute; see the system log";
}

static const char *replace(uint64_t id, struct rio_record *record)
{
	static char refusal[RIO_MOUNT_REFUSAL_MAX];
	const char *failure;
	int err;

	if (record->obstacle)
		return rio_obstacle_text(record->obstacle);
	err = rio_mount_ask(id, RIO_MOUNT_RESTART, NULL, 0, ANSWER_MS, refusal);
	/* To the supervisor this is a crash, after which it starts the same program. */
	if (err == -EAGAIN && rio_record_read(id, record) && is_supervised(record)) {
		fprintf(stderr, "rioctl: the daemon, process %d, does not answer; killing it\n",
			record->daemon);
		kill(record->daemon, SIGKILL);
		failure = await_successor(id, record);
		if (failure)
			return failure;
		err = rio_mount_ask(id, RIO_MOUNT_RESTART, NULL, 0, ANSWER_MS, refusal);
	}
	if (err == -EREMOTE)
		return refusal;
	if (err == -ECONNREFUSED || err == -ENOENT)
		return "the mount is dead; unmount it";
	if (err)
		return err == -EACCES ? "that needs root" :
		       err == -EAGAIN ? "it does not answer" : strerror(-err);

	failure = await_successor(id, record);
	if (!failure && record->outdated)
		return "the installed program did not take over, so the earlier one runs again; see the system log";
	return failure;
}

static bool restart(uint64_t id, struct rio_record *record, const char *name)
{
	pid_t old = record->daemon;
	const char *failure = replace(id, record);

	if (failure)
		fprintf(stderr, "rioctl: cannot replace the daemon of %s: %s\n", RIO_ESCAPED(name),
			RIO_ESCAPED(failure));
	else
		printf("%s: process %d has taken over from %d\n", RIO_ESCAPED(name), record->daemon,
		       old);
	return !failure;
}

static void say_kept(const char *name, unsigned int obstacle)
{
	printf("%s keeps its daemon until it is mounted again, as %s\n", RIO_ESCAPED(name),
	       rio_obstacle_text(obstacle));
}

static void name_unrecorded(struct rio_record *record)
{
	struct rio_mounts mount;

	rio_mounts_open(&mount, RIO_OWN_MOUNTS);
	while (rio_mounts_next(&mount))
		if (!strcmp(mount.type, RIO_MOUNT_TYPE) && !rio_record_find(mount.dev, record))
			say_kept(mount.point, RIO_OBSTACLE_RELEASE);
	rio_mounts_close(&mount);
}

/* The sessions lead to the mounts of other namespaces too. */
static bool restart_all(struct rio_record *record)
{
	struct rio_session_info *sessions;
	struct rio *rio;
	bool done = true;
	int count;

	if (access("/sys/module/rio", F_OK))
		return true;
	rio = open_device(0);
	count = need_sessions(rio, &sessions);
	for (int i = 0; i < count; i++) {
		if (sessions[i].state == RIO_SESSION_ENDED || !rio_record_read(sessions[i].id, record))
			continue;
		if (record->obstacle)
			say_kept(sessions[i].label, record->obstacle);
		else
			done &= restart(sessions[i].id, record, sessions[i].label);
	}
	name_unrecorded(record);
	free(sessions);
	rio_close(rio);
	return done;
}

int restart_main(int argc, char **argv)
{
	const struct syntax syntax = { "restart", "MOUNTPOINT", 0, 1, { options } };
	const char *path = *parse_arguments(&syntax, argc, argv);
	static struct rio_record record;
	struct mount_path mount;
	uint64_t id;

	if (!path == !all)
		usage_error("give either a MOUNTPOINT or --all");
	if (all)
		return restart_all(&record) ? EXIT_SUCCESS : EXIT_FAILURE;
	mount_path_find(&mount, path);
	if (!mount.dev)
		die("riofs is not mounted on '%s'; 'rioctl mounts' lists its mounts", RIO_ESCAPED(path));
	id = rio_record_find(mount.dev, &record);
	/* A user may be unable to read the records. */
	if (!id && geteuid())
		die("cannot replace the daemon of '%s': that needs root", RIO_ESCAPED(path));
	if (!id)
		die("the mount on '%s' has no daemon that could be replaced; see 'rioctl mounts'",
		    RIO_ESCAPED(path));
	return restart(id, &record, mount.path) ? EXIT_SUCCESS : EXIT_FAILURE;
}
