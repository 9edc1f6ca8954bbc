// SPDX-License-Identifier: GPL-2.0
/*
 * The names that keys have had, so that renaming a key costs its clients nothing.
 *
 * Grants and the right to reclaim locks are tied to a key's name. They use its first name: the
 * one under which its secret was first seen, which a file in the state folder remembers.
 *
 * librio-server ends the sessions of a key whose name changes. So it is given a label, which is
 * the name that the key had when this run of the server first saw it.
 */
#include <errno.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <string.h>

#include <rio-server.h>

#include "aliases.h"
#include "cluster/cluster.h"
#include "log.h"
#include "options.h"
#include "state.h"

#define HEADING		"riofsd key names, version 1\n"
#define DIGEST_SIZE	16
/* Keys that are missing are remembered too, since their files may be mended. */
#define KNOWN_MAX	(2 * KEYS_MAX)

static struct known {
	char digest[2 * DIGEST_SIZE + 1];
	struct key_names names;
	bool in_use;
} known[KNOWN_MAX];
static unsigned int nr_known;
static bool unsaved;
static char path[PATH_MAX + 32];

static int read_known(FILE *file)
{
	char line[128];

	if (!fgets(line, sizeof(line), file) || strcmp(line, HEADING))
		return -1;
	while (fgets(line, sizeof(line), file)) {
		struct known *k = &known[nr_known];

		if (nr_known++ == KNOWN_MAX ||
		    sscanf(line, "%32s %63s", k->digest, k->names.first) != 2)
			return -1;
	}
	return ferror(file) ? -1 : 0;
}

int aliases_open(const char *state_dir, uint16_t port)
{
	FILE *file;
	int err;

	snprintf(path, sizeof(path), "%s/keys-%u", state_dir, port);
	file = fopen(path, "re");
	if (!file)
		return errno == ENOENT ? 0 : fail("cannot read %s: %m", path);
	err = read_known(file);
	fclose(file);
	return err ? fail("%s is damaged or of another version; remove it, and remount the clients of renamed keys",
			  path) : 0;
}

static int save(void)
{
	static char text[sizeof(HEADING) + sizeof(known)];
	char *end = stpcpy(text, HEADING);
	int err;

	for (struct known *k = known; k < known + nr_known; k++)
		end += sprintf(end, "%s %s\n", k->digest, k->names.first);
	err = state_replace(basename(path), text, end - text);
	if (err)
		say("cannot write %s: %s; do not rename a key", path, strerror(-err));
	return err;
}

static int digest_of(const struct rio_server_key *key, char *hex, size_t size)
{
	unsigned char digest[EVP_MAX_MD_SIZE];

	if (HMAC(EVP_sha256(), key->secret, sizeof(key->secret), (const unsigned char *)HEADING,
		 strlen(HEADING), digest, NULL) &&
	    OPENSSL_buf2hexstr_ex(hex, size, NULL, digest, DIGEST_SIZE, '\0'))
		return 0;
	return fail("OpenSSL cannot compute HMAC-SHA256");
}

static struct known *claim(const char *digest)
{
	for (struct known *k = known; k < known + nr_known; k++) {
		if (!k->in_use && !strcmp(k->digest, digest)) {
			k->in_use = true;
			return k;
		}
	}
	return NULL;
}

static bool is_taken(const char *name, bool as_label)
{
	for (struct known *k = known; k < known + nr_known; k++)
		if (k->in_use && !strcmp(as_label ? k->names.label : k->names.first, name))
			return true;
	return false;
}

/*
 * A new key may have a name that a renamed key once had. It then gets a suffix such as "#2",
 * which cannot clash, since no key's own name contains a '#'.
 */
static void choose(char *to, const char *present, bool as_label)
{
	char name[RIO_KEYFILE_NAME_MAX];

	memcpy(name, present, sizeof(name));
	for (unsigned int n = 2; is_taken(name, as_label); n++)
		snprintf(name, sizeof(name), "%.48s#%u", present, n);
	memcpy(to, name, sizeof(name));
}

/* A new secret under the name of a missing key replaces that key. */
static struct known *add(const char *digest, const char *present)
{
	struct known new = { .in_use = true }, *k, *spare = NULL;

	memcpy(new.digest, digest, sizeof(new.digest));
	choose(new.names.first, present, false);
	for (k = known; k < known + nr_known && strcmp(k->names.first, new.names.first); k++)
		if (!k->in_use && !spare)
			spare = k;
	if (k == known + KNOWN_MAX && spare)
		k = spare;
	else if (k == known + nr_known)
		nr_known++;
	*k = new;
	unsaved = true;
	return k;
}

/* The first name that any gateway has given a key is the one that counts. Returns @k, or a new one. */
static struct known *adopt(struct known *k, const char *digest)
{
	char first[RIO_KEYFILE_NAME_MAX];

	if (!cluster_key_find(digest, first))
		return k;
	k = k ?: add(digest, first);
	unsaved |= strcmp(k->names.first, first) != 0;
	memcpy(k->names.first, first, sizeof(first));
	return k;
}

int aliases_assign(const struct rio_server_key *keys, struct key_names *names, unsigned int count)
{
	static char digests[KEYS_MAX][sizeof(known->digest)];
	static struct known *found[KEYS_MAX];

	for (unsigned int i = 0; i < count; i++)
		if (digest_of(&keys[i], digests[i], sizeof(digests[i])))
			return -1;
	for (struct known *k = known; k < known + nr_known; k++) {
		/* The sessions of a key that was missing have ended. */
		if (!k->in_use)
			k->names.label[0] = '\0';
		k->in_use = false;
	}
	for (unsigned int i = 0; i < count; i++)
		found[i] = claim(digests[i]);
	for (unsigned int i = 0; options.cluster && i < count; i++)
		found[i] = adopt(found[i], digests[i]);
	for (unsigned int i = 0; i < count; i++) {
		struct known *k = found[i] ?: add(digests[i], names[i].present);

		if (options.cluster)
			cluster_key_publish(digests[i], k->names.first);
		if (!k->names.label[0])
			choose(k->names.label, names[i].present, true);
		memcpy(names[i].label, k->names.label, sizeof(names[i].label));
		memcpy(names[i].first, k->names.first, sizeof(names[i].first));
	}
	/* A revocation must take effect even if this fails. */
	unsaved = unsaved && save();
	return 0;
}
