/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fuzzer for the file service. It stands in for librio-server, and all the
 * rest of riofsd is real: parser, handlers, threads, and files on a tmpfs.
 */
#ifndef RIOFSD_FUZZ_H
#define RIOFSD_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "riofsd/op.h"

#define HANDLES_MAX	32

#define insist(condition) \
	((condition) ? (void)0 : \
	 (dprintf(1, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

struct input {
	const uint8_t *at, *end;
};

/* One call. @args and @payload are heap blocks of their exact length. */
struct message {
	unsigned int proc, session;
	struct rights rights;
	void *args, *payload;
	size_t args_len, payload_len, reply_max;
	bool forged;		/* its first handle is not one that the server gave out */
};

/* compose.c: turns the fuzzer's bytes into calls. */
void handles_forget(void);
void handles_learn(const struct rio_fs_handle *fh);
extern __le64 lease_stamps[2];	/* by session, from its last RENEW */
void compose(struct input *in, struct message *m);

/* tree.c: two exports, beside files that no call may reach. */
extern struct export *exports[2];
void tree_create(const char *top);
/* Call it once the rest of the server is ready. */
void tree_export(void);
void tree_reset(void);
bool tree_is_outside(uint64_t ino);
void tree_check_outside(void);

#endif
