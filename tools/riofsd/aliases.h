/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a key has had. */
#ifndef RIOFSD_ALIASES_H
#define RIOFSD_ALIASES_H

#include <stdint.h>

#include "common/key.h"

/* The names of one key. Each is unique among the keys in use. */
struct key_names {
	char present[RIO_KEYFILE_NAME_MAX];	/* as in its file */
	char label[RIO_KEYFILE_NAME_MAX];	/* for the RPC library and the log */
	char first[RIO_KEYFILE_NAME_MAX];	/* for grants and for the state file */
};

struct rio_server_key;

/* One thread at a time. These return 0, or -1 after a message. */
int aliases_open(const char *state_dir, uint16_t port);
/* Fills in @label and @first for all the keys in use, and saves each @first on the disk. */
int aliases_assign(const struct rio_server_key *keys, struct key_names *names, unsigned int count);

#endif
