// SPDX-License-Identifier: GPL-2.0
/*
 * The store's allocator. A chunk takes memory only as far as it is used, and free records are
 * on lists that each daemon makes for itself.
 */
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "log.h"
#include "store.h"

#define GRAIN		16
#define RECORD_MAX	roundup(sizeof(struct stored_change) + RIO_FS_NAME_MAX + 1, GRAIN)

static_assert(sizeof(struct store_header) <= STORE_CHUNK, "the header has one chunk's room");

struct free_record {
	struct stored head;
	struct free_record *next;
};

struct store_header *store;

/* Guards what follows. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct size_class {
	struct free_record *free;
	struct store_chunk *newest;
} classes[RECORD_MAX / GRAIN + 1];
static struct store_chunk **chunks;
static size_t nr_chunks;

static void *map(int fd, size_t index)
{
	void *at = mmap(NULL, STORE_CHUNK, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			(off_t)index * STORE_CHUNK);

	return at == MAP_FAILED ? NULL : at;
}

static struct stored *record_at(struct store_chunk *chunk, size_t index)
{
	return (struct stored *)((char *)(chunk + 1) + index * chunk->record_size);
}

static struct store_chunk *map_next_chunk(void)
{
	struct store_chunk **more = reallocarray(chunks, nr_chunks + 1, sizeof(void *));

	if (!more)
		return NULL;
	chunks = more;
	chunks[nr_chunks] = map(FD_STORE, nr_chunks + 1);
	return chunks[nr_chunks] ? chunks[nr_chunks++] : NULL;
}

static struct stored *carve(struct size_class *class, size_t size)
{
	struct store_chunk *chunk = class->newest;
	struct stored *record;

	if (!chunk || chunk->used == (STORE_CHUNK - sizeof(*chunk)) / size) {
		if (ftruncate(FD_STORE, (off_t)(nr_chunks + 2) * STORE_CHUNK))
			return NULL;
		chunk = map_next_chunk();
		if (!chunk)
			return NULL;
		chunk->record_size = size;
		class->newest = chunk;
	}
	record = record_at(chunk, chunk->used);
	record->size = size;
	STORE_SET(chunk->used, chunk->used + 1);
	return record;
}

void *store_alloc(size_t size)
{
	struct size_class *class;
	struct stored *record;

	size = roundup(size, GRAIN);
	if (size > RECORD_MAX)
		return NULL;
	class = &classes[size / GRAIN];
	pthread_mutex_lock(&lock);
	if (class->free) {
		record = &class->free->head;
		class->free = class->free->next;
	} else {
		record = carve(class, size);
	}
	pthread_mutex_unlock(&lock);
	if (record)
		memset(record + 1, 0, size - sizeof(*record));
	return record;
}

void store_publish(void *record, enum store_kind kind)
{
	struct stored *head = record;

	STORE_SET(head->kind, kind);
}

void store_free(void *record)
{
	struct free_record *r = record;
	struct size_class *class;

	if (!r)
		return;
	STORE_SET(r->head.kind, STORED_NOTHING);
	class = &classes[r->head.size / GRAIN];
	pthread_mutex_lock(&lock);
	r->next = class->free;
	class->free = r;
	pthread_mutex_unlock(&lock);
}

struct stored_name *store_name(enum store_kind kind, uint64_t dir, const char *name, uint64_t node)
{
	size_t size = strlen(name) + 1;
	struct stored_name *s = store_alloc(sizeof(*s) + size);

	if (!s)
		return NULL;
	s->dir = dir;
	s->node = node;
	memcpy(s->name, name, size);
	store_publish(s, kind);
	return s;
}

/* Without @found, it only counts. */
static size_t gather(enum store_kind kind, void **found)
{
	size_t count = 0;

	for (size_t i = 0; i < nr_chunks; i++) {
		for (size_t j = 0; j < chunks[i]->used; j++) {
			struct stored *record = record_at(chunks[i], j);

			if (record->kind == kind && found)
				found[count] = record;
			count += record->kind == kind;
		}
	}
	return count;
}

int store_each(enum store_kind kind, int (*compare)(const void *a, const void *b),
	       int (*restore)(void *record))
{
	size_t count;
	void **found;
	int err = 0;

	pthread_mutex_lock(&lock);
	count = gather(kind, NULL);
	found = count ? calloc(count, sizeof(*found)) : NULL;
	if (found)
		count = gather(kind, found);
	pthread_mutex_unlock(&lock);
	if (!found)
		return count ? -ENOMEM : 0;

	if (compare)
		qsort(found, count, sizeof(*found), compare);
	for (size_t i = 0; !err && i < count; i++)
		err = restore(found[i]);
	free(found);
	return err;
}

int store_create(void)
{
	int fd = memfd_create("riofs-store", MFD_CLOEXEC);

	/* The limit of whoever mounts would hold for this file too. */
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	if (fd >= 0 && !ftruncate(fd, STORE_CHUNK))
		store = map(fd, 0);
	if (!store) {
		say("cannot make the daemon's store: %m");
		return -1;
	}
	store->watch.magic = STORE_MAGIC;
	store->watch.version = STORE_VERSION;
	return fd;
}

/* A chunk without a size was being added, and stays empty. */
static void adopt_chunk(struct store_chunk *chunk)
{
	classes[chunk->record_size / GRAIN].newest = chunk;
	for (size_t i = 0; i < chunk->used; i++)
		if (record_at(chunk, i)->kind == STORED_NOTHING)
			store_free(record_at(chunk, i));
}

int store_open(void)
{
	struct store_header *header = NULL;
	struct stat st;

	if (!fstat(FD_STORE, &st) && st.st_size >= STORE_CHUNK)
		header = map(FD_STORE, 0);
	if (!header || header->watch.magic != STORE_MAGIC) {
		say("--resume is for the supervisor of a mount; use 'rioctl restart'");
		return -1;
	}
	store = header;
	if (store->watch.version != STORE_VERSION) {
		say("cannot take over a store of version %u; this release knows version %u",
		    store->watch.version, STORE_VERSION);
		return -1;
	}
	while ((off_t)(nr_chunks + 1) * STORE_CHUNK < st.st_size) {
		struct store_chunk *chunk = map_next_chunk();

		if (!chunk) {
			say("cannot map the daemon's store: %m");
			return -1;
		}
		adopt_chunk(chunk);
	}
	return 0;
}
