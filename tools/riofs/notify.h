/* SPDX-License-Identifier: GPL-2.0 */
/* Telling FUSE that what it has cached of a file is out of date. */
#ifndef RIOFS_NOTIFY_H
#define RIOFS_NOTIFY_H

#include "node.h"

void node_expire_in_kernel(struct node *node);
void node_launder_in_kernel(struct node *node);
/* A local change has made FUSE take the file to be at least @size long. */
void node_grew_in_kernel(struct node *node, uint64_t size);
/* Another client may have changed the file. @opening: the caller's open has no answer yet. */
void node_refresh_in_kernel(struct node *node, bool opening);

#endif
