/* SPDX-License-Identifier: GPL-2.0 */
/* Names that a directory is known to lack, and that the kernel may have been told of. */
#ifndef RIOFS_ABSENT_H
#define RIOFS_ABSENT_H

#include "expire.h"
#include "node.h"

/* All of these need the directory's lock. */

bool absent_has(const struct node *dir, const char *name);
/* The kernel is about to trust that for @lifetime_ns. Returns false if it must not. */
bool absent_add(struct node *dir, const char *name, uint64_t lifetime_ns);
void absent_drop(const struct node *dir, const char *name);
/* Adds to @stale, unless that is NULL, those that the kernel may still trust. */
void absents_drop(struct node *dir, struct stale_names *stale);

#endif
