/* SPDX-License-Identifier: GPL-2.0 */
/* Attributes as the wire has them, with the change attribute. */
#ifndef RIOFSD_CHANGE_H
#define RIOFSD_CHANGE_H

#include "node.h"

void changes_init(uint64_t seed);
void changes_note_start(void);
bool ctime_is_recent(const struct stat *st);
void change_made(const struct fid *fid, const struct stat *st);
void attr_fill(struct rio_fs_attr *attr, const struct stat *st, const struct fid *fid);
void attr_fill_node(struct rio_fs_attr *attr, const struct stat *st, struct node *node);
void change_begin(struct node *node, const struct stat *st);
int change_end(struct node *node, int fd, int err, struct rio_fs_change_res *res);

#endif
