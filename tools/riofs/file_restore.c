// SPDX-License-Identifier: GPL-2.0
/*
 * A file that was half opened or half released is undone: the module's count of opens is
 * corrected, and the server is told to close it. So are the cached opens, each when the last
 * file that uses it is released.
 */
#include <search.h>
#include <stdlib.h>

#include "data.h"
#include "file_restore.h"
#include "reopen.h"

/* The cached opens by their ids, each with a reference. Only during the takeover. */
static void *cached_opens;

static int compare(const void *left, const void *right)
{
	const struct cached_open *a = left, *b = right;

	return (a->remote.open_id > b->remote.open_id) - (a->remote.open_id < b->remote.open_id);
}

static struct cached_open *find_cached(__le64 open_id)
{
	struct cached_open wanted = { .remote.open_id = open_id };
	struct cached_open **found = tfind(&wanted, &cached_opens, compare);

	return found ? *found : NULL;
}

static int restore_cached(void *record)
{
	struct stored_cached_open *s = record;
	struct cached_open *co = malloc(sizeof(*co));

	if (!co)
		return -ENOMEM;
	*co = (struct cached_open){ .refs = 1, .stored = s, .fh = s->fh, .remote.open_id = s->open_id };
	if (tsearch(co, &cached_opens, compare))
		return 0;
	free(co);
	return -ENOMEM;
}

static int restore_open(void *record)
{
	struct stored_file *s = record;
	struct node *node = s->open ? node_of(s->node) : NULL;
	struct file *file;

	/* The kernel can forget a node only if it never heard of the open. */
	if (!node) {
		STORE_SET(s->open, false);
		return 0;
	}
	file = malloc(sizeof(*file));
	if (!file)
		return -ENOMEM;
	*file = (struct file){
		.id = s->id,
		.stored = s,
		.node = node,
		.remote = s->remote,
		.cached = find_cached(s->cached),
		.opener = s->opener,
		.reads = s->reads,
		.writes = s->writes,
		.errors = s->errors,
		.reported_ns = s->reported_ns,
		.lost_lock = s->lost_lock,
	};
	if (file->cached)
		file->cached->refs++;
	LIST_INSERT_HEAD(&node->files, file, entry);
	node->writers += file->writes;
	return file_restore(file) ?: data_path->resume ? data_path->resume(file) : 0;
}

static void recount(struct node *node)
{
	unsigned int opens = 0;
	struct file *file;

	LIST_FOREACH(file, &node->files, entry)
		opens++;
	data_path->recount(node, opens);
}

/* The record becomes that of a cached open, which nothing uses. */
static int undo(void *record)
{
	struct stored_file *s = record;
	struct stored_cached_open *to_close;
	struct node *node;

	if (s->open)
		return 0;
	node = s->node ? node_of(s->node) : NULL;
	if (node && data_path->recount)
		recount(node);
	if (find_cached(s->offered)) {
		store_free(s);
		return 0;
	}
	to_close = reopen_record(node ? &node->fh : &node_of(FUSE_ROOT_ID)->fh, s->offered);
	if (!to_close)
		return -ENOMEM;
	store_free(s);
	return restore_cached(to_close);
}

static void put(void *co)
{
	reopen_put(co);
}

int files_restore(void)
{
	int err = store_each(STORED_CACHED_OPEN, NULL, restore_cached) ?:
		  store_each(STORED_FILE, NULL, restore_open) ?: store_each(STORED_FILE, NULL, undo);

	files_restored();
	if (!err)
		tdestroy(cached_opens, put);
	return err;
}
