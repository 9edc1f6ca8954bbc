// SPDX-License-Identifier: GPL-2.0
/*
 * The table of records that unstable.c keeps, by file or folder and then by name.
 *
 * They outlive the nodes, since a folder may be synced long after the kernel has forgotten
 * it. A record is on the list "fresh" until a sync of the whole export (a sweep) shows
 * that it is stable, or that it dates from before a crash. Those, and the ones known to be
 * lost, move to the list "kept" for an fsync() that may never come. That list is bounded.
 */
#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "clock.h"
#include "log.h"
#include "store.h"
#include "unstable_records.h"

#define KEPT_MAX	65536

TAILQ_HEAD(items, item);

/* One file or folder that has records. It starts with its key. */
struct file_records {
	struct rio_fs_handle fh;
	void *by_name;		/* the items of @pending */
	struct items pending;	/* oldest first */
	struct items lost;
};

struct lru {
	struct items items;	/* oldest first */
	int count;
};

struct item {
	const char *name;	/* the key; it points into @stored */
	struct stored_change *stored;
	struct file_records *file;
	TAILQ_ENTRY(item) file_entry;
	struct lru *lru;
	TAILQ_ENTRY(item) lru_entry;
	bool maker_told;	/* of its loss; the store hears when that answer has gone out */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *files;
static struct lru fresh = { .items = TAILQ_HEAD_INITIALIZER(fresh.items) };
static struct lru kept = { .items = TAILQ_HEAD_INITIALIZER(kept.items) };
static _Atomic uint64_t next_seq;

static int compare_handles(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct rio_fs_handle));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct file_records *find_file(const struct rio_fs_handle *fh)
{
	struct file_records **found = tfind(fh, &files, compare_handles);

	return found ? *found : NULL;
}

static struct file_records *add_file(const struct rio_fs_handle *fh)
{
	struct file_records *file = malloc(sizeof(*file));

	if (!file)
		return NULL;
	*file = (struct file_records){
		.fh = *fh,
		.pending = TAILQ_HEAD_INITIALIZER(file->pending),
		.lost = TAILQ_HEAD_INITIALIZER(file->lost),
	};
	if (tsearch(file, &files, compare_handles))
		return file;
	free(file);
	return NULL;
}

static void free_if_empty(struct file_records *file)
{
	if (!TAILQ_EMPTY(&file->pending) || !TAILQ_EMPTY(&file->lost))
		return;
	tdelete(file, &files, compare_handles);
	free(file);
}

static struct item *find_item(const struct rio_fs_handle *fh, const char *name)
{
	struct file_records *file = find_file(fh);
	struct item **found = file ? tfind(&name, &file->by_name, compare_names) : NULL;

	return found ? *found : NULL;
}

/* Moves @item to the end of @lru, or with NULL to none. */
static void set_lru(struct item *item, struct lru *lru)
{
	if (item->lru) {
		TAILQ_REMOVE(&item->lru->items, item, lru_entry);
		item->lru->count--;
	}
	item->lru = lru;
	if (lru) {
		TAILQ_INSERT_TAIL(&lru->items, item, lru_entry);
		lru->count++;
	}
}

static void leave_file(struct item *item)
{
	struct file_records *file = item->file;

	if (item->stored->lost_ns) {
		TAILQ_REMOVE(&file->lost, item, file_entry);
	} else {
		TAILQ_REMOVE(&file->pending, item, file_entry);
		tdelete(item, &file->by_name, compare_names);
	}
}

static void erase(struct item *item)
{
	leave_file(item);
	free_if_empty(item->file);
	set_lru(item, NULL);
	store_free(item->stored);
	free(item);
}

static void keep(struct item *item)
{
	if (item->lru != &kept && kept.count == KEPT_MAX) {
		say_limited("forgot a change that the server may have lost: more than %d await an fsync()",
			    KEPT_MAX);
		erase(TAILQ_FIRST(&kept.items));
	}
	set_lru(item, &kept);
}

/* Makes @s the pending item of its name, in the place of any other. Returns NULL without memory. */
static struct item *enter(struct stored_change *s)
{
	struct file_records *file = find_file(&s->fh) ?: add_file(&s->fh);
	struct item *item = file ? malloc(sizeof(*item)) : NULL, **found = NULL;
	struct stored_change *replaced;

	if (item) {
		*item = (struct item){ .name = s->name, .file = file };
		found = tsearch(item, &file->by_name, compare_names);
	}
	if (!found || *found != item)
		free(item);
	if (!found) {
		if (file)
			free_if_empty(file);
		return NULL;
	}

	item = *found;
	replaced = item->stored;
	if (replaced)
		TAILQ_REMOVE(&file->pending, item, file_entry);
	item->name = s->name;
	item->stored = s;
	TAILQ_INSERT_TAIL(&file->pending, item, file_entry);
	set_lru(item, &fresh);
	store_publish(s, STORED_CHANGE);
	store_free(replaced);
	return item;
}

static struct record record_of(const struct item *item)
{
	const struct stored_change *s = item->stored;

	return (struct record){ s->value, s->changed_at, s->verifier, s->pid, s->seq };
}

uint64_t records_next_seq(void)
{
	return next_seq;
}

int records_put(const struct rio_fs_handle *fh, const char *name, const struct record *record)
{
	size_t size = strlen(name) + 1;
	struct stored_change *s = store_alloc(sizeof(*s) + size);
	int ret;

	if (!s)
		return -ENOMEM;
	s->fh = *fh;
	s->value = record->value;
	s->changed_at = record->changed_at;
	s->verifier = record->verifier;
	s->pid = record->pid;
	memcpy(s->name, name, size);

	pthread_mutex_lock(&lock);
	s->seq = next_seq++;
	ret = enter(s) ? fresh.count : -ENOMEM;
	pthread_mutex_unlock(&lock);
	if (ret < 0)
		store_free(s);
	return ret;
}

bool records_find(const struct rio_fs_handle *fh, const char *name, struct record *record)
{
	struct item *item;

	pthread_mutex_lock(&lock);
	item = find_item(fh, name);
	if (item)
		*record = record_of(item);
	pthread_mutex_unlock(&lock);
	return item;
}

void records_drop(const struct rio_fs_handle *fh, const char *name)
{
	struct item *item;

	pthread_mutex_lock(&lock);
	item = find_item(fh, name);
	if (item)
		erase(item);
	pthread_mutex_unlock(&lock);
}

bool records_oldest(const struct rio_fs_handle *fh, char name[RIO_FS_NAME_MAX + 1],
		    struct record *record)
{
	struct file_records *file;
	struct item *item;

	pthread_mutex_lock(&lock);
	file = find_file(fh);
	item = file ? TAILQ_FIRST(&file->pending) : NULL;
	if (item) {
		*record = record_of(item);
		if (name)
			snprintf(name, RIO_FS_NAME_MAX + 1, "%s", item->name);
	}
	pthread_mutex_unlock(&lock);
	return item;
}

static void mark_lost(struct item *item)
{
	leave_file(item);
	STORE_SET(item->stored->lost_ns, now_ns());
	TAILQ_INSERT_TAIL(&item->file->lost, item, file_entry);
	keep(item);
}

static int compare_seqs(const void *left, const void *right)
{
	const struct stored_change * const *a = left, * const *b = right;

	return ((*a)->seq > (*b)->seq) - ((*a)->seq < (*b)->seq);
}

static int restore(void *record)
{
	struct stored_change *s = record;
	struct item *item = enter(s);

	if (!item)
		return -ENOMEM;
	next_seq = s->seq + 1;
	if (s->lost_ns) {
		TAILQ_REMOVE(&item->file->pending, item, file_entry);
		tdelete(item, &item->file->by_name, compare_names);
		TAILQ_INSERT_TAIL(&item->file->lost, item, file_entry);
		keep(item);
	}
	return 0;
}

int records_restore(void)
{
	return store_each(STORED_CHANGE, compare_seqs, restore);
}

void records_resolve(const struct rio_fs_handle *fh, const char *name, uint64_t seq, bool lost)
{
	struct item *item;

	pthread_mutex_lock(&lock);
	item = find_item(fh, name);
	if (item && item->stored->seq == seq)
		(lost ? mark_lost : erase)(item);
	pthread_mutex_unlock(&lock);
}

bool records_report_loss(const struct rio_fs_handle *fh, pid_t pid, _Atomic uint64_t *reported_ns)
{
	struct file_records *file;
	bool news = false;
	struct item *item;

	pthread_mutex_lock(&lock);
	file = find_file(fh);
	for (item = file ? TAILQ_FIRST(&file->lost) : NULL; item;
	     item = TAILQ_NEXT(item, file_entry)) {
		news |= item->stored->lost_ns > *reported_ns;
		if (item->maker_told)
			item->stored->pid = 0;
		if (pid && item->stored->pid == pid) {
			item->maker_told = true;
			news = true;
		}
	}
	*reported_ns = now_ns();
	pthread_mutex_unlock(&lock);
	return news;
}

void records_sweep(uint64_t seq, __le64 verifier)
{
	struct item *item, *next;

	pthread_mutex_lock(&lock);
	for (item = TAILQ_FIRST(&fresh.items); item && item->stored->seq < seq; item = next) {
		next = TAILQ_NEXT(item, lru_entry);
		if (verifier && item->stored->verifier == verifier)
			erase(item);
		else
			keep(item);
	}
	pthread_mutex_unlock(&lock);
}
