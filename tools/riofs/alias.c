// SPDX-License-Identifier: GPL-2.0
/*
 * The table of names. The kernel does not say when it drops a name, only when it
 * drops a node. So a node keeps its latest names, one for each of its links.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alias.h"
#include "clock.h"

/* The kernel starts a timeout when it has the reply, and rounds it up. */
#define SLACK_NS	(20 * NS_PER_MS)

struct alias {
	LIST_ENTRY(alias) hash_entry;
	TAILQ_ENTRY(alias) node_entry;
	struct node *node;
	fuse_ino_t dir;
	char name[];
};

/* No other lock is taken under this one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(bucket, alias) buckets[NODE_BUCKETS];

static struct bucket *bucket_of(const struct node *dir, const char *name)
{
	return &buckets[node_hash(dir->id, name, strlen(name))];
}

static struct alias *find(const struct node *dir, const char *name)
{
	struct alias *a;

	LIST_FOREACH(a, bucket_of(dir, name), hash_entry)
		if (a->dir == dir->id && !strcmp(a->name, name))
			return a;
	return NULL;
}

/* Returns the node that had the name. */
static struct node *drop(struct alias *a)
{
	struct node *node;

	if (!a)
		return NULL;
	node = a->node;
	LIST_REMOVE(a, hash_entry);
	TAILQ_REMOVE(&node->aliases, a, node_entry);
	node->nr_aliases--;
	free(a);
	return node;
}

/* Without memory the name stays unknown, and a refusal makes the kernel drop it. */
static void insert(const struct node *dir, const char *name, struct node *node)
{
	size_t size = strlen(name) + 1;
	struct alias *a = node && size <= RIO_FS_NAME_MAX + 1 ? malloc(sizeof(*a) + size) : NULL;

	if (!a)
		return;
	a->node = node;
	a->dir = dir->id;
	memcpy(a->name, name, size);
	LIST_INSERT_HEAD(bucket_of(dir, name), a, hash_entry);
	TAILQ_INSERT_TAIL(&node->aliases, a, node_entry);
	node->nr_aliases++;
}

static void keep_latest(struct node *node, nlink_t count)
{
	struct alias *a, *next;

	for (a = TAILQ_FIRST(&node->aliases); a && node->nr_aliases > count; a = next) {
		next = TAILQ_NEXT(a, node_entry);
		drop(a);
	}
}

void alias_add(const struct node *dir, const char *name, struct node *node,
	       const struct fuse_entry_param *e)
{
	uint64_t trusted_ns = (uint64_t)(e->entry_timeout * NS_PER_S);
	uint64_t until_ns = trusted_ns ? now_ns() + trusted_ns + SLACK_NS : 0;
	struct alias *a;

	pthread_mutex_lock(&lock);
	a = find(dir, name);
	if (a && a->node == node) {
		TAILQ_REMOVE(&node->aliases, a, node_entry);
		TAILQ_INSERT_TAIL(&node->aliases, a, node_entry);
	} else {
		drop(a);
		insert(dir, name, node);
	}
	keep_latest(node, S_ISDIR(e->attr.st_mode) ? 1 : MAX(e->attr.st_nlink, 1));
	node->trusted_until_ns = MAX(node->trusted_until_ns, until_ns);
	pthread_mutex_unlock(&lock);
}

void alias_drop(const struct node *dir, const char *name)
{
	pthread_mutex_lock(&lock);
	drop(find(dir, name));
	pthread_mutex_unlock(&lock);
}

void aliases_drop(struct node *node)
{
	pthread_mutex_lock(&lock);
	keep_latest(node, 0);
	pthread_mutex_unlock(&lock);
}

void alias_rename(const struct node *dir, const char *name, const struct node *new_dir,
		  const char *new_name, bool exchange)
{
	struct node *moved, *replaced;

	pthread_mutex_lock(&lock);
	moved = drop(find(dir, name));
	replaced = drop(find(new_dir, new_name));
	insert(new_dir, new_name, moved);
	if (exchange)
		insert(dir, name, replaced);
	pthread_mutex_unlock(&lock);
}

struct node *alias_hold(const struct node *dir, const char *name)
{
	struct alias *a;
	fuse_ino_t id;

	pthread_mutex_lock(&lock);
	a = find(dir, name);
	id = a ? a->node->id : 0;
	pthread_mutex_unlock(&lock);
	return node_hold_id(id);
}

fuse_ino_t alias_of(struct node *node, char name[RIO_FS_NAME_MAX + 1])
{
	fuse_ino_t dir = 0;
	struct alias *a;

	pthread_mutex_lock(&lock);
	a = TAILQ_LAST(&node->aliases, aliases);
	if (a) {
		dir = a->dir;
		memcpy(name, a->name, strlen(a->name) + 1);
	}
	pthread_mutex_unlock(&lock);
	return dir;
}

bool alias_is_trusted(struct node *node)
{
	bool trusted;

	pthread_mutex_lock(&lock);
	trusted = node->nr_aliases && now_ns() < node->trusted_until_ns;
	pthread_mutex_unlock(&lock);
	return trusted;
}
