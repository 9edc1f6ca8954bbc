/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RIOFSD_NODE_H
#define RIOFSD_NODE_H

#include <pthread.h>
#include <stdatomic.h>

#include "export.h"
#include "lock_types.h"
#include "pool.h"

struct client;

/* Guards nodes, descriptors and open state. Never held across a system call. */
extern pthread_mutex_t node_lock;

/*
 * What the server remembers of a regular file. Calls, open state, descriptors
 * and locks hold references; unreferenced nodes linger for their @change.
 */
struct node {
	struct fid fid;
	LIST_ENTRY(node) hash_entry;
	TAILQ_ENTRY(node) idle_entry;
	unsigned int refs;

	uint64_t change;
	int64_t ctime;		/* ns, that @change accounts for; 0 before the first look */
	unsigned int changing;	/* our own changes in progress */

	LIST_HEAD(, open) opens;
	unsigned int writers;	/* those of @opens that have had a grant to write */
	struct desc *desc;	/* only while it is open */
	struct desc *pin;	/* only while it is open and has no name */

	/* Not under node_lock. */
	atomic_bool dirty;	/* has changes that no sync has covered */
	atomic_uint failed_syncs;
	pthread_rwlock_t sync_lock;	/* see desc_sync() */
	pthread_mutex_t pos_lock;	/* the descriptors' file position */
	struct lock_table locks[2];	/* record locks, and flock() */
};

/* A descriptor, shared by every session. The node and each user hold a reference. */
struct desc {
	int fd;
	unsigned int rights;
	unsigned int refs;
	struct node *node;
	const struct export *export;
	TAILQ_ENTRY(desc) lru_entry;
	struct job closer;
};

/* node.c */
struct node *node_find_locked(const struct fid *fid);
struct node *node_get_locked(const struct fid *fid);
struct node *node_get(const struct fid *fid);
void node_hold(struct node *node);
void node_put(struct node *node);
void node_put_locked(struct node *node);

/* change.c */
void changes_init(uint64_t seed);
void attr_fill(struct rio_fs_attr *attr, const struct stat *st, const struct fid *fid);
void change_begin(struct node *node, const struct stat *st);
int change_end(struct node *node, int fd, int err, struct rio_fs_change_res *res);

/* desc.c */
void descs_init(unsigned int max);
unsigned int descs_max(void);
struct desc *desc_new(struct node *node, const struct export *export, int fd, unsigned int rights);
void desc_offer(struct desc *desc);
int desc_get(struct node *node, const struct export *export, unsigned int rights,
	     struct desc **out);
void desc_put(struct desc *desc);
struct desc *desc_spare_locked(struct node *node);
void desc_demote(struct desc *desc);
void desc_let_run(struct desc *desc, const struct rio_fs_attr *attr);
struct desc *desc_uncache_locked(struct node *node);
void descs_count_pin_locked(int delta);
bool descs_can_pin_locked(void);
int open_flags(unsigned int rights);
int open_failure(int err);

/* open.c */
int open_check(struct client *client, uint64_t id, const struct fid *fid);
int open_add(struct client *client, uint64_t id, struct node *node, const struct handle *grant);
int open_use(struct client *client, uint64_t id, const struct export *export,
	     const struct handle *grant, struct node **out);
void open_close(struct client *client, uint64_t id);
void open_close_all(struct client *client);
bool file_is_open(const struct fid *fid);
int file_can_pin(const struct fid *fid);
void file_pin(const struct export *export, const struct fid *fid, int fd);

#endif
