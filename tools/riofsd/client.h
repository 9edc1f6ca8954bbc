/* SPDX-License-Identifier: GPL-2.0 */
/* The file service's state for one session. */
#ifndef RIOFSD_CLIENT_H
#define RIOFSD_CLIENT_H

#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <rio-server.h>

#include "lock_types.h"
#include "network.h"
#include "pool.h"
#include "rights.h"
#include "tally.h"

#define ROUTES_MAX	RIO_RPC_LANES_MAX

/* The verdict on a session's calls to one export from one origin. */
struct route {
	struct origin origin;
	int err;
	struct rights rights;
};

/* An export that a session has named. It lasts as long as the client, with a reference. */
struct use {
	SLIST_ENTRY(use) entry;
	struct export *export;
	char *mounted;		/* the path, if a call was admitted; under access_lock() */
	unsigned int nr_routes;	/* ever added: a new one takes the place of the oldest */
	struct route routes[ROUTES_MAX];
};

/* What a gateway adds to a session's record. It belongs to cluster/record.c. */
struct cluster_record {
	LIST_ENTRY(client) entry;
	bool filed, left;
	_Atomic uint64_t done_id, done_ns;	/* of a RECLAIM_DONE that does not count yet */
};

/* One session's state. The session has a reference until it has ended and its locks are free. */
struct client {
	atomic_uint refs;
	uint64_t id;		/* for the administrator */
	uint64_t since_ns;
	uint8_t session_id[RIO_RPC_SESSION_ID_SIZE];
	uint64_t epoch;
	uint64_t verifier;	/* see verifier_of() */
	char peer[80];
	char name[160];		/* for the log */
	char key_label[65];	/* see struct key_names */
	char key_name[65];	/* the key's first name; set before the first call runs */
	uint64_t salt;		/* for hashing the ids that it chooses */

	TAILQ_ENTRY(client) entry;		/* these three under access_lock() */
	struct rio_server_session *session;	/* NULL once it has ended */
	const struct rio_keyfile *key;		/* in the policy that is in force */
	atomic_bool dismissed;	/* the server ends the session, unknown to the client */
	atomic_bool moves;	/* it ends so that another gateway or run can have it */
	unsigned int told_held;	/* see held_add() */

	pthread_mutex_t lock;	/* changing @uses takes access_lock() and this; looking, either */
	SLIST_HEAD(, use) uses;
	struct tally tally;

	_Atomic uint64_t features;	/* RIO_FS_FEATURE_*, as agreed */

	LIST_HEAD(, open) opens;	/* these three under node_lock */
	unsigned int nr_opens;
	unsigned int nr_pins;

	struct holder *_Atomic holder;	/* from its first RENEW */

	struct client_locks locks;
	uint32_t stamp;		/* random, and not 0: see RECOVER */

	_Atomic uint64_t record_id;	/* its record in the state file, or 0 */
	struct job departure;		/* these two belong to record_ops->leave() */
	void (*departed)(struct client *client);
	struct cluster_record record;
};

/* The limits that apply to each session. */
struct client_limits {
	unsigned int opens;
	unsigned int locks;
};

extern struct client_limits client_limits;

/* Returns NULL without memory. */
struct client *client_create(struct rio_server_session *session);
/* One that has no session, and only holds files open. */
struct client *client_create_stand_in(void);
void client_put(struct client *client);

#endif
