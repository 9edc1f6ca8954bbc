// SPDX-License-Identifier: GPL-2.0
/* Each request on the mount's socket is served by a task, since some have to wait. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock.h"
#include "common/mount_socket.h"
#include "common/record.h"
#include "control.h"
#include "data.h"
#include "log.h"
#include "mount.h"
#include "options.h"
#include "recall.h"
#include "request.h"
#include "server_features.h"
#include "session.h"
#include "store.h"
#include "task.h"
#include "uncommitted_all.h"

struct connection {
	struct task task;
	int fd;
};

/* One restart or change of settings at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void control_write_record(void)
{
	struct rio_record record;
	int err;

	record = (struct rio_record){
		.dev = store->watch.dev,
		.made_ns = store->made_ns,
		.daemon = getpid(),
		.supervisor = mnt.supervisor,
		.restarts = store->watch.restarts,
		.obstacle = store->watch.obstacle,
		.passthrough = store->passthrough,
		.outdated = store->watch.outdated,
	};
	options_describe(record.options, sizeof(record.options), mnt.fixed_options, &store->settings);
	err = rio_record_write(session.id, &record);
	if (err && store->has_socket)
		say("cannot write in %s: %s", RIO_RECORDS, strerror(-err));
}

/* An empty @refusal means that it is done. */
static bool answer(int fd, const char *refusal)
{
	return send(fd, refusal, strlen(refusal) + 1, MSG_NOSIGNAL) > 0;
}

/* Whatever else is in progress, the next daemon serves again. */
static void step_down(int fd)
{
	const char *waiting = "a change is still waiting for the server; try again when that answers";
	struct timespec until = to_timespec(now_ns() + RIO_MOUNT_DRAIN_MS * NS_PER_MS);

	if (store->watch.obstacle || getppid() != mnt.supervisor) {
		answer(fd, rio_obstacle_text(store->watch.obstacle ?: RIO_OBSTACLE_SUPERVISOR));
		return;
	}
	if (!requests_pause(&until)) {
		answer(fd, waiting);
		return;
	}
	/* Whoever asked may have given up long ago, and then the answer fails. */
	if (!uncommitted_drain_all(&until)) {
		answer(fd, waiting);
	} else if (answer(fd, "")) {
		say("the daemon, process %d, makes way for the installed one", getpid());
		STORE_SET(store->watch.verdict, VERDICT_REPLACE);
		_exit(EXIT_SUCCESS);
	}
	requests_continue();
}

static void change_settings(int fd, const struct settings *settings)
{
	struct settings before = store->settings;

	store->settings = *settings;
	mount_load_settings();
	if (backing_apply_rules() && mnt.sync) {
		store->settings = before;
		mount_load_settings();
		answer(fd, "this rio.ko is too old for the option sync");
		return;
	}
	session_apply_settings();
	features_forget();
	if (session.connected)
		features_agreed();
	recalls_new_epoch();
	control_write_record();
	answer(fd, "");
}

static void serve(struct task *task)
{
	struct connection *c = container_of(task, struct connection, task);
	struct {
		uint32_t request;
		struct settings settings;
	} message = {};
	ssize_t len = recv(c->fd, &message, sizeof(message), MSG_TRUNC);

	if (len > 0 && message.request == RIO_MOUNT_PING) {
		answer(c->fd, "");
	} else if (len > 0 && pthread_mutex_trylock(&lock)) {
		answer(c->fd, "another restart or remount is in progress");
	} else if (len > 0) {
		if (message.request == RIO_MOUNT_RESTART)
			step_down(c->fd);
		else if (message.request == RIO_MOUNT_SET && len == sizeof(message))
			change_settings(c->fd, &message.settings);
		else
			answer(c->fd, "its daemon is too old for that; run 'rioctl restart' first");
		pthread_mutex_unlock(&lock);
	}
	close(c->fd);
	free(c);
}

void control_accept(void)
{
	int fd = accept4(FD_SOCKET, NULL, NULL, SOCK_CLOEXEC);
	struct connection *c = fd < 0 ? NULL : calloc(1, sizeof(*c));

	if (c) {
		c->fd = fd;
		task_submit(&c->task, serve);
	} else if (fd >= 0) {
		close(fd);
	}
}
