// SPDX-License-Identifier: GPL-2.0
/* The table of nodes: by id, by handle, and by inode number, which is all that a recall has. */
#include <stdlib.h>
#include <string.h>

#include "absent.h"
#include "alias.h"
#include "data.h"
#include "folder.h"
#include "hash.h"
#include "ids.h"
#include "prune.h"
#include "reopen.h"
#include "session.h"

/* Guards the table and the counts of lookups. Take it before a node's lock. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(bucket, node) buckets[NODE_BUCKETS], ino_buckets[NODE_BUCKETS];
static struct ids ids;
static struct node root;

static struct bucket *ino_bucket_of(uint64_t ino)
{
	return &ino_buckets[hash_below(hash_word(ino), NODE_BUCKETS)];
}

static struct bucket *bucket_of(const struct rio_fs_handle *fh)
{
	return &buckets[hash_below(hash_bytes(0, fh, sizeof(*fh)), NODE_BUCKETS)];
}

static struct node *find_in(const struct bucket *bucket, const struct rio_fs_handle *fh)
{
	struct node *node;

	LIST_FOREACH(node, bucket, hash_entry)
		if (!memcmp(&node->fh, fh, sizeof(*fh)))
			return node;
	return NULL;
}

static struct node *find(const struct rio_fs_handle *fh)
{
	return find_in(bucket_of(fh), fh);
}

static void enter(struct bucket *bucket, struct node *node, struct stored_node *s)
{
	*node = (struct node){
		.fh = s->entry.fh,
		.ino = le64toh(s->entry.attr.ino),
		.id = s->id,
		.epoch = s->epoch,
		.stored = s,
		.aliases = TAILQ_HEAD_INITIALIZER(node->aliases),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.backing_id = s->backing_id,
	};
	LIST_INSERT_HEAD(bucket, node, hash_entry);
	LIST_INSERT_HEAD(ino_bucket_of(node->ino), node, ino_entry);
}

static struct node *insert(struct bucket *bucket, const struct rio_fs_entry *entry)
{
	struct stored_node *s = store_alloc(sizeof(*s));
	struct node *node = s ? malloc(sizeof(*node)) : NULL;
	fuse_ino_t id = node ? ids_add(&ids, node) : 0;

	if (!id) {
		free(node);
		store_free(s);
		return NULL;
	}
	s->id = id;
	s->epoch = session.epoch;
	s->entry = *entry;
	store_publish(s, STORED_NODE);
	enter(bucket, node, s);
	node->kernel_size = le64toh(entry->attr.size);
	trust_impose(&node->trust, &entry->attr);
	prune_count_new();
	return node;
}

static void enter_root(void)
{
	hash_start();
	enter(bucket_of(&store->root.entry.fh), &root, &store->root);
}

void node_set_root(const struct rio_fs_entry *entry)
{
	store->root = (struct stored_node){ .id = FUSE_ROOT_ID, .entry = *entry };
	/* This tells the ids from an earlier mount's. */
	store->generation = arc4random();
	enter_root();
}

/* The attributes are not cached, but they are all that there is of a file that is removed. */
static void restore_attr(struct node *node)
{
	node->seen.attr = node->stored->entry.attr;
	node->seen.attr.flags = 0;
	node->presumed_removed = node->stored->presumed_removed;
}

static int restore(void *record)
{
	struct node *node = malloc(sizeof(*node));
	struct stored_node *s = record;

	if (!node)
		return -ENOMEM;
	enter(bucket_of(&s->entry.fh), node, s);
	restore_attr(node);
	trust_impose(&node->trust, &node->seen.attr);
	trust_inherit(&node->trust);
	return ids_restore(&ids, node->id, node);
}

int nodes_restore(void)
{
	int err;

	enter_root();
	restore_attr(&root);
	if (store->watch.restarts)
		trust_inherit(&root.trust);
	err = store_each(STORED_NODE, NULL, restore);
	ids_restored(&ids);
	return err;
}

void node_save_attr(struct node *node)
{
	node->stored->entry.attr = node->seen.attr;
	node->stored->presumed_removed = node->presumed_removed;
}

struct node *node_of(fuse_ino_t id)
{
	struct node *node;

	if (id == FUSE_ROOT_ID)
		return &root;
	pthread_mutex_lock(&table_lock);
	node = ids_find(&ids, id);
	pthread_mutex_unlock(&table_lock);
	return node;
}

fuse_ino_t node_id(const struct node *node)
{
	return node->id;
}

bool node_is_known(const struct rio_fs_handle *fh)
{
	bool known;

	pthread_mutex_lock(&table_lock);
	known = find(fh);
	pthread_mutex_unlock(&table_lock);
	return known;
}

bool node_is_open(struct node *node)
{
	bool open;

	pthread_mutex_lock(&node->lock);
	open = !LIST_EMPTY(&node->files);
	pthread_mutex_unlock(&node->lock);
	return open;
}

void node_identify(const struct node *node, struct fuse_entry_param *e)
{
	*e = (struct fuse_entry_param){
		.ino = node->id,
		.generation = node == &root ? 0 : store->generation,
	};
}

struct node *node_get(const struct rio_fs_entry *entry)
{
	struct bucket *bucket = bucket_of(&entry->fh);
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = find_in(bucket, &entry->fh) ?: insert(bucket, entry);
	if (node)
		node->stored->lookups++;
	pthread_mutex_unlock(&table_lock);
	return node;
}

void node_visit(const struct rio_fs_handle *fh, node_visitor *visit, void *arg)
{
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = find(fh);
	if (node)
		visit(node, arg);
	pthread_mutex_unlock(&table_lock);
}

void node_visit_id(fuse_ino_t id, node_visitor *visit, void *arg)
{
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = id == FUSE_ROOT_ID ? &root : ids_find(&ids, id);
	if (node)
		visit(node, arg);
	pthread_mutex_unlock(&table_lock);
}

void nodes_visit_ino(uint64_t ino, node_visitor *visit, void *arg)
{
	struct node *node;

	pthread_mutex_lock(&table_lock);
	LIST_FOREACH(node, ino_bucket_of(ino), ino_entry)
		if (node->ino == ino)
			visit(node, arg);
	pthread_mutex_unlock(&table_lock);
}

void nodes_visit_all(node_visitor *visit, void *arg)
{
	struct node *node;

	pthread_mutex_lock(&table_lock);
	for (unsigned int i = 0; i < NODE_BUCKETS; i++)
		LIST_FOREACH(node, &buckets[i], hash_entry)
			visit(node, arg);
	pthread_mutex_unlock(&table_lock);
}

static void read_changing(struct node *node, void *changing)
{
	*(bool *)changing = node->changing;
}

bool node_is_changing(fuse_ino_t id)
{
	bool changing = false;

	node_visit_id(id, read_changing, &changing);
	return changing;
}

struct node *node_hold(const struct rio_fs_handle *fh)
{
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = find(fh);
	if (node)
		node->stored->lookups++;
	pthread_mutex_unlock(&table_lock);
	return node;
}

struct node *node_hold_id(fuse_ino_t id)
{
	struct node *node;

	pthread_mutex_lock(&table_lock);
	node = id == FUSE_ROOT_ID ? &root : ids_find(&ids, id);
	if (node)
		node->stored->lookups++;
	pthread_mutex_unlock(&table_lock);
	return node;
}

void node_forget(fuse_req_t req, struct node *node, uint64_t lookups)
{
	bool last;

	pthread_mutex_lock(&table_lock);
	node->stored->lookups -= lookups;
	last = !node->stored->lookups && node != &root;
	if (last) {
		LIST_REMOVE(node, hash_entry);
		LIST_REMOVE(node, ino_entry);
		ids_remove(&ids, node->id);
		store_free(node->stored);
		prune_count_forgotten();
	}
	pthread_mutex_unlock(&table_lock);
	if (!last)
		return;
	aliases_drop(node);
	reopen_drop(node);
	folder_drop(node);
	absents_drop(node, NULL);
	data_path->forget(req, node);
	free(node->target);
	free(node->acl);
	free(node);
}

/* A grant goes on working when the file has lost its name. */
void node_handle(struct node *node, struct rio_fs_handle *fh)
{
	pthread_mutex_lock(&node->lock);
	*fh = LIST_EMPTY(&node->files) ? node->fh : LIST_FIRST(&node->files)->remote.grant;
	pthread_mutex_unlock(&node->lock);
}

bool node_first_try(struct node *node, fuse_req_t req)
{
	/* A caller outside our PID namespace has no number. */
	pid_t pid = fuse_req_ctx(req)->pid ?: -1;
	bool first;

	pthread_mutex_lock(&node->lock);
	first = node->retrying != pid;
	node->retrying = first ? pid : 0;
	pthread_mutex_unlock(&node->lock);
	return first;
}
