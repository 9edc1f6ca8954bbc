// SPDX-License-Identifier: GPL-2.0
/* Opens the session, and keeps a copy of its state that any thread can read at no cost. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "clock.h"
#include "log.h"
#include "session.h"
#include "store.h"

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
void session_apply_settings(void)
{
	struct rio_dev_away away = {
		.size = sizeof(away),
		.flags = RIO_DEV_AWAY_OUTLAST_REFUSAL,
		.session = session.handle,
		.away_timeout_ms = store->settings.soft_timeout_ms,
	};

	session.soft = away.away_timeout_ms;
	if (ioctl(rio_fd(session.rio), RIO_DEV_SESSION_AWAY, &away))
		rio_session_set_away_timeout(session.rio, session.handle, away.away_timeout_ms);
}

static bool has_room(const struct rio_session_info *info)
{
	cpu_set_t cpus;

	/* It fails only for a host with more processors than the set has room for. */
	return info->lanes < WIDE_LANES && info->vectors >= WIDE_LANES &&
	       (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) >= WIDE_CPUS);
}

/* Only a connection shows which device is in use. If a wider session fails, the first stays. */
static void widen(struct rio_config config, struct rio_session_info *info)
{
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

static void set_state(unsigned int state)
{
	session.away_ns = state == RIO_SESSION_CONNECTED ? 0 : session.away_ns ?: now_ns();
	session.connected = state == RIO_SESSION_CONNECTED;
	session.ended = state == RIO_SESSION_ENDED;
}

static void take_info(const struct rio_session_info *info)
{
	session.id = info->id;
	session.epoch = info->epoch;
	session.client_id = store->client_id;
	session.max_io = store->max_io;
	set_state(info->state);
	session_apply_settings();
}

/* The others are about the options, the key or the server's opinion of it. */
static bool may_pass(int err)
{
	switch (-err) {
	case EADDRNOTAVAIL:
	case EBUSY:
	case ECONNABORTED:
	case ECONNREFUSED:
	case ECONNRESET:
	case EHOSTUNREACH:
	case ENETDOWN:
	case ENETUNREACH:
	case ENODEV:
	case ENXIO:
	case ESHUTDOWN:
	case ESRCH:
	case ETIMEDOUT:
		return true;
	default:
		return false;
	}
}

static void advise(const struct rio_config *config, int err, struct rio_error *error)
{
	size_t len = strlen(error->text);
	const char *advice = "";

	if (config->proto == RIO_PROTO_RDMA && err == -ENODEV)
		advice = "; without RDMA, mount with proto=tcp from a riofsd that has --tcp";
	else if (config->proto != RIO_PROTO_RDMA && err == -ECONNREFUSED)
		advice = "; does its riofsd run, with --tcp?";
	snprintf(error->text + len, sizeof(error->text) - len, "%s", advice);
}

int session_open(const struct rio_config *config, struct rio_error *error)
{
	struct rio_session_info info;
	int err;

	if (!session.rio && rio_open(&session.rio, 0, error))
		return -EINVAL;
	session.handle = rio_session_open(session.rio, config, error);
	if (session.handle < 0) {
		advise(config, session.handle, error);
		return may_pass(session.handle) ? -EAGAIN : -EINVAL;
	}
	err = rio_session_query_sized(session.rio, session.handle, &info, sizeof(info));
	if (err) {
		snprintf(error->text, sizeof(error->text), "cannot query the session: %s",
			 strerror(-err));
		return -EINVAL;
	}
	widen(*config, &info);
	store->session = session.handle;
	store->client_id = (uint64_t)arc4random() << 32 | arc4random() | 1;
	store->max_io = MIN(info.max_payload, MAX_IO);
	take_info(&info);
	return 0;
}

int session_resume(void)
{
	struct rio_session_info info;
	int err;

	session.handle = (int)store->session;
	err = rio_adopt(&session.rio, FD_RIO) ?: rio_session_query(session.rio, session.handle, &info);
	if (!err)
		take_info(&info);
	return err;
}

bool session_update(const struct rio_event *event)
{
	bool ended = event->state == RIO_SESSION_ENDED;
	bool is_new = !ended && event->epoch != session.epoch;

	/* Whoever finds it connected must find the epoch of that connection. */
	if (is_new)
		session.epoch = event->epoch;
	set_state(event->state);
	if (ended)
		say("the session has ended, and all I/O fails; unmount");
	return is_new;
}
