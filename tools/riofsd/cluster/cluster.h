/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the server needs in order to be one of several gateways. Unless a function
 * says otherwise, it is only for a server that has --cluster, and may wait for the file system.
 */
#ifndef RIOFSD_CLUSTER_H
#define RIOFSD_CLUSTER_H

#include "../lock_file.h"
#include "../op.h"
#include "../state.h"

/* The longest drain that other gateways are sure to wait for. */
#define CLUSTER_DRAIN_MAX_MS	30000

/* folder.c. The first two return 0, or -1 after a message. The first changes nothing. */
int cluster_prepare(void);
/* Gives @state the cluster's secret, or a new cluster that of @state. */
int cluster_open(struct state *state);
/* These two never wait, and need no --cluster. The first returns an objection, or NULL. */
const char *cluster_check_export(const struct export *folder);
bool cluster_hides(const struct stat *st);
/* Whether the folder @fd is the cluster folder or lies in it, which only root can reach. */
bool cluster_contains(int fd);
/* After a sync of @fd, waits until a size or a time that was set has left this host. */
int cluster_push_attributes(int fd);

/* gateway.c, on the first loop and in this order. It takes the records and verifier of @state. */
int gateway_start(struct rio_server *server, struct state *state);
void gateway_drain(void);
/* Before the server is destroyed, after that, and after the exports have been synced. */
void gateway_freeze(struct rio_server *server);
void gateway_settle(void);
int gateway_stop(bool synced);

/* alive.c. Ends the process if a call that has ended with @err was served after a fence. */
void cluster_vouch_for(int err);

/* key.c. @name has RIO_KEYFILE_NAME_MAX bytes, and is replaced with the cluster's, if it has one. */
bool cluster_key_find(const char *digest, char *name);
void cluster_key_publish(const char *digest, char *name);

/* append.c. The caller keeps this server's other appends to the file out. */
int cluster_append_begin(const struct fid *fid);
void cluster_append_end(const struct fid *fid);

/* grace.c. The first two may also return -RIO_FS_EGRACE. This one is as lock_file_test(). */
int cluster_lock_test(struct lock_file *file, struct range *range);
/* As lock_file_raise(). @reclaimer is a record's id, or 0. The caller lowers after any error. */
int cluster_lock_raise(struct lock_file *file, const struct range *want, uint64_t reclaimer);
/* Whether this gateway has reason to think that there is a grace period. Any server may ask. */
bool cluster_grace_suspected(void);

#endif
