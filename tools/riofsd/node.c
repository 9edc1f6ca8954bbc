// SPDX-License-Identifier: GPL-2.0
/* The hash table of nodes. Once IDLE_MAX have no reference, the oldest of those is freed. */
#include <stdlib.h>

#include "node.h"

#define BUCKETS		65536
#define IDLE_MAX	32768

pthread_mutex_t node_lock = PTHREAD_MUTEX_INITIALIZER;

static LIST_HEAD(, node) buckets[BUCKETS];
static TAILQ_HEAD(, node) idle = TAILQ_HEAD_INITIALIZER(idle);
static unsigned int nr_idle;

struct node *node_find_locked(const struct fid *fid)
{
	struct node *node;

	LIST_FOREACH(node, &buckets[fid_hash(fid) % BUCKETS], hash_entry)
		if (fid_equal(&node->fid, fid))
			return node;
	return NULL;
}

struct node *node_get_locked(const struct fid *fid)
{
	struct node *node = node_find_locked(fid);

	if (node) {
		if (!node->refs++) {
			TAILQ_REMOVE(&idle, node, idle_entry);
			nr_idle--;
		}
		return node;
	}
	node = malloc(sizeof(*node));
	if (!node)
		return NULL;
	*node = (struct node){
		.fid = *fid,
		.refs = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.sync_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
		.pos_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	LIST_INSERT_HEAD(&buckets[fid_hash(fid) % BUCKETS], node, hash_entry);
	return node;
}

struct node *node_get(const struct fid *fid)
{
	struct node *node;

	pthread_mutex_lock(&node_lock);
	node = node_get_locked(fid);
	pthread_mutex_unlock(&node_lock);
	return node;
}

/* Somebody holds @node throughout. */
void node_hold(struct node *node)
{
	node->refs++;
}

void node_put_locked(struct node *node)
{
	if (--node->refs)
		return;
	TAILQ_INSERT_TAIL(&idle, node, idle_entry);
	if (nr_idle < IDLE_MAX) {
		nr_idle++;
		return;
	}
	node = TAILQ_FIRST(&idle);
	TAILQ_REMOVE(&idle, node, idle_entry);
	LIST_REMOVE(node, hash_entry);
	free(node);
}

void node_put(struct node *node)
{
	unsigned int refs = node->refs;

	while (refs > 1)
		if (atomic_compare_exchange_weak(&node->refs, &refs, refs - 1))
			return;
	pthread_mutex_lock(&node_lock);
	node_put_locked(node);
	pthread_mutex_unlock(&node_lock);
}
