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
static struct desc *table[FOLDERS_MAX];
static const struct client *offered_by[FOLDERS_MAX];

static struct desc **place_of(const struct fid *fid)
{
	return &table[fid_hash(fid) % MIN(descs_max() / 32 + 1, FOLDERS_MAX)];
}

struct desc *folder_find(const struct export *export, const struct fid *fid)
{
	struct desc **place = place_of(fid), *desc;

	pthread_mutex_lock(&node_lock);
	desc = *place;
	if (desc && desc->export == export && fid_equal(&desc->node->fid, fid))
		desc->refs++;
	else
		desc = NULL;
	pthread_mutex_unlock(&node_lock);
	return desc;
}

void folder_offer(const struct export *export, const struct fid *fid, int fd,
		  const struct client *client)
{
	struct desc **place = place_of(fid), *desc, *old;
	struct node *node = node_get(fid);

	if (!node)
		return;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	desc = fd < 0 ? NULL : desc_new(node, export, fd, 0);
	node_put(node);

	pthread_mutex_lock(&node_lock);
	old = *place;
	/* A close in another export could wait for its disk for ever, and so pile up. */
	if (!old || old->export == export) {
		*place = desc;
		offered_by[place - table] = client;
	} else {
		old = desc;
	}
	pthread_mutex_unlock(&node_lock);
	desc_put(old);
}

void folder_forget(const struct fid *fid)
{
	struct desc **place = place_of(fid), *desc;

	pthread_mutex_lock(&node_lock);
	desc = *place;
	if (desc && fid_equal(&desc->node->fid, fid))
		*place = NULL;
	else
		desc = NULL;
	pthread_mutex_unlock(&node_lock);
	desc_put(desc);
}

void folders_forget(const struct client *client)
{
	pthread_mutex_lock(&node_lock);
	for (unsigned int i = 0; i < FOLDERS_MAX; i++) {
		struct desc *desc = table[i];

		if (!desc || offered_by[i] != client)
			continue;
		table[i] = NULL;
		pthread_mutex_unlock(&node_lock);
		desc_put(desc);
		pthread_mutex_lock(&node_lock);
	}
	pthread_mutex_unlock(&node_lock);
}
