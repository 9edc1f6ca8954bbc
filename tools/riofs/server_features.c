// SPDX-License-Identifier: GPL-2.0
/* Agrees on features with the server, once in each epoch of the session. */
#include "data.h"
#include "mount.h"
#include "server_features.h"
#include "session.h"

#define FEATURES	(RIO_FS_FEATURE_LIMITS | RIO_FS_FEATURE_UNSTABLE | RIO_FS_FEATURE_LOCKS | \
			 RIO_FS_FEATURE_LEASES | RIO_FS_FEATURE_NO_ACL | RIO_FS_FEATURE_DIRECT | \
			 RIO_FS_FEATURE_OPEN_DATA | RIO_FS_FEATURE_CLOSE_MANY)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct agreement {
	bool made;
	uint64_t epoch;
	uint64_t features;
} latest;

/* No lock is held across the call, so each caller waits only as long as it cares to. */
static void ask(void)
{
	uint64_t offer = FEATURES & ~(mnt.dirsync ? RIO_FS_FEATURE_UNSTABLE : 0);
	struct call c = { .proc = RIO_FS_FEATURES, .args.features.features = htole64(offer) };
	struct agreement answer = { .made = true, .epoch = session.epoch };

	if (!mnt.fuse)
		c.timeout_ms = MOUNT_TIMEOUT_MS;
	if (!call_on(&c, node_of(FUSE_ROOT_ID))) {
		answer.epoch = c.epoch;
		answer.features = le64toh(c.res.features.features) & offer;
	} else if (c.rio_error != -EOPNOTSUPP) {
		return;
	}
	/* An older server may have taken the place of a newer one. */
	backing_set_rules(answer.features & RIO_FS_FEATURE_LIMITS ?
			  le64toh(c.res.features.max_size) : INT64_MAX, answer.features);

	pthread_mutex_lock(&lock);
	if (answer.epoch == session.epoch)
		latest = answer;
	pthread_mutex_unlock(&lock);
}

static bool recall(uint64_t *features)
{
	bool current;

	pthread_mutex_lock(&lock);
	current = latest.made && latest.epoch == session.epoch;
	*features = current ? latest.features : 0;
	pthread_mutex_unlock(&lock);
	return current;
}

uint64_t features_agreed(void)
{
	uint64_t features;

	if (!recall(&features)) {
		ask();
		recall(&features);
	}
	return features;
}

bool feature_is_absent(uint64_t feature)
{
	uint64_t features;

	return recall(&features) && !(features & feature);
}
