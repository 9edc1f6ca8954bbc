/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of a directory's names under its leases, and who may be told. */
#ifndef RIOFS_DIR_CACHE_H
#define RIOFS_DIR_CACHE_H

#include "batch.h"

/* Whether the server has found that @user has the access @mask (R_OK, X_OK), which still holds. */
bool dir_allows(struct node *dir, uint64_t user, unsigned int mask);
/* A call that was sent at @asked_ns has shown that. */
void dir_note_access(struct node *dir, uint64_t user, unsigned int mask, uint64_t asked_ns);

/*
 * Answers a LOOKUP without a call for the name, and returns true; @e's ino is then 0 if the
 * name is absent. It may fetch the directory's listing first.
 */
bool dir_look_up(fuse_req_t req, struct node *dir, const char *name, uint64_t user,
		 struct fuse_entry_param *e);
/* The server has said that. Returns for how many seconds the kernel may trust it. */
double dir_note_absent(struct node *dir, const char *name, uint64_t asked_ns);

/* A listing that is being read from its start. Zero it to start. */
struct gathering {
	struct batch *whole;
	uint64_t cookie;	/* at which the next batch starts */
};

/* Takes in the reply of @c, with attributes. A whole listing is kept, if nothing has changed. */
void dir_gather(struct node *dir, uint64_t user, struct gathering *g, const struct batch *b,
		const struct call *c);
/* At an open, it may fetch the listing. Returns whether that has shown that @user may read. */
bool dir_list_ahead(fuse_req_t req, struct node *dir, uint64_t user);
/* Returns a reference to the listing, or NULL. */
struct batch *dir_listing(struct node *dir, uint64_t user);
/* @c has just made the directory. */
void dir_note_made(struct node *dir, const struct call *c);

/* Before a GETATTR is answered. It does no harm to other nodes. */
void dir_note_getattr(struct node *dir, fuse_req_t req);
/* Around this mount's own change of @name. @err is what the application is told. */
void dir_change_begin(struct node *dir, const char *name);
void dir_change_end(struct node *dir, const char *name, const struct call *c, int err);

#endif
