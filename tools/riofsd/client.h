/* SPDX-License-Identifier: GPL-2.0 */
/* The file service's state for one session. */
#ifndef RIOFSD_CLIENT_H
#define RIOFSD_CLIENT_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "lock_types.h"
#include "pool.h"

/* What a key may do. Each call takes a copy, since SIGHUP can change them. */
struct rights {
	uint64_t exports;	/* bit N is exports[N] */
	bool read_only;
	bool squash;
};

/* One session's state. service.c frees it after the session's end, when no call is left. */
struct client {
	char name[160];		/* for the log */
	char key_label[65];	/* see struct key_names */
	char key_name[65];	/* the key's first name; set before the first call runs */
	uint64_t salt;		/* for hashing the ids that it chooses */

	pthread_mutex_t rights_lock;	/* guards the next two */
	struct rights rights;
	unsigned int rights_version;
	_Atomic uint64_t features;	/* RIO_FS_FEATURE_*, as agreed */

	LIST_HEAD(, open) opens;	/* these three under node_lock */
	unsigned int nr_opens;
	unsigned int nr_pins;

	struct holder *_Atomic holder;	/* from its first RENEW */

	struct client_locks locks;
	uint32_t stamp;		/* random, and not 0: see RECOVER */

	_Atomic uint64_t record_id;	/* its record in the state file, or 0 */
	struct job departure;		/* these two belong to grace_leave() */
	void (*departed)(struct client *client);
};

/* The limits that apply to each session. */
struct client_limits {
	unsigned int opens;
	unsigned int locks;
};

extern struct client_limits client_limits;

/* @key is the label of the session's key, or NULL. Returns NULL without memory. */
struct client *client_create(const char *peer, const char *key);

#endif
