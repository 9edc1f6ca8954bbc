// SPDX-License-Identifier: GPL-2.0
/*
 * A mount's session lasts as long as its daemon or its supervisor does, so a mount without one
 * is dead. Only the daemon can show that it is not stuck, by answering on its socket.
 */
#include <errno.h>
#include <string.h>

#include "common/mount_socket.h"
#include "mount-state.h"

#define PING_MS	3000

const char *health_name(enum health health)
{
	static const char *const names[] = {
		[HEALTH_OK] = "ok",
		[HEALTH_DEGRADED] = "degraded",
		[HEALTH_UNSUPERVISED] = "unsupervised",
		[HEALTH_RECONNECTING] = "reconnecting",
		[HEALTH_STUCK] = "stuck",
		[HEALTH_DEAD] = "dead",
	};

	return names[health];
}

bool is_supervised(const struct rio_record *record)
{
	struct process daemon;

	return process_read(record->daemon, &daemon) && daemon.parent == record->supervisor;
}

/* Without a record, the mount's session is the one that has its path for a label. */
static int find_session(struct rio *rio, const struct rio_mounts *mount, struct mount_state *state)
{
	uint64_t id = rio_record_find(mount->dev, &state->record);
	struct rio_session_info *sessions = NULL;
	int count = rio ? list_sessions(rio, &sessions) : 0;
	char label[RIO_DEV_LABEL_MAX];
	struct rio_record other;

	rio_label(label, mount->point);
	for (int i = 0; i < count; i++)
		if (id ? sessions[i].id == id :
			 !strcmp(sessions[i].label, label) && !rio_record_read(sessions[i].id, &other))
			state->session = sessions[i];
	if (!id)
		state->record.obstacle = RIO_OBSTACLE_RELEASE;
	free(sessions);
	return count;
}

static void judge(struct mount_state *state, enum health health, const char *trouble)
{
	if (health <= state->health)
		return;
	state->health = health;
	state->trouble = trouble;
}

static void examine_daemon(struct mount_state *state)
{
	struct rio_record *record = &state->record;
	char refusal[RIO_MOUNT_REFUSAL_MAX];
	struct process daemon;
	int err;

	if (process_read(record->daemon, &daemon) && daemon.stopped)
		return judge(state, HEALTH_STUCK, "its daemon is stopped");
	/* A daemon that is killed with the question in hand leaves it to be asked again. */
	err = rio_mount_ask(state->session.id, RIO_MOUNT_PING, NULL, 0, PING_MS, refusal);
	if (err == -ECONNRESET)
		err = rio_mount_ask(state->session.id, RIO_MOUNT_PING, NULL, 0, PING_MS, refusal);
	rio_record_read(state->session.id, record);
	if (err == -ECONNREFUSED)
		judge(state, HEALTH_DEAD, "its daemon is gone");
	else if (err)
		judge(state, HEALTH_STUCK, "its daemon does not answer");
	if (!process_read(record->daemon, &daemon))
		record->daemon = 0;
	else if (daemon.parent != record->supervisor)
		judge(state, HEALTH_UNSUPERVISED, "its supervisor has died, so a crash would end it");
}

bool mount_examine(struct rio *rio, const struct rio_mounts *mount, struct mount_state *state)
{
	const struct rio_session_info *session = &state->session;

	*state = (struct mount_state){};
	if (find_session(rio, mount, state) < 0)
		return false;
	if (!session->id) {
		state->record.daemon = 0;
		judge(state, HEALTH_DEAD, "its daemon is gone");
		return true;
	}
	if (session->state == RIO_SESSION_ENDED)
		judge(state, HEALTH_DEAD, "its session has ended");
	else if (session->state != RIO_SESSION_CONNECTED)
		judge(state, HEALTH_RECONNECTING, "its server is away");
	else if (session->lanes_up < session->lanes)
		judge(state, HEALTH_DEGRADED, "some of its connections are down");
	if (state->record.obstacle != RIO_OBSTACLE_RELEASE)
		examine_daemon(state);
	return true;
}
