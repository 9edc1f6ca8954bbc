// SPDX-License-Identifier: GPL-2.0
/*
 * A directory's listing, with an index by name. The index also has the hashes of the names
 * that this mount has changed since, so a name that is not in it does not exist.
 *
 * All directories together have a budget, and the least recently used goes first.
 */
#include <stdlib.h>
#include <string.h>

#include "folder.h"
#include "hash.h"
#include "lease.h"

#define BUDGET		(32 << 20)
#define SLOTS_MIN	16
#define SLOTS_MAX	(1 << 19)
#define NO_RECORD	UINT32_MAX

struct slot {
	uint32_t hash;		/* 0 if the slot is free */
	uint32_t at;		/* of its record in the listing */
};

struct folder {
	TAILQ_ENTRY(folder) entry;
	struct node *dir;
	struct batch *listing;	/* may be NULL */
	bool changed;
	struct slot *slots;
	uint32_t size, used;
};

/* Guards the folders, and each node's pointer to one. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, folder) by_age = TAILQ_HEAD_INITIALIZER(by_age);
static size_t bytes;

static uint32_t hash_of(const char *name, size_t len)
{
	return hash_bytes(len, name, len) >> 32 | 1;
}

static struct slot *probe(const struct folder *f, uint32_t hash, uint32_t step)
{
	return &f->slots[(hash / 2 + step) & (f->size - 1)];
}

static void add(struct folder *f, struct slot slot)
{
	uint32_t step = 0;

	while (probe(f, slot.hash, step)->hash)
		step++;
	*probe(f, slot.hash, step) = slot;
	f->used++;
}

static bool make_room(struct folder *f, size_t count)
{
	struct slot *old = f->slots, *slots;
	uint32_t old_size = f->size, size = SLOTS_MIN;

	if (count < old_size / 2)
		return true;
	while (size / 2 <= count && size <= SLOTS_MAX)
		size *= 2;
	slots = size <= SLOTS_MAX ? calloc(size, sizeof(*slots)) : NULL;
	if (!slots)
		return false;

	f->slots = slots;
	f->size = size;
	f->used = 0;
	for (uint32_t i = 0; i < old_size; i++)
		if (old[i].hash)
			add(f, old[i]);
	free(old);
	bytes += (size - old_size) * sizeof(*slots);
	return true;
}

static size_t fixed_bytes(const struct folder *f)
{
	return sizeof(*f) + (f->listing ? f->listing->len : 0);
}

static void drop(struct folder *f)
{
	if (!f)
		return;
	f->dir->folder = NULL;
	TAILQ_REMOVE(&by_age, f, entry);
	bytes -= fixed_bytes(f) + f->size * sizeof(*f->slots);
	batch_put(f->listing);
	free(f->slots);
	free(f);
}

static void keep_to_budget(void)
{
	for (struct folder *f = TAILQ_FIRST(&by_age), *next; f && bytes > BUDGET; f = next) {
		next = TAILQ_NEXT(f, entry);
		drop(f);
	}
}

static bool index_listing(struct folder *f)
{
	const struct batch *b = f->listing;

	if (!make_room(f, b ? b->count : 0))
		return false;
	for (size_t at = 0; b && at < b->len; at += le16toh(batch_at(b, at)->rec_len)) {
		const struct rio_fs_dirent *d = batch_at(b, at);

		add(f, (struct slot){ hash_of(record_name(d), le16toh(d->name_len)), at });
	}
	return true;
}

void folder_keep(struct node *dir, struct batch *whole)
{
	struct folder *f = malloc(sizeof(*f));

	if (!f)
		return batch_put(whole);
	*f = (struct folder){ .dir = dir, .listing = whole };

	pthread_mutex_lock(&lock);
	drop(dir->folder);
	dir->folder = f;
	TAILQ_INSERT_TAIL(&by_age, f, entry);
	bytes += fixed_bytes(f);
	if (!index_listing(f))
		drop(f);
	keep_to_budget();
	pthread_mutex_unlock(&lock);
}

void folder_drop(struct node *dir)
{
	pthread_mutex_lock(&lock);
	drop(dir->folder);
	pthread_mutex_unlock(&lock);
}

static struct folder *use(const struct node *dir)
{
	struct folder *f = dir->folder;

	if (f) {
		TAILQ_REMOVE(&by_age, f, entry);
		TAILQ_INSERT_TAIL(&by_age, f, entry);
	}
	return f;
}

/* Returns the slot with the record of @name, or else one that may stand for it, or NULL. */
static struct slot *find(const struct folder *f, const char *name)
{
	size_t len = strlen(name);
	uint32_t hash = hash_of(name, len);
	struct slot *slot, *maybe = NULL;

	for (uint32_t step = 0; (slot = probe(f, hash, step))->hash; step++) {
		const struct rio_fs_dirent *d;

		if (slot->hash != hash)
			continue;
		if (slot->at == NO_RECORD) {
			maybe = slot;
			continue;
		}
		d = batch_at(f->listing, slot->at);
		if (le16toh(d->name_len) == len && !memcmp(record_name(d), name, len))
			return slot;
	}
	return maybe;
}

void folder_note_change(struct node *dir, const char *name)
{
	struct folder *f;
	struct slot *slot;

	pthread_mutex_lock(&lock);
	f = use(dir);
	if (f) {
		f->changed = true;
		slot = find(f, name);
		if (slot)
			slot->at = NO_RECORD;
		else if (make_room(f, f->used + 1))
			add(f, (struct slot){ hash_of(name, strlen(name)), NO_RECORD });
		else
			drop(f);
		keep_to_budget();
	}
	pthread_mutex_unlock(&lock);
}

static enum folder_answer answer(const struct folder *f, const char *name,
				 struct rio_fs_entry *entry)
{
	const struct slot *slot = find(f, name);
	const struct rio_fs_entry *found;

	if (!slot)
		return FOLDER_ABSENT;
	found = slot->at == NO_RECORD ? NULL : record_entry(batch_at(f->listing, slot->at));
	if (!found || !lease_is_intact(&found->attr, f->listing->asked_ns))
		return FOLDER_MAYBE;
	*entry = *found;
	return FOLDER_FOUND;
}

enum folder_answer folder_find(struct node *dir, const char *name, struct rio_fs_entry *entry)
{
	enum folder_answer result;
	const struct folder *f;

	pthread_mutex_lock(&lock);
	f = use(dir);
	result = f ? answer(f, name, entry) : FOLDER_UNKNOWN;
	pthread_mutex_unlock(&lock);
	return result;
}

struct batch *folder_listing(struct node *dir)
{
	const struct folder *f;
	struct batch *listing;

	pthread_mutex_lock(&lock);
	f = use(dir);
	listing = f && !f->changed ? f->listing : NULL;
	if (listing)
		listing->refs++;
	pthread_mutex_unlock(&lock);
	return listing;
}
