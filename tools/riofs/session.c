// SPDX-License-Identifier: GPL-2.0
/* Opens the session, and keeps a copy of its state that any thread can read at no cost. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "log.h"
#include "options.h"
#include "session.h"

#define MAX_IO		(1 << 20)
/*
 * Two lanes that have the slots of one, and each enough regions that hung calls stay within
 * their shares while only one is up. More such lanes would more than double a mount's memory.
 */
#define WIDE_LANES	2
#define WIDE_SLOTS	64
#define WIDE_DEPTH	112
#define WIDE_CPUS	4

struct session session;

/*
 * Keeps the session trying while the server refuses the key, so that a mistake in its key
 * file costs no data. An older module lacks the flag, and ends the session.
 */
static void outlast_refusals(const struct options *o)
{
	struct rio_dev_away away = {
		.size = sizeof(away),
		.flags = RIO_DEV_AWAY_OUTLAST_REFUSAL,
		.session = session.handle,
		.away_timeout_ms = o->session.away_timeout_ms,
	};

	ioctl(rio_fd(session.rio), RIO_DEV_SESSION_AWAY, &away);
}

static bool has_room(const struct rio_session_info *info)
{
	cpu_set_t cpus;

	/* It fails only for a host with more processors than the set has room for. */
	return info->lanes < WIDE_LANES && info->vectors >= WIDE_LANES &&
	       (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) >= WIDE_CPUS);
}

/* Only a connection shows which device is in use. If a wider session fails, the first stays. */
static void widen(const struct options *o, struct rio_session_info *info)
{
	struct rio_config config = o->session;
	struct rio_session_info wider;
	struct rio_error error;
	struct rio *rio;
	int handle;

	if (config.lanes || !has_room(info) || rio_open(&rio, 0, &error))
		return;
	config.lanes = WIDE_LANES;
	config.slots = WIDE_SLOTS;
	config.queue_depth = WIDE_DEPTH;
	handle = rio_session_open(rio, &config, &error);
	if (handle < 0 || rio_session_query_sized(rio, handle, &wider, sizeof(wider))) {
		rio_close(rio);
		return;
	}
	rio_close(session.rio);
	session.rio = rio;
	session.handle = handle;
	*info = wider;
}

int session_open(const struct options *o)
{
	struct rio_session_info info;
	struct rio_error error;
	int err;

	err = rio_open(&session.rio, 0, &error);
	session.handle = err ?: rio_session_open(session.rio, &o->session, &error);
	if (session.handle < 0) {
		say("%s", error.text);
		return -1;
	}
	err = rio_session_query_sized(session.rio, session.handle, &info, sizeof(info));
	if (err) {
		say("cannot query the session: %s", strerror(-err));
		return -1;
	}
	widen(o, &info);
	outlast_refusals(o);
	session.id = info.id;
	session.epoch = info.epoch;
	session.connected = true;
	session.soft = o->soft;
	session.client_id = (uint64_t)arc4random() << 32 | arc4random() | 1;
	session.max_io = MIN(info.max_payload, MAX_IO);
	return 0;
}

bool session_update(const struct rio_event *event)
{
	bool ended = event->state == RIO_SESSION_ENDED;
	bool is_new = !ended && event->epoch != session.epoch;

	/* Whoever finds it connected must find the epoch of that connection. */
	if (is_new)
		session.epoch = event->epoch;
	session.connected = event->state == RIO_SESSION_CONNECTED;
	session.ended = ended;
	if (ended)
		say("the session has ended, and all I/O fails; unmount");
	return is_new;
}
