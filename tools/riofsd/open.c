// SPDX-License-Identifier: GPL-2.0
/*
 * Open state: which session has which file open.
 *
 * It confers no rights; those are in the grant that every call carries. It
 * saves checking that grant's MAC again, keeps a descriptor cached, and tells
 * UNLINK and RENAME to pin a file whose last name they remove.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "client.h"
#include "desc.h"
#include "kernel_lease.h"
#include "log.h"
#include "open.h"

#define BUCKETS		65536
#define STRIPES		256

/* Owned by its client, under node_lock. Holds a reference to @node. */
struct open {
	LIST_ENTRY(open) hash_entry;
	LIST_ENTRY(open) client_entry;
	LIST_ENTRY(open) node_entry;
	struct client *client;
	uint64_t id;
	struct node *node;
	struct handle verified[2];	/* the latest grant without and with WRITE */
};

static LIST_HEAD(open_bucket, open) buckets[BUCKETS];
static pthread_mutex_t stripes[STRIPES] = { [0 ... STRIPES - 1] = PTHREAD_MUTEX_INITIALIZER };

static struct open_bucket *bucket(const struct client *client, uint64_t id)
{
	return &buckets[mix64(id ^ client->salt) % BUCKETS];
}

/* Changing a bucket or its grants takes node_lock and then this. Looking takes either. */
static pthread_mutex_t *stripe(const struct client *client, uint64_t id)
{
	return &stripes[(bucket(client, id) - buckets) % STRIPES];
}

static struct open *find(const struct client *client, uint64_t id)
{
	struct open *open;

	LIST_FOREACH(open, bucket(client, id), hash_entry)
		if (open->client == client && open->id == id)
			return open;
	return NULL;
}

static struct handle *verified(struct open *open, const struct handle *grant)
{
	return &open->verified[!!(grant->rights & RIO_FS_OPEN_WRITE)];
}

static bool writes(const struct open *open)
{
	return open->verified[1].rights;
}

static void note_grant(struct open *open, const struct handle *grant)
{
	if (grant->rights & RIO_FS_OPEN_WRITE && !writes(open))
		open->node->writers++;
	*verified(open, grant) = *grant;
}

static int admit(const struct client *client, const struct open *open, const struct fid *fid)
{
	if (open)
		return fid && fid_equal(&open->node->fid, fid) ? 0 : -EBADF;
	return client->nr_opens < client_limits.opens ? 0 : -EMFILE;
}

static int explain(const struct client *client, int err)
{
	if (err == -EMFILE)
		say_limited("%s has %u files open, which is the limit; raise --max-open-files",
			    client->name, client_limits.opens);
	return err;
}

/* Whether open_add() would work, before a file is created (@fid is NULL) or truncated. */
int open_check(struct client *client, uint64_t id, const struct fid *fid)
{
	int err;

	pthread_mutex_lock(&node_lock);
	err = admit(client, find(client, id), fid);
	pthread_mutex_unlock(&node_lock);
	return explain(client, err);
}

static struct open *insert(struct client *client, uint64_t id, struct node *node)
{
	struct open *open = calloc(1, sizeof(*open));

	if (!open)
		return NULL;
	open->client = client;
	open->id = id;
	open->node = node;
	node->refs++;
	LIST_INSERT_HEAD(bucket(client, id), open, hash_entry);
	LIST_INSERT_HEAD(&client->opens, open, client_entry);
	LIST_INSERT_HEAD(&node->opens, open, node_entry);
	client->nr_opens++;
	client->nr_pins += !!node->pin;
	return open;
}

/* The caller has signed or verified @grant. */
int open_add(struct client *client, uint64_t id, struct node *node, const struct handle *grant)
{
	struct open *open;
	int err;

	pthread_mutex_lock(&node_lock);
	open = find(client, id);
	err = admit(client, open, &node->fid);
	if (!err) {
		pthread_mutex_lock(stripe(client, id));
		open = open ?: insert(client, id, node);
		if (open)
			note_grant(open, grant);
		else
			err = -ENOMEM;
		pthread_mutex_unlock(stripe(client, id));
	}
	pthread_mutex_unlock(&node_lock);
	return explain(client, err);
}

/*
 * Checks @grant, recreates the open if the session lacks it, and returns a reference to the node.
 */
int open_use(struct client *client, uint64_t id, const struct export *export,
	     const struct handle *grant, struct node **out)
{
	struct node *node = NULL;
	struct open *open;
	struct fid fid;
	int err;

	if (!grant->rights)
		return -EBADF;
	pthread_mutex_lock(stripe(client, id));
	open = find(client, id);
	if (open && handle_equal(verified(open, grant), grant)) {
		node = open->node;
		node_hold(node);
	}
	pthread_mutex_unlock(stripe(client, id));
	*out = node;
	if (node)
		return 0;

	err = handle_verify(export, grant, client->key_name);
	if (err)
		return err;
	handle_fid(export, grant, &fid);
	node = node_get(&fid);
	if (!node)
		return -ENOMEM;
	err = open_add(client, id, node, grant);
	if (err)
		node_put(node);
	else
		*out = node;
	return err;
}

static bool is_open_only_in(const struct node *node, const void *client)
{
	const struct open *open;

	LIST_FOREACH(open, &node->opens, node_entry)
		if (open->client != client)
			return false;
	return true;
}

/* @client is about to write. If no other has the file open, nobody needs to be asked first. */
void open_prepare_write(struct node *node, const struct client *client)
{
	kernel_lease_drop(node, is_open_only_in, client);
}

/* A kernel lease is only for opens. */
void open_end_unused_lease(struct node *node)
{
	kernel_lease_drop(node, is_open_only_in, NULL);
}

/* Called with node_lock held, and releases it. */
static void remove_and_unlock(struct open *open)
{
	struct desc *desc = NULL, *pin = NULL, *spare = NULL;
	struct node *node = open->node;

	pthread_mutex_lock(stripe(open->client, open->id));
	LIST_REMOVE(open, hash_entry);
	pthread_mutex_unlock(stripe(open->client, open->id));
	LIST_REMOVE(open, client_entry);
	LIST_REMOVE(open, node_entry);
	open->client->nr_opens--;
	open->client->nr_pins -= !!node->pin;
	node->writers -= writes(open);
	if (LIST_EMPTY(&node->opens)) {
		desc = desc_uncache_locked(node);
		pin = node->pin;
		node->pin = NULL;
		descs_count_pin_locked(pin ? -1 : 0);
	} else if (writes(open)) {
		spare = desc_spare_locked(node);
	}
	pthread_mutex_unlock(&node_lock);

	open_end_unused_lease(node);
	node_put(node);
	free(open);
	desc_demote(spare);
	desc_put(desc);
	desc_put(pin);
}

void open_close(struct client *client, uint64_t id)
{
	struct open *open;

	pthread_mutex_lock(&node_lock);
	open = find(client, id);
	if (open)
		remove_and_unlock(open);
	else
		pthread_mutex_unlock(&node_lock);
}

/* The client has no call left, so nothing else changes its list. */
void open_close_all(struct client *client)
{
	struct open *open, *next;

	for (open = LIST_FIRST(&client->opens); open; open = next) {
		next = LIST_NEXT(open, client_entry);
		pthread_mutex_lock(&node_lock);
		remove_and_unlock(open);
	}
}

bool file_is_open(const struct fid *fid)
{
	struct node *node;
	bool open;

	pthread_mutex_lock(&node_lock);
	node = node_find_locked(fid);
	open = node && !LIST_EMPTY(&node->opens);
	pthread_mutex_unlock(&node_lock);
	return open;
}

bool file_is_written_by(const struct fid *fid, const struct client *client)
{
	struct node *node;
	struct open *open;
	bool written = false;

	pthread_mutex_lock(&node_lock);
	node = node_find_locked(fid);
	if (node && node->writers)
		LIST_FOREACH(open, &node->opens, node_entry)
			written |= open->client == client && writes(open);
	pthread_mutex_unlock(&node_lock);
	return written;
}

/* Opens that are only cached must leave most of a session's allowance to real ones. */
bool open_may_be_cached(const struct client *client)
{
	bool room;

	pthread_mutex_lock(&node_lock);
	room = client->nr_opens <= client_limits.opens / 4;
	pthread_mutex_unlock(&node_lock);
	return room;
}

/* Call it before a file's last name is removed. A pin takes a descriptor until the last close. */
int file_can_pin(const struct fid *fid)
{
	struct node *node;
	struct open *open;
	bool full = false;

	pthread_mutex_lock(&node_lock);
	node = node_find_locked(fid);
	if (node)
		LIST_FOREACH(open, &node->opens, node_entry)
			full |= !descs_can_pin_locked() ||
				open->client->nr_pins >= descs_max() / 2;
	pthread_mutex_unlock(&node_lock);
	if (!full)
		return 0;
	say_limited("refused to remove an open file: too many removed files are still open; raise the descriptor limit (ulimit -n)");
	return -ENFILE;
}

/* Takes over the reference to @pin, if it returns true. */
static bool pin_locked(struct node *node, struct desc *pin)
{
	struct open *open;

	if (!pin || node->pin || LIST_EMPTY(&node->opens))
		return false;
	node->pin = pin;
	descs_count_pin_locked(1);
	LIST_FOREACH(open, &node->opens, node_entry)
		open->client->nr_pins++;
	return true;
}

/* Keeps a file that has lost its last name alive while it is open. Takes over @fd. */
void file_pin(const struct export *export, const struct fid *fid, int fd)
{
	struct node *node = file_is_open(fid) ? node_get(fid) : NULL;
	struct desc *pin;

	if (!node) {
		close(fd);
		return;
	}
	pin = desc_new(node, export, fd, 0);

	pthread_mutex_lock(&node_lock);
	if (pin_locked(node, pin))
		pin = NULL;
	node_put_locked(node);
	pthread_mutex_unlock(&node_lock);
	desc_put(pin);
}

/*
 * An unlink of a file that is not open holds no descriptor, so it leaves the pinning to any
 * OPEN that crosses it. Returns NULL if the file is open.
 */
struct node *file_begin_unlink(const struct fid *fid)
{
	struct node *node;

	pthread_mutex_lock(&node_lock);
	node = node_get_locked(fid);
	if (node && !LIST_EMPTY(&node->opens)) {
		node_put_locked(node);
		node = NULL;
	}
	if (node)
		node->unheld_unlinks++;
	pthread_mutex_unlock(&node_lock);
	return node;
}

/* An unlink that is done stays counted, for an OPEN that had found the file before it. */
void file_end_unlink(struct node *node, bool done)
{
	if (!done)
		node->unheld_unlinks--;
	node_put(node);
}

/* Call it after open_add(), with a descriptor from before. */
void file_pin_if_unlinked(const struct export *export, struct node *node, int fd)
{
	fd = node->unheld_unlinks ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
	if (fd >= 0)
		file_pin(export, &node->fid, fd);
}

/* Brings back an open of the last run, with no grant yet. */
void open_restore(struct client *client, uint64_t id, const struct fid *fid)
{
	struct node *node = node_get(fid);

	if (!node)
		return;
	open_add(client, id, node, &(struct handle){});
	node_put(node);
}

/* Returns a reference to a descriptor that we have for the file, or NULL. */
struct desc *file_descriptor(const struct fid *fid)
{
	struct desc *desc;
	struct node *node;

	pthread_mutex_lock(&node_lock);
	node = node_find_locked(fid);
	desc = node ? node->pin ?: node->desc : NULL;
	if (desc)
		desc->refs++;
	pthread_mutex_unlock(&node_lock);
	return desc;
}

unsigned int open_count(const struct client *client)
{
	unsigned int count;

	pthread_mutex_lock(&node_lock);
	count = client->nr_opens;
	pthread_mutex_unlock(&node_lock);
	return count;
}

int open_list(const struct client *client, struct open_info **list)
{
	const struct open *open;
	int count = 0;

	pthread_mutex_lock(&node_lock);
	*list = malloc((client->nr_opens + 1) * sizeof(**list));
	if (*list)
		LIST_FOREACH(open, &client->opens, client_entry)
			(*list)[count++] = (struct open_info){ open->id, open->node->fid,
							       writes(open) };
	pthread_mutex_unlock(&node_lock);
	return *list ? count : -ENOMEM;
}
