// SPDX-License-Identifier: GPL-2.0
/*
 * Opening a handle takes the server's credentials, and may wait for the disk. With a cached
 * descriptor a worker can stay the user that it was, and the event loop can serve a LOOKUP.
 * Each folder has one place in the table, and takes it from whichever was there. It leaves
 * with the session that has put it there, so a server without clients holds none.
 */
#include <fcntl.h>
#include <sys/param.h>

#include "folder.h"

#define FOLDERS_MAX	4096

/* Under node_lock. */
static struct place {
	struct desc *desc;
	const struct client *offered_by;
	struct handle verified;
} table[FOLDERS_MAX];

static struct place *place_of(const struct fid *fid)
{
	return &table[fid_hash(fid) % MIN(descs_max() / 32 + 1, FOLDERS_MAX)];
}

/* A handle names its export. A folder has no grant, whose MAC would hold for one key only. */
struct desc *folder_find(const struct op *op)
{
	struct place *place = place_of(&op->fid);
	struct desc *desc;

	pthread_mutex_lock(&node_lock);
	desc = place->desc;
	if (desc && !op->handle.rights && handle_equal(&place->verified, &op->handle))
		desc->refs++;
	else
		desc = NULL;
	pthread_mutex_unlock(&node_lock);
	return desc;
}

void folder_offer(const struct op *op)
{
	struct place *place = place_of(&op->fid);
	struct node *node = node_get(&op->fid);
	struct desc *desc, *old;
	int fd;

	if (!node)
		return;
	fd = fcntl(op->fd, F_DUPFD_CLOEXEC, 0);
	desc = fd < 0 ? NULL : desc_new(node, op->export, fd, 0);
	node_put(node);

	pthread_mutex_lock(&node_lock);
	old = place->desc;
	/* A close in another export could wait for its disk for ever, and so pile up. */
	if (!old || old->export == op->export)
		*place = (struct place){ desc, op->client, op->handle };
	else
		old = desc;
	pthread_mutex_unlock(&node_lock);
	desc_put(old);
}

void folder_forget(const struct fid *fid)
{
	struct place *place = place_of(fid);
	struct desc *desc;

	pthread_mutex_lock(&node_lock);
	desc = place->desc;
	if (desc && fid_equal(&desc->node->fid, fid))
		place->desc = NULL;
	else
		desc = NULL;
	pthread_mutex_unlock(&node_lock);
	desc_put(desc);
}

void folders_forget(const struct client *client)
{
	pthread_mutex_lock(&node_lock);
	for (struct place *place = table; place < table + FOLDERS_MAX; place++) {
		struct desc *desc = place->desc;

		if (!desc || place->offered_by != client)
			continue;
		place->desc = NULL;
		pthread_mutex_unlock(&node_lock);
		desc_put(desc);
		pthread_mutex_lock(&node_lock);
	}
	pthread_mutex_unlock(&node_lock);
}
