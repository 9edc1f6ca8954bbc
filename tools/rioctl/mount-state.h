/* SPDX-License-Identifier: GPL-2.0 */
/* What can be told of a riofs mount without touching it. */
#ifndef RIOCTL_MOUNT_STATE_H
#define RIOCTL_MOUNT_STATE_H

#include "common/mounts.h"
#include "common/record.h"
#include "rioctl.h"

enum health {
	HEALTH_OK,
	HEALTH_DEGRADED,
	HEALTH_UNSUPERVISED,
	HEALTH_RECONNECTING,
	HEALTH_STUCK,
	HEALTH_DEAD,
};

struct mount_state {
	enum health health;
	const char *trouble;		/* for people; NULL if all is well */
	struct rio_session_info session;	/* its id is 0 if there is none */
	struct rio_record record;	/* its daemon is 0 if that is unknown, or gone */
};

/* @rio may be NULL if the module is not loaded. Returns false without the right to look. */
bool mount_examine(struct rio *rio, const struct rio_mounts *mount, struct mount_state *state);
const char *health_name(enum health health);
/* Whether the record's daemon lives, as the child of its supervisor. */
bool is_supervised(const struct rio_record *record);

#endif /* RIOCTL_MOUNT_STATE_H */
