/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gateways talk to each other only through the cluster folder, so the file system decides who
 * is alive and who came first. Each run of a gateway has a random tag, and its epochs contain
 * that. The folder has:
 *
 *	cluster			the format's version, and the secret
 *	alive			each run holds a lock on the byte whose offset is its tag
 *	appends			an append holds a lock on the byte that its file hashes to
 *	keys/DIGEST		a link whose text is that key's first name
 *	running/TAG		a link that describes a run, until nothing of it can run any more
 *	requests/TAG/REQUEST	another gateway wants one of that run's sessions
 *	holders/TAG/ID-N	a client of that run may hold locks
 *	awaited/ID		a client that has lost its locks, and may reclaim them
 *	verifiers/TAG		the verifiers that a run which has stopped cleanly had given out
 *
 * Any system call there may wait for a host that has frozen, until that is fenced. So no loop
 * makes one, and neither does a thread on its way to the fence. Each file calls only those
 * that are listed before it. Functions that return int give 0 or -errno, unless they say otherwise.
 */
#ifndef RIOFSD_CLUSTER_PRIVATE_H
#define RIOFSD_CLUSTER_PRIVATE_H

#include <inttypes.h>
#include <limits.h>

#include "../options.h"
#include "cluster.h"
#include "common/compiler.h"

/* An epoch is the cluster's id, the tag and a serial number. */
#define TAG_BITS	24
#define SERIAL_BITS	24
#define TAG_FORMAT	"%06" PRIx32
#define ID_FORMAT	"%016" PRIx64

_Static_assert(TAG_BITS + SERIAL_BITS == RIO_RPC_EPOCH_CLUSTER_SHIFT, "the parts of an epoch");

/* folder.c */
#define CEPH_CLIENT_MAX		32
#define CLUSTER_PATH_MAX	(NAME_MAX + 32)
/* A path below the folder. It lasts to the end of the enclosing block. */
#define CLUSTER_PATH(...)	cluster_path((char[CLUSTER_PATH_MAX]){ 0 }, __VA_ARGS__)

extern int cluster_fd;
extern uint16_t cluster_id;
extern char own_ceph_client[CEPH_CLIENT_MAX];	/* names this mount of CephFS, or is empty */

const char *cluster_path(char *path, const char *format, ...) __printf(2, 3);
/* Stops at the first @visit that does not return 0. A folder that is missing is empty. */
int cluster_list(const char *folder, int (*visit)(const char *name, void *arg), void *arg);
int cluster_create(const char *path);
/* It is no error if @path is missing. */
int cluster_remove(const char *path, int flags);
int cluster_sync(const char *folder);
int cluster_thread(const char *name, void *(*run)(void *arg), void *arg);

/* orphan.c. The first returns 0, or -1 after a message. The others go around a request for a lock. */
int orphans_rule_out(void);
void orphan_risk_begin(void);
void orphan_risk_end(void);

/* append.c */
int appends_open(void);

/* alive.c */
extern uint32_t own_tag;

/* Chooses @own_tag, and takes its lock. From then on the process ends if that is lost. */
int alive_start(void);
/* Returns 1 if the run @tag has its lock, 0 or -errno. */
int alive_test(uint32_t tag);
/* Whether the file system has confirmed this run's lock in the last @ms. It never waits. */
bool alive_within(unsigned int ms);

/* grace.c */
int grace_adopt(struct state *state);
/* Makes the holders of a run whose locks have gone awaited. */
int grace_abandon(uint32_t tag);
/* The same for the one file @name of that run. The caller syncs. */
int grace_await(uint32_t tag, const char *name);
void grace_suspect(void);
/* Returns 0, -RIO_FS_EGRACE or -ENOLCK. */
int grace_check(void);
/* Returns 1 if the client @id may reclaim, 0 or -errno. */
int grace_awaits(uint64_t id);

/* record.c */
int records_start(void);
void records_tick(void);
/* Whether a session of @epoch has ended, and still has its locks. It never waits. */
bool record_is_leaving(uint64_t epoch);
void records_stop(void);

/* roster.c */
struct run {
	uint32_t tag;
	unsigned int pid, port;
	uint64_t home;			/* the same for runs that share a state file */
	char ceph_client[CEPH_CLIENT_MAX];
	char host[HOST_NAME_MAX + 1];
};

int roster_join(void);
void roster_scan(void);
/* As of the last scan, so it never waits. */
bool roster_find(uint32_t tag, struct run *run);
bool roster_has_retired(uint32_t tag);
/* The caller knows that nothing of the run can happen any more. */
int roster_retire(uint32_t tag);

/* verifier.c */
struct carried {
	struct carried_entry *entries;
	size_t count;
};

void carried_collect(struct rio_server *server);
int carried_save(uint64_t failures);
void carried_load(uint32_t tag, struct carried *carried);
/* Sets *@verifier if @epoch has left one. */
void carried_find(const struct carried *carried, uint64_t epoch, uint64_t *verifier);
void carried_prune(void);

/* fence.c. Returns whether the run has retired, and says why if it has not. */
bool fence_run(uint32_t tag);

/* request.c */
enum answer { ANSWER_UNASKED, ANSWER_UNASKABLE, ANSWER_NONE, ANSWER_HEARD, ANSWER_RELEASED };

/* Asks the run @tag for a session, or sees what has come of that since the answer @last. */
enum answer request_poll(uint32_t tag, const uint8_t *session_id, uint64_t epoch, enum answer last);
int requests_serve(struct rio_server *server);
/* From now on requests are heard, but no session is released. */
void requests_hold(void);

/* failover.c. @migrated is the verifier that a single server has left, or 0. */
void failover_start(struct rio_server *server, uint64_t migrated);

#endif
