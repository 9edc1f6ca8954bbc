/* SPDX-License-Identifier: GPL-2.0 */
/* The mount's one session with its server. */
#ifndef RIOFS_SESSION_H
#define RIOFS_SESSION_H

#include <rio/librio.h>

#define MAX_IO			(1 << 20)
/* For each call that is made before there is a mount. */
#define MOUNT_TIMEOUT_MS	30000

/* Fixed before the first worker starts, but for the atomic members. */
struct session {
	struct rio *rio;
	int handle;			/* names it on @rio */
	uint64_t id;			/* names it in the whole module */
	uint64_t client_id;		/* names us in the server's grace period */
	uint32_t max_io;

	_Atomic bool soft;
	_Atomic bool connected;
	_Atomic bool ended;
	_Atomic uint64_t epoch;
	_Atomic uint64_t away_ns;	/* since when it has not been connected, or 0 */
};

extern struct session session;

/* Connects to the server. Returns 0, -EAGAIN if a later try may work, or -EINVAL. */
int session_open(const struct rio_config *config, struct rio_error *error);
/* Goes on with the session of FD_RIO. Returns 0 or a negative errno. */
int session_resume(void);
/* The store's settings have changed. */
void session_apply_settings(void);
/* Takes in a RIO_EVENT_SESSION. Returns whether a new epoch has begun. */
bool session_update(const struct rio_event *event);

#endif
