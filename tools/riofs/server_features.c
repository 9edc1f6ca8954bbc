// SPDX-License-Identifier: GPL-2.0
/* Agrees on features with the server, once in each epoch of the session. */
#include "data.h"
#include "mount.h"
#include "server_features.h"
#include "session.h"

#define FEATURES	(RIO_FS_FEATURE_LIMITS | RIO_FS_FEATURE_UNSTABLE | RIO_FS_FEATURE_LOCKS | \
			 RIO_FS_FEATURE_LEASES | RIO_FS_FEATURE_NO_ACL | RIO_FS_FEATURE_DIRECT | \
			 RIO_FS_FEATURE_OPEN_DATA | RIO_FS_FEATURE_CLOSE_MANY)

/* Guards the agreement, which is in the store. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t offer(void)
{
	return FEATURES & ~(mnt.dirsync ? RIO_FS_FEATURE_UNSTABLE : 0);
}

/* No lock is held across the call, so each caller waits only as long as it cares to. */
static void ask(void)
{
	uint64_t offered = offer(), epoch = session.epoch, features = 0;
	struct call c = { .proc = RIO_FS_FEATURES, .args.features.features = htole64(offered) };

	if (!mnt.fuse)
		c.timeout_ms = MOUNT_TIMEOUT_MS;
	if (!call_on(&c, node_of(FUSE_ROOT_ID))) {
		epoch = c.epoch;
		features = le64toh(c.res.features.features) & offered;
	} else if (c.rio_error != -EOPNOTSUPP) {
		return;
	}

	/* An older server may have taken the place of a newer one. */
	pthread_mutex_lock(&lock);
	STORE_SET(store->features_known, false);
	store->features_epoch = epoch;
	store->features = features;
	store->max_size = features & RIO_FS_FEATURE_LIMITS ? le64toh(c.res.features.max_size) :
							     INT64_MAX;
	backing_apply_rules();
	STORE_SET(store->features_known, offered == offer());
	pthread_mutex_unlock(&lock);
}

void features_forget(void)
{
	pthread_mutex_lock(&lock);
	STORE_SET(store->features_known, false);
	pthread_mutex_unlock(&lock);
}

static bool recall(uint64_t *features)
{
	bool current;

	pthread_mutex_lock(&lock);
	current = store->features_known && store->features_epoch == session.epoch;
	*features = current ? store->features : 0;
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
