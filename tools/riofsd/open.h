/* SPDX-License-Identifier: GPL-2.0 */
/* Which session has which file open. */
#ifndef RIOFSD_OPEN_H
#define RIOFSD_OPEN_H

#include "client.h"
#include "node.h"

struct open_info {
	uint64_t id;
	struct fid fid;
	bool writes;
};

unsigned int open_count(const struct client *client);
/* Returns the length of an array, which the caller frees, or -ENOMEM. */
int open_list(const struct client *client, struct open_info **list);
void open_restore(struct client *client, uint64_t id, const struct fid *fid);
struct desc *file_descriptor(const struct fid *fid);

int open_check(struct client *client, uint64_t id, const struct fid *fid);
int open_add(struct client *client, uint64_t id, struct node *node, const struct handle *grant);
int open_use(struct client *client, uint64_t id, const struct export *export,
	     const struct handle *grant, struct node **out);
void open_close(struct client *client, uint64_t id);
void open_close_all(struct client *client);
void open_prepare_write(struct node *node, const struct client *client);
void open_end_unused_lease(struct node *node);
bool open_may_be_cached(const struct client *client);
bool file_is_open(const struct fid *fid);
bool file_is_written_by(const struct fid *fid, const struct client *client);
struct node *file_begin_unlink(const struct fid *fid);
void file_end_unlink(struct node *node, bool done);
void file_pin_if_unlinked(const struct export *export, struct node *node, int fd);
int file_can_pin(const struct fid *fid);
void file_pin(const struct export *export, const struct fid *fid, int fd);

#endif
