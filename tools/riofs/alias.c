// SPDX-License-Identifier: GPL-2.0
/*
 * The table of names. The kernel does not say when it drops a name, only when it
 * drops a node. So a node keeps its latest names, one for each of its links.
 * It also keeps an older one that is under lease, whose recall is then on its way.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alias.h"
#include "clock.h"
#include "hash.h"
#include "lease.h"
#include "mount.h"

#define FRESH_NS	NS_PER_S

struct alias {
	LIST_ENTRY(alias) hash_entry;
	TAILQ_ENTRY(alias) node_entry;
	struct node *node;
	struct stored_name *stored;
	uint64_t until_ns;	/* the kernel may trust it until then */
	uint64_t racy_ns;	/* see expire.c */
	bool leased;
	bool inherited;		/* an earlier daemon may have had it under lease */
};

/* No other lock is taken under this one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(bucket, alias) buckets[NODE_BUCKETS];

static struct bucket *bucket_of(fuse_ino_t dir, const char *name)
{
	return &buckets[hash_below(hash_bytes(dir, name, strlen(name)), NODE_BUCKETS)];
}

static struct alias *find(const struct node *dir, const char *name)
{
	struct alias *a;

	LIST_FOREACH(a, bucket_of(dir->id, name), hash_entry)
		if (a->stored->dir == dir->id && !strcmp(a->stored->name, name))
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
	store_free(a->stored);
	free(a);
	return node;
}

static struct alias *enter(struct stored_name *s, struct node *node)
{
	struct alias *a = malloc(sizeof(*a));

	if (!a)
		return NULL;
	*a = (struct alias){ .node = node, .stored = s };
	LIST_INSERT_HEAD(bucket_of(s->dir, s->name), a, hash_entry);
	TAILQ_INSERT_TAIL(&node->aliases, a, node_entry);
	node->nr_aliases++;
	return a;
}

/* Without memory the name stays unknown, and a refusal makes the kernel drop it. */
static struct alias *insert(const struct node *dir, const char *name, struct node *node)
{
	bool fits = node && strlen(name) <= RIO_FS_NAME_MAX;
	struct stored_name *s = fits ? store_name(STORED_ALIAS, dir->id, name, node->id) : NULL;
	struct alias *a = s ? enter(s, node) : NULL;

	if (!a)
		store_free(s);
	return a;
}

static uint64_t inherited_until_ns;

static int restore(void *record)
{
	struct stored_name *s = record;
	struct node *node = node_of(s->node);
	struct alias *a = node ? enter(s, node) : NULL;

	if (!node)
		store_free(s);
	if (!a)
		return node ? -ENOMEM : 0;
	a->inherited = store->leases_on;
	a->until_ns = inherited_until_ns;
	node->trusted_until_ns = inherited_until_ns;
	return 0;
}

int aliases_restore(void)
{
	inherited_until_ns = KERNEL_SLACK_NS +
			     (store->leases_on ? store->lease_end_ns : now_ns() + mnt.dir_cache_ns);
	return store_each(STORED_ALIAS, NULL, restore);
}

static void keep_latest(struct node *node, nlink_t count)
{
	unsigned int surplus = node->nr_aliases > count ? node->nr_aliases - count : 0;
	struct alias *a, *next;

	for (a = TAILQ_FIRST(&node->aliases); a && surplus--; a = next) {
		next = TAILQ_NEXT(a, node_entry);
		if (!count || (!a->leased && !a->inherited))
			drop(a);
	}
}

static void note_told(struct alias *a, uint64_t lifetime_ns, bool confirmed)
{
	uint64_t now;

	if (!lifetime_ns)
		return;
	now = now_ns();
	a->until_ns = MAX(a->until_ns, now + lifetime_ns + KERNEL_SLACK_NS);
	a->node->trusted_until_ns = MAX(a->node->trusted_until_ns, a->until_ns);
	if (confirmed)
		a->racy_ns = now + KERNEL_RACE_NS;
}

uint64_t alias_add(const struct node *dir, const char *name, struct node *node,
		   const struct rio_fs_attr *attr, uint64_t asked_ns, uint64_t lifetime_ns)
{
	struct alias *a;
	bool known;

	pthread_mutex_lock(&lock);
	a = find(dir, name);
	known = a && a->node == node;
	if (known) {
		TAILQ_REMOVE(&node->aliases, a, node_entry);
		TAILQ_INSERT_TAIL(&node->aliases, a, node_entry);
	} else {
		drop(a);
		a = insert(dir, name, node);
	}
	/*
	 * The kernel checks a name without its directory's lock, so our own change may cross.
	 * And our removal of another of the node's names may end its leases without a recall.
	 */
	if (a && !dir->changing && !node->changing &&
	    lease_kinds(attr, asked_ns) & RIO_FS_LEASE_NAMES &&
	    lease_untouched_since(node->ino, asked_ns))
		a->leased = true;
	if (leases_on() && !(a && a->leased))
		lifetime_ns = 0;
	if (a)
		note_told(a, lifetime_ns, known);
	keep_latest(node, S_ISDIR(le32toh(attr->mode)) ? 1 : MAX(le32toh(attr->nlink), 1));
	pthread_mutex_unlock(&lock);
	return lifetime_ns;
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

/* Returns a copy without the name, whose node is NULL if there was none. */
static struct alias take(const struct node *dir, const char *name)
{
	struct alias *a = find(dir, name), copy = {};

	if (a)
		copy = *a;
	drop(a);
	return copy;
}

/* The kernel moves the timeout with the name, though it may be waiting to be expired. */
static void put_back(const struct alias *old, const struct node *dir, const char *name,
		     struct stale_names *stale)
{
	struct alias *a = insert(dir, name, old->node);

	if (a) {
		a->until_ns = old->until_ns;
		a->racy_ns = old->racy_ns;
		a->leased = old->leased;
	}
	if (leases_on() && !(a && a->leased))
		stale_name_add(stale, dir->id, name, 0, 0);
}

void alias_rename(const struct node *dir, const char *name, const struct node *new_dir,
		  const char *new_name, bool exchange)
{
	struct stale_names stale = {};
	struct alias moved, replaced;

	pthread_mutex_lock(&lock);
	moved = take(dir, name);
	replaced = take(new_dir, new_name);
	put_back(&moved, new_dir, new_name, &stale);
	if (exchange)
		put_back(&replaced, dir, name, &stale);
	pthread_mutex_unlock(&lock);
	names_expire(&stale);
}

static void gather(struct node *node, struct stale_names *stale)
{
	uint64_t now = now_ns();
	const struct alias *a;

	TAILQ_FOREACH(a, &node->aliases, node_entry)
		if (a->until_ns > now)
			stale_name_add(stale, a->stored->dir, a->stored->name, node->id, a->racy_ns);
}

void aliases_gather(struct node *node, struct stale_names *stale)
{
	pthread_mutex_lock(&lock);
	gather(node, stale);
	pthread_mutex_unlock(&lock);
}

void aliases_revoke(struct node *node, struct stale_names *stale)
{
	struct alias *a;

	pthread_mutex_lock(&lock);
	gather(node, stale);
	TAILQ_FOREACH(a, &node->aliases, node_entry) {
		a->leased = false;
		a->inherited = false;
	}
	node->trusted_until_ns = 0;
	pthread_mutex_unlock(&lock);
}

struct node *alias_hold_leased(const struct node *dir, const char *name, uint64_t lifetime_ns)
{
	fuse_ino_t id = 0;
	struct alias *a;

	pthread_mutex_lock(&lock);
	a = find(dir, name);
	if (a && a->leased && !a->node->changing) {
		id = a->node->id;
		note_told(a, lifetime_ns, true);
	}
	pthread_mutex_unlock(&lock);
	return id ? node_hold_id(id) : NULL;
}

bool alias_is_fresh(const struct node *dir, const char *name, uint64_t now)
{
	const struct alias *a;
	bool fresh;

	pthread_mutex_lock(&lock);
	a = find(dir, name);
	fresh = a && a->leased && a->until_ns > now + FRESH_NS && a->node->cached;
	pthread_mutex_unlock(&lock);
	return fresh;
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

unsigned int alias_count(struct node *node)
{
	unsigned int count;

	pthread_mutex_lock(&lock);
	count = node->nr_aliases;
	pthread_mutex_unlock(&lock);
	return count;
}

fuse_ino_t alias_of(struct node *node, char name[RIO_FS_NAME_MAX + 1])
{
	fuse_ino_t dir = 0;
	struct alias *a;

	pthread_mutex_lock(&lock);
	a = TAILQ_LAST(&node->aliases, aliases);
	if (a) {
		dir = a->stored->dir;
		memcpy(name, a->stored->name, strlen(a->stored->name) + 1);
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
