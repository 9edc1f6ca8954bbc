// SPDX-License-Identifier: GPL-2.0
/*
 * The keys, and what each may do.
 *
 * A reload reads the files on a thread of its own, and the first loop swaps the
 * result in. A file that has gone, or no longer makes sense, admits nobody: an
 * attempt to revoke a key must never leave it working.
 */
#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "aliases.h"
#include "export.h"
#include "holder.h"
#include "keys.h"
#include "log.h"
#include "options.h"
#include "pool.h"

struct keyring {
	unsigned int count, errors;
	struct rio_server_key keys[KEYS_MAX];
	struct key_names names[KEYS_MAX];
	struct rights rights[KEYS_MAX];
};

static struct rio_server *server;
/* Guards @current, for the first call of a session and its first after a reload. */
static pthread_mutex_t ring_lock = PTHREAD_MUTEX_INITIALIZER;
static struct keyring *current;
static atomic_uint version = 1;

static struct pool *loader;
static atomic_bool load_queued;
static _Atomic(struct keyring *) loaded;
static int loaded_event;

static void keyring_free(struct keyring *ring)
{
	if (ring)
		explicit_bzero(ring->keys, ring->count * sizeof(ring->keys[0]));
	free(ring);
}

static int find(const struct keyring *ring, const char *name, bool by_label)
{
	for (unsigned int i = 0; i < ring->count; i++)
		if (!strcmp(by_label ? ring->names[i].label : ring->names[i].present, name))
			return (int)i;
	return -1;
}

/* One key file may serve several servers, so a path that we lack is only a warning. */
static uint64_t exports_of(const struct rio_keyfile *key)
{
	uint64_t mask = key->nr_exports ? 0 : UINT64_MAX;

	for (size_t n = 0; n < key->nr_exports; n++) {
		uint64_t found = 0;

		path_tidy(key->exports[n]);
		for (unsigned int i = 0; i < nr_exports; i++)
			if (!strcmp(exports[i].path, key->exports[n]) ||
			    !strcmp(exports[i].real_path, key->exports[n]))
				found |= 1ULL << i;
		if (!found)
			say("key %s names %s, which is not one of the exported folders; that line gives it nothing",
			    key->name, key->exports[n]);
		mask |= found;
	}
	return mask;
}

static int add(struct keyring *ring, const struct rio_keyfile *key, const char *path)
{
	unsigned int i = ring->count;

	if (i == KEYS_MAX)
		return fail("%s: too many keys: the limit is %d", path, KEYS_MAX);
	if (find(ring, key->name, false) >= 0)
		return fail("%s: another key is named %s too; rename one", path, key->name);
	memcpy(ring->names[i].present, key->name, sizeof(key->name));
	ring->keys[i].name = ring->names[i].label;
	memcpy(ring->keys[i].secret, key->secret, sizeof(key->secret));
	ring->rights[i] = (struct rights){
		.exports = exports_of(key),
		.read_only = key->read_only || options.read_only,
		.squash = key->root_squash || options.squash,
	};
	ring->count++;
	return 0;
}

static void load_file(struct keyring *ring, const char *path)
{
	char why[RIO_KEYFILE_WHY_MAX];
	struct rio_keyfile key;

	if (rio_keyfile_load(&key, path, why, sizeof(why))) {
		say("%s", why);
		ring->errors++;
		return;
	}
	ring->errors += !!add(ring, &key, path);
	rio_keyfile_clear(&key);
}

static int is_key_name(const struct dirent *entry)
{
	return !fnmatch("*.key", entry->d_name, FNM_PERIOD | FNM_CASEFOLD);
}

static void load_path(struct keyring *ring, const char *path)
{
	struct dirent **names;
	int count = scandir(path, &names, is_key_name, alphasort);

	if (count < 0) {
		load_file(ring, path);
		return;
	}
	for (int i = 0; i < count; i++) {
		char file[PATH_MAX + NAME_MAX + 1];

		snprintf(file, sizeof(file), "%s/%s", path, names[i]->d_name);
		load_file(ring, file);
		free(names[i]);
	}
	free((void *)names);
}

static struct keyring *load(void)
{
	struct keyring *ring = calloc(1, sizeof(*ring));

	if (!ring)
		say("cannot load the keys: %m");
	for (unsigned int i = 0; ring && i < options.nr_keys; i++)
		load_path(ring, options.keys[i]);
	return ring;
}

static int install(struct keyring *ring)
{
	int err;

	/* Calls that start on other loops from here on wait for their new rights. */
	pthread_mutex_lock(&ring_lock);
	version++;
	/* First, so that a session which this ends is known not to have answered. */
	holders_recall_everything();
	err = rio_server_set_keys(server, ring->keys, ring->count);
	keyring_free(err ? ring : current);
	if (!err)
		current = ring;
	pthread_mutex_unlock(&ring_lock);
	return err ? fail("cannot use the keys: %s", strerror(-err)) : 0;
}

static void load_job(struct job *job)
{
	struct keyring *ring;

	(void)job;
	load_queued = false;
	ring = load();
	if (ring && aliases_assign(ring->keys, ring->names, ring->count)) {
		keyring_free(ring);
		return;
	}
	keyring_free(atomic_exchange(&loaded, ring));
	eventfd_write(loaded_event, 1);
}

static void on_loaded(void *arg)
{
	struct keyring *ring;
	eventfd_t count;

	(void)arg;
	eventfd_read(loaded_event, &count);
	ring = atomic_exchange(&loaded, NULL);
	if (ring && !install(ring))
		say("reloaded the keys: %u in use, %u left out", current->count, current->errors);
}

void keys_reload(void)
{
	static struct job job = { .run = load_job };

	if (!loader)
		say("nothing to reload with --no-auth");
	else if (!atomic_exchange(&load_queued, true))
		pool_submit(loader, &job);
}

static void refresh(struct client *client)
{
	int i;

	client->rights_version = version;
	if (!current) {
		client->rights = (struct rights){ UINT64_MAX, options.read_only, options.squash };
		return;
	}
	i = find(current, client->key_label, true);
	if (i >= 0 && !client->key_name[0])
		memcpy(client->key_name, current->names[i].first, RIO_KEYFILE_NAME_MAX);
	client->rights = i < 0 ? (struct rights){ 0, true, true } : current->rights[i];
}

struct rights keys_rights_of(struct client *client)
{
	struct rights rights;

	pthread_mutex_lock(&client->rights_lock);
	if (client->rights_version != version) {
		pthread_mutex_lock(&ring_lock);
		refresh(client);
		pthread_mutex_unlock(&ring_lock);
	}
	rights = client->rights;
	pthread_mutex_unlock(&client->rights_lock);
	return rights;
}

/* Mistakes in the keys show before anything is written to the state folder. */
int keys_read(void)
{
	if (!options.nr_keys)
		return 0;
	loaded = load();
	if (!loaded || loaded->errors)
		return -1;
	if (!loaded->count)
		return fail("%s holds no *.key file; make one with rioctl keygen", options.keys[0]);
	return 0;
}

int keys_start(struct rio_server *rpc_server)
{
	struct keyring *ring = loaded;

	server = rpc_server;
	if (!ring)
		return 0;
	if (aliases_open(options.state_dir, options.port) ||
	    aliases_assign(ring->keys, ring->names, ring->count) ||
	    install(atomic_exchange(&loaded, NULL)))
		return -1;

	loaded_event = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	loader = loaded_event < 0 ? NULL : pool_create(1);
	if (!loader || rio_server_watch(server, loaded_event, on_loaded, NULL))
		return fail("cannot prepare for reloading keys: %m");
	return 0;
}

void keys_stop(void)
{
	if (loader)
		pool_destroy(loader);
	keyring_free(loaded);
	keyring_free(current);
}
