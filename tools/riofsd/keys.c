// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the keys. A file that has gone, or no longer makes sense, admits nobody: an
 * attempt to revoke a key must never leave it working.
 */
#include <stdlib.h>
#include <string.h>

#include "export.h"
#include "keys.h"
#include "log.h"

void keyring_free(struct keyring *ring)
{
	for (unsigned int i = 0; ring && i < ring->count; i++) {
		rio_keyfile_clear(&ring->files[i]);
		explicit_bzero(&ring->keys[i], sizeof(ring->keys[i]));
	}
	free(ring);
}

const struct rio_keyfile *key_by_name(const struct keyring *ring, const char *name)
{
	for (unsigned int i = 0; i < ring->count; i++)
		if (!strcmp(ring->files[i].name, name))
			return &ring->files[i];
	return NULL;
}

const struct rio_keyfile *key_by_label(const struct keyring *ring, const char *label)
{
	for (unsigned int i = 0; i < ring->count; i++)
		if (!strcmp(ring->names[i].label, label))
			return &ring->files[i];
	return NULL;
}

static int add(struct keyring *ring, const char *path)
{
	char why[RIO_KEYFILE_WHY_MAX];
	unsigned int i = ring->count;
	struct rio_keyfile *key;

	if (i == KEYS_MAX)
		return fail("%s: too many keys: the limit is %d", path, KEYS_MAX);
	key = &ring->files[i];
	if (rio_keyfile_load(key, path, why, sizeof(why)))
		return fail("%s", why);
	if (key_by_name(ring, key->name)) {
		say("%s: another key is named %s too; rename one", path, key->name);
		rio_keyfile_clear(key);
		return -1;
	}

	for (size_t n = 0; n < key->nr_exports; n++)
		path_tidy(key->exports[n]);
	memcpy(ring->names[i].present, key->name, sizeof(key->name));
	ring->keys[i].name = ring->names[i].label;
	memcpy(ring->keys[i].secret, key->secret, sizeof(key->secret));
	ring->count++;
	return 0;
}

static int add_or_count(void *arg, const char *path)
{
	struct keyring *ring = arg;

	ring->errors += !!add(ring, path);
	return 0;
}

struct keyring *keyring_read(void)
{
	struct keyring *ring = calloc(1, sizeof(*ring));

	if (!ring)
		say("cannot load the keys: %m");
	for (unsigned int i = 0; ring && i < options.nr_keys; i++)
		rio_keyfiles_visit(options.keys[i], add_or_count, ring);
	return ring;
}
