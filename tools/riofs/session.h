/* SPDX-License-Identifier: GPL-2.0 */
/* The mount's one session with its server. */
#ifndef RIOFS_SESSION_H
#define RIOFS_SESSION_H

#include <rio/librio.h>

/* For each call that is made before there is a mount. */
#define MOUNT_TIMEOUT_MS	30000

struct options;

/* Fixed by session_open(), but for the atomic members, which the main thread updates. */
struct session {
	struct rio *rio;
	int handle;			/* names it on @rio */
	uint64_t id;			/* names it in the whole module */
	uint64_t client_id;		/* names us in the server's grace period */
	uint32_t max_io;
	bool soft;

	_Atomic bool connected;
	_Atomic bool ended;
	_Atomic uint64_t epoch;
};

extern struct session session;

/* Connects to the server. If that fails, it logs why and returns -1. */
int session_open(const struct options *o);
/* Takes in a RIO_EVENT_SESSION. Returns whether a new epoch has begun. */
bool session_update(const struct rio_event *event);

#endif
