/* SPDX-License-Identifier: GPL-2.0 */
/* The keys that admit clients. */
#ifndef RIOFSD_KEYS_H
#define RIOFSD_KEYS_H

#include <rio-server.h>

#include "aliases.h"
#include "options.h"

/* The three arrays go together. */
struct keyring {
	unsigned int count, errors;
	struct rio_keyfile files[KEYS_MAX];
	struct rio_server_key keys[KEYS_MAX];
	struct key_names names[KEYS_MAX];
};

/* Reads the files of --key, and leaves out those that it logs. Returns NULL without memory. */
struct keyring *keyring_read(void);
void keyring_free(struct keyring *ring);

/* These return NULL if there is none. A label counts only after aliases_assign(). */
const struct rio_keyfile *key_by_name(const struct keyring *ring, const char *name);
const struct rio_keyfile *key_by_label(const struct keyring *ring, const char *label);

#endif
