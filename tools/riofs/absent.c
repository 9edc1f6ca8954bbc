// SPDX-License-Identifier: GPL-2.0
/* When the table is full the oldest name goes, but not while the kernel may trust it. */
#include <stdlib.h>
#include <string.h>

#include "absent.h"
#include "clock.h"
#include "hash.h"

#define ABSENT_MAX	65536

struct absent {
	LIST_ENTRY(absent) hash_entry, dir_entry;
	TAILQ_ENTRY(absent) age_entry;
	struct stored_name *stored;
	uint64_t until_ns;
};

/* It also guards each directory's list. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(bucket, absent) buckets[NODE_BUCKETS];
static TAILQ_HEAD(, absent) by_age = TAILQ_HEAD_INITIALIZER(by_age);
static unsigned int count;

static struct bucket *bucket_of(const struct node *dir, const char *name)
{
	return &buckets[hash_below(hash_bytes(dir->id, name, strlen(name)), NODE_BUCKETS)];
}

static struct absent *find(const struct node *dir, const char *name)
{
	struct absent *a;

	LIST_FOREACH(a, bucket_of(dir, name), hash_entry)
		if (a->stored->dir == dir->id && !strcmp(a->stored->name, name))
			return a;
	return NULL;
}

static void drop(struct absent *a)
{
	if (!a)
		return;
	LIST_REMOVE(a, hash_entry);
	LIST_REMOVE(a, dir_entry);
	TAILQ_REMOVE(&by_age, a, age_entry);
	count--;
	store_free(a->stored);
	free(a);
}

static struct absent *insert(struct node *dir, const char *name)
{
	struct absent *a;

	if (count == ABSENT_MAX && TAILQ_FIRST(&by_age)->until_ns < now_ns())
		drop(TAILQ_FIRST(&by_age));
	a = count < ABSENT_MAX ? malloc(sizeof(*a)) : NULL;
	if (!a)
		return NULL;
	a->stored = store_name(STORED_UNTRUSTED, dir->id, name, 0);
	if (!a->stored) {
		free(a);
		return NULL;
	}
	LIST_INSERT_HEAD(bucket_of(dir, name), a, hash_entry);
	LIST_INSERT_HEAD(&dir->absent, a, dir_entry);
	count++;
	return a;
}

bool absent_has(const struct node *dir, const char *name)
{
	bool has;

	pthread_mutex_lock(&lock);
	has = find(dir, name);
	pthread_mutex_unlock(&lock);
	return has;
}

bool absent_add(struct node *dir, const char *name, uint64_t lifetime_ns)
{
	struct absent *a;

	pthread_mutex_lock(&lock);
	a = find(dir, name);
	if (a)
		TAILQ_REMOVE(&by_age, a, age_entry);
	else
		a = insert(dir, name);
	if (a) {
		a->until_ns = now_ns() + lifetime_ns + KERNEL_SLACK_NS;
		TAILQ_INSERT_TAIL(&by_age, a, age_entry);
	}
	pthread_mutex_unlock(&lock);
	return a;
}

void absent_drop(const struct node *dir, const char *name)
{
	pthread_mutex_lock(&lock);
	drop(find(dir, name));
	pthread_mutex_unlock(&lock);
}

void absents_drop(struct node *dir, struct stale_names *stale)
{
	uint64_t now = now_ns();

	pthread_mutex_lock(&lock);
	for (struct absent *a = LIST_FIRST(&dir->absent), *next; a; a = next) {
		next = LIST_NEXT(a, dir_entry);
		if (stale && a->until_ns > now)
			stale_name_add(stale, dir->id, a->stored->name, 0, 0);
		drop(a);
	}
	pthread_mutex_unlock(&lock);
}
