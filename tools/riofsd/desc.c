// SPDX-License-Identifier: GPL-2.0
/*
 * The descriptor cache. Clients may have far more files open than the server
 * has descriptors: one that has long been unused is closed, and opened again by
 * its handle when it is next needed.
 *
 * A file cannot be run on the server while we have it open for writing. So once
 * the writing is over, that descriptor is exchanged for one that only reads. It
 * is not just closed, as it may be all that keeps a removed file alive.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include "creds.h"
#include "desc.h"
#include "stable.h"

/*
 * Under node_lock. A pin is a descriptor that keeps a removed file alive while it is open, or
 * that holds locks. Pins count towards @max_cached, but cannot be evicted.
 */
static TAILQ_HEAD(, desc) lru = TAILQ_HEAD_INITIALIZER(lru);
static unsigned int nr_cached, nr_pins, max_cached;

void descs_init(unsigned int max)
{
	max_cached = max;
}

unsigned int descs_max(void)
{
	return max_cached;
}

void descs_count_pin_locked(int delta)
{
	nr_pins += delta;
}

bool descs_can_pin_locked(void)
{
	return nr_pins < max_cached / 4 * 3;
}

/* O_NONBLOCK keeps the event loop from waiting for a local program's F_SETLEASE to be broken. */
int open_flags(unsigned int rights)
{
	int flags = O_CLOEXEC | (on_worker() ? 0 : O_NONBLOCK);

	if (!(rights & RIO_FS_OPEN_WRITE))
		return O_RDONLY | flags;
	return (rights & RIO_FS_OPEN_READ ? O_RDWR : O_WRONLY) | flags;
}

/* What to return for @err from an open with those flags. */
int open_failure(int err)
{
	return err == -EWOULDBLOCK && !on_worker() ? NEED_WORKER : err;
}

/* Takes over @fd, even if it fails. */
struct desc *desc_new(struct node *node, const struct export *export, int fd, unsigned int rights)
{
	struct desc *desc = malloc(sizeof(*desc));

	if (!desc) {
		close(fd);
		return NULL;
	}
	*desc = (struct desc){ .fd = fd, .rights = rights, .refs = 1, .direct_fd = -1,
			       .node = node, .export = export };
	node_hold(node);
	export_get(export);
	return desc;
}

/*
 * With no descriptor left the kernel may drop the inode, and with it the record
 * of a failed writeback, which a later COMMIT would then miss. Hence the sync.
 */
static void desc_close(struct job *job)
{
	struct desc *desc = container_of(job, struct desc, closer);
	struct node *node = desc->node;
	struct stat st;

	if (desc->rights && node->dirty && !desc->export->in_memory &&
	    !fstat(desc->fd, &st) && st.st_nlink)
		desc_sync(desc, true, node->failed_syncs);
	if (desc->direct_fd >= 0)
		close(desc->direct_fd);
	close(desc->fd);
	node_put(node);
	export_put(desc->export);
	free(desc);
}

/* The last close of an unlinked file frees all its space. */
static bool closes_quickly(const struct desc *desc)
{
	struct stat st;

	return desc->export->in_memory && !fstat(desc->fd, &st) &&
	       (st.st_nlink || is_small(&st));
}

void desc_put(struct desc *desc)
{
	if (!desc || --desc->refs)
		return;

	if (on_worker_of(export_pool(desc->export)) || closes_quickly(desc)) {
		desc_close(&desc->closer);
		return;
	}
	/* Otherwise a frozen export would collect descriptors until none were left. */
	desc->closer.only_reads = desc->rights && !desc->node->dirty;
	desc->closer.run = desc_close;
	desc->closer.key = fid_hash(&desc->node->fid);
	export_submit(desc->export, &desc->closer);
}

static void set_desc_locked(struct node *node, struct desc *desc)
{
	pthread_mutex_lock(&node->lock);
	node->desc = desc;
	pthread_mutex_unlock(&node->lock);
}

/* Hands the node's reference, if it has one, to the caller. */
struct desc *desc_uncache_locked(struct node *node)
{
	struct desc *desc = node->desc;

	if (desc) {
		TAILQ_REMOVE(&lru, desc, lru_entry);
		set_desc_locked(node, NULL);
		nr_cached--;
	}
	return desc;
}

/*
 * Prefers a file that needs no sync. Those in use go to the end, or each eviction would pass
 * all that have a kernel lease. So do those used since the last look, once.
 */
static struct desc *evict_locked(void)
{
	struct desc *next = TAILQ_FIRST(&lru), *dirty = NULL;
	int tries = 32;

	for (unsigned int left = 2 * nr_cached; next && left; left--) {
		struct desc *desc = next;

		next = TAILQ_NEXT(desc, lru_entry);
		if (atomic_exchange(&desc->used, false) || desc->refs > 1) {
			TAILQ_REMOVE(&lru, desc, lru_entry);
			TAILQ_INSERT_TAIL(&lru, desc, lru_entry);
			next = next ?: desc;
			continue;
		}
		if (!desc->node->dirty)
			return desc_uncache_locked(desc->node);
		dirty = dirty ?: desc;
		if (!--tries)
			break;
	}
	return dirty ? desc_uncache_locked(dirty->node) : NULL;
}

static void cache_locked(struct desc *desc)
{
	desc->refs++;
	set_desc_locked(desc->node, desc);
	TAILQ_INSERT_TAIL(&lru, desc, lru_entry);
	nr_cached++;
}

static bool is_spare_locked(const struct desc *desc)
{
	return desc->rights & RIO_FS_OPEN_WRITE && !desc->node->writers;
}

/* Caches @desc if it improves on what the node has. The caller keeps its reference. */
void desc_offer(struct desc *desc)
{
	struct desc *old = NULL, *evicted[2] = { NULL, NULL };
	struct node *node = desc->node;

	pthread_mutex_lock(&node_lock);
	if (!LIST_EMPTY(&node->opens) && !is_spare_locked(desc) &&
	    (!node->desc || desc->rights & ~node->desc->rights)) {
		old = desc_uncache_locked(node);
		/* Evict up to two: pins, or all being in use, may have overfilled the cache. */
		for (int i = 0; i < 2 && nr_cached + nr_pins >= max_cached; i++)
			evicted[i] = evict_locked();
		cache_locked(desc);
	}
	pthread_mutex_unlock(&node_lock);
	desc_put(old);
	desc_put(evicted[0]);
	desc_put(evicted[1]);
}

/*
 * Replaces @old in the cache with a descriptor that only reads. If this fails, @old stays. It
 * leaves the thread acting as the server.
 */
static void exchange(struct desc *old, bool even_if_needed)
{
	struct desc *desc, *uncached = NULL;
	struct node *node = old->node;
	int fd;

	fd = creds_become_server() ?: open(FD_PATH(old->fd), open_flags(RIO_FS_OPEN_READ));
	desc = fd < 0 ? NULL : desc_new(node, old->export, fd, RIO_FS_OPEN_READ);
	if (!desc)
		return;
	pthread_mutex_lock(&node_lock);
	if (node->desc == old && (even_if_needed || is_spare_locked(old))) {
		uncached = desc_uncache_locked(node);
		cache_locked(desc);
	}
	pthread_mutex_unlock(&node_lock);
	desc_put(uncached);
	desc_put(desc);
} /* NOLINT(clang-analyzer-unix.Malloc): it cannot follow an atomic count */

/* The node's descriptor, with a reference, if it can write and no open needs that. */
struct desc *desc_spare_locked(struct node *node)
{
	if (!node->desc || !is_spare_locked(node->desc))
		return NULL;
	node->desc->refs++;
	return node->desc;
}

struct demotion {
	struct job job;
	struct desc *desc;
};

static void demote(struct job *job)
{
	struct demotion *demotion = container_of(job, struct demotion, job);

	exchange(demotion->desc, false);
	desc_put(demotion->desc);
	free(demotion);
}

/* Takes over what desc_spare_locked() returned, and has a worker exchange it. */
void desc_demote(struct desc *desc)
{
	struct demotion *demotion = desc ? malloc(sizeof(*demotion)) : NULL;

	if (!demotion) {
		desc_put(desc);
		return;
	}
	*demotion = (struct demotion){
		.job = { .run = demote, .key = fid_hash(&desc->node->fid) },
		.desc = desc,
	};
	export_submit(desc->export, &demotion->job);
}

/*
 * Closes an executable file for writing, so that it can be run on the server. Call it after a
 * sync: a client's opens of a file may share one open state, so the sync that close() makes can
 * be the only sign that a writer is done. Other files are left open, as a further write would
 * have to open them again.
 */
void desc_let_run(struct desc *desc, const struct rio_fs_attr *attr)
{
	if (desc->rights & RIO_FS_OPEN_WRITE && le32toh(attr->mode) & (S_IXUSR | S_IXGRP | S_IXOTH))
		exchange(desc, true);
}

/* The user's rights were checked when the grant was issued, so this opens as the server. */
static int reopen(struct node *node, const struct export *export, const struct desc *pin,
		  unsigned int rights, struct desc **out)
{
	int fd, err;

	if (!on_worker() && !export->in_memory)
		return NEED_WORKER;
	err = creds_become_server();
	if (err)
		return err;
	if (pin) {
		fd = open(FD_PATH(pin->fd), open_flags(rights));
		fd = fd < 0 ? -errno : fd;
	} else {
		fd = fid_open(export, &node->fid, open_flags(rights));
	}
	if (fd < 0)
		return open_failure(fd);
	*out = desc_new(node, export, fd, rights);
	if (!*out)
		return -ENOMEM;
	desc_offer(*out);
	return 0;
}

static struct desc *find_cached(struct node *node, unsigned int rights)
{
	struct desc *desc;

	pthread_mutex_lock(&node->lock);
	desc = node->desc && !(rights & ~node->desc->rights) ? node->desc : NULL;
	if (desc) {
		desc->refs++;
		desc->used = true;
	}
	pthread_mutex_unlock(&node->lock);
	return desc;
}

/* A descriptor with at least @rights. It may leave the thread acting as the server. */
int desc_get(struct node *node, const struct export *export, unsigned int rights,
	     struct desc **out)
{
	struct desc *desc, *pin;
	int err;

	*out = find_cached(node, rights);
	if (*out)
		return 0;
	pthread_mutex_lock(&node_lock);
	desc = node->desc;
	if (desc)
		rights |= desc->rights;
	pin = node->pin;
	if (pin)
		pin->refs++;
	pthread_mutex_unlock(&node_lock);

	err = reopen(node, export, pin, rights ?: RIO_FS_OPEN_READ, out);
	desc_put(pin);
	return err;
}

/*
 * Returns a twin of @desc with O_DIRECT, or a negative number if there is none. On a worker; it
 * may leave the thread acting as the server.
 */
int desc_direct(struct desc *desc)
{
	int fd = desc->direct_fd, none = -1;

	if (fd != none || creds_become_server())
		return fd;
	fd = open(FD_PATH(desc->fd), open_flags(desc->rights) | O_DIRECT);
	if (fd < 0 && errno == EINVAL)
		desc->direct_fd = -EINVAL;
	else if (fd >= 0 && !atomic_compare_exchange_strong(&desc->direct_fd, &none, fd))
		close(fd);
	return desc->direct_fd;
}
