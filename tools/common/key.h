/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Key files: one named secret, and the limits that a server puts on its holder. */
#ifndef RIO_COMMON_KEY_H
#define RIO_COMMON_KEY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rio/rpc.h>

#define RIO_KEYFILE_NAME_MAX	64	/* with the final NUL */
#define RIO_KEYFILE_WHY_MAX	512	/* ample for a message */

struct rio_keyfile {
	char name[RIO_KEYFILE_NAME_MAX];	/* letters, digits and ._@- */
	uint8_t secret[RIO_RPC_KEY_SIZE];
	char **exports;		/* absolute paths, no final slash; none means all */
	size_t nr_exports;
	bool read_only;
	bool root_squash;	/* even where the server would not squash */
	bool needs_tls;		/* files are served only on a connection that has it */
	bool asks_for_root;	/* it says "root-squash = no", which gives no right */
};

/*
 * These return 0, or a negative errno with a line in @why that names the file
 * and the cause. The line never quotes the file's contents.
 */
int rio_keyfile_load(struct rio_keyfile *key, const char *path, char *why, size_t why_size);
/* Creates @path, which must not exist, for its owner alone. */
int rio_keyfile_save(const struct rio_keyfile *key, const char *path, char *why, size_t why_size);

/*
 * Calls @visit for each *.key file of the folder @path, in the order of their names, or else for
 * @path itself. Stops at a result that is not 0, and returns it.
 */
int rio_keyfiles_visit(const char *path, int (*visit)(void *arg, const char *file), void *arg);

bool rio_keyfile_name_valid(const char *name);
/* Names the key after its file, as happens to a file without a name in it. */
void rio_keyfile_name_from_path(struct rio_keyfile *key, const char *path);
/* Frees what rio_keyfile_load() allocated, and wipes the secret. */
void rio_keyfile_clear(struct rio_keyfile *key);

#endif /* RIO_COMMON_KEY_H */
