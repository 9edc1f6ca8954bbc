/* SPDX-License-Identifier: GPL-2.0 */
/* All the names of a directory, for as long as its CONTENT lease lasts. */
#ifndef RIOFS_FOLDER_H
#define RIOFS_FOLDER_H

#include "batch.h"

/* A listing that is larger than this is not kept. */
#define FOLDER_BYTES_MAX	(24 << 20)

enum folder_answer {
	FOLDER_UNKNOWN,		/* its names are not kept */
	FOLDER_MAYBE,		/* only the server can tell */
	FOLDER_ABSENT,
	FOLDER_FOUND,
};

/* All of these but folder_drop() need the directory's lock. */

/* Takes over a whole listing. With NULL, the directory is known to be empty. */
void folder_keep(struct node *dir, struct batch *whole);
void folder_drop(struct node *dir);
/* This mount is about to make or remove @name. */
void folder_note_change(struct node *dir, const char *name);
/* What is found has all its leases. */
enum folder_answer folder_find(struct node *dir, const char *name, struct rio_fs_entry *entry);
/* Returns a reference to the listing, or NULL if it is not kept or this mount has changed it. */
struct batch *folder_listing(struct node *dir);

#endif
