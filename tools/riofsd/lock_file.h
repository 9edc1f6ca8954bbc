/* SPDX-License-Identifier: GPL-2.0 */
/* The server's own locks on a file. One worker at a time has a lock file, and may wait in it. */
#ifndef RIOFSD_LOCK_FILE_H
#define RIOFSD_LOCK_FILE_H

#include "node.h"

/* The user sets the members up to @flock, @fd to -1, and the rest to zero. */
struct lock_file {
	struct node *node;
	struct export *export;
	bool flock;

	int fd;
	bool writable;
	struct ranges held;		/* what the file system has granted to @fd */
};

/* Whether it holds all of @want, at least that strongly. It makes no system call. */
bool lock_file_covers(const struct lock_file *file, const struct range *want);
/* Weakens nothing but a flock() that is refused. Returns 0, -EAGAIN, -ESTALE or -ENOLCK. */
int lock_file_raise(struct lock_file *file, const struct range *want);
void lock_file_lower(struct lock_file *file, const struct range *range);
/* Replaces @range with somebody else's lock that is in its way, or makes it an unlock. */
int lock_file_test(struct lock_file *file, struct range *range);
void lock_file_close(struct lock_file *file);

#endif
