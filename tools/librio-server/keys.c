// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* The keys that a server accepts, and the cryptography of the handshake. */
#include <stdlib.h>

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "common/key.h"
#include "server.h"

bool rs_random(void *buf, size_t len)
{
	return RAND_bytes(buf, (int)len) == 1;
}

bool rs_prove(const struct rio_engine_key *key, const struct rio_rpc_transcript *transcript,
	      __u8 role, __u8 *mac)
{
	uint8_t text[1 + sizeof(*transcript)] = { role };
	size_t len = rio_rpc_transcript_len(role);

	memcpy(text + 1, transcript, len);
	return HMAC(EVP_sha256(), key->secret, sizeof(key->secret), text, 1 + len, mac, NULL);
}

bool rs_differ(const void *a, const void *b, size_t len)
{
	return CRYPTO_memcmp(a, b, len);
}

static bool derive(const struct rio_engine_key *key, const char *label, uint8_t *out)
{
	return HMAC(EVP_sha256(), key->secret, sizeof(key->secret), (const uint8_t *)label,
		    strlen(label), out, NULL);
}

/* Anyone can ask, so the identities are worked out beforehand. @arg is a shard. */
bool rs_find_tls_key(void *arg, const void *id, size_t len, uint8_t *secret)
{
	struct rio_server *srv = ((struct rs_shard *)arg)->srv;
	bool found = false;

	pthread_mutex_lock(&srv->lock);
	for (unsigned int i = 0; !found && i < srv->engine.nr_keys; i++)
		found = !memcmp(srv->tls_ids[i], id, len) &&
			(!secret || derive(&srv->engine.keys[i], RIO_TLS_SECRET_LABEL, secret));
	pthread_mutex_unlock(&srv->lock);
	return found;
}

void rs_keys_free(struct rio_server *srv)
{
	if (srv->engine.keys)
		OPENSSL_cleanse(srv->engine.keys, srv->engine.nr_keys * sizeof(*srv->engine.keys));
	free(srv->engine.keys);
	free(srv->tls_ids);
}

int rio_server_set_keys(struct rio_server *srv, const struct rio_server_key *keys, size_t count)
{
	struct rio_server_session *session;
	uint8_t (*ids)[RIO_RPC_MAC_SIZE];
	struct rio_engine_key *copy;
	bool ready;

	if (srv->config.no_auth)
		return count ? -EINVAL : 0;
	for (size_t i = 0; i < count; i++)
		if (!keys[i].name || strlen(keys[i].name) > RIO_SERVER_KEY_NAME_MAX)
			return keys[i].name ? -ENAMETOOLONG : -EINVAL;
	copy = calloc(count ?: 1, sizeof(*copy));
	ids = calloc(count ?: 1, sizeof(*ids));
	ready = copy && ids;
	for (size_t i = 0; ready && i < count; i++) {
		memcpy(copy[i].name, keys[i].name, strlen(keys[i].name));
		memcpy(copy[i].secret, keys[i].secret, sizeof(copy[i].secret));
		ready = derive(&copy[i], RIO_TLS_ID_LABEL, ids[i]);
	}
	if (!ready) {
		OPENSSL_cleanse(copy, copy ? count * sizeof(*copy) : 0);
		free(copy);
		free(ids);
		return -ENOMEM;
	}
	pthread_mutex_lock(&srv->lock);
	rs_keys_free(srv);
	srv->engine.keys = copy;
	srv->tls_ids = ids;
	srv->engine.nr_keys = count;

	list_for_each_entry(session, &srv->sessions, node)
		if (rio_engine_is_revoked(&session->base))
			rs_session_end(session, RIO_REFUSE_KEY_REVOKED);
	pthread_mutex_unlock(&srv->lock);
	return 0;
}

/* The keys that have been read so far. Each has its file, which holds its name. */
struct loading {
	struct rio_server *srv;
	struct rio_keyfile *files;
	size_t count;
};

/* realloc() would leave a copy of the secrets behind. */
static struct rio_keyfile *next_file(struct loading *l)
{
	struct rio_keyfile *files;

	files = OPENSSL_clear_realloc(l->files, l->count * sizeof(*files),
				      (l->count + 1) * sizeof(*files));
	if (!files)
		return NULL;
	l->files = files;
	return &files[l->count++];
}

static int load_key(void *arg, const char *path)
{
	struct loading *l = arg;
	struct rio_keyfile *file = next_file(l);
	char why[RIO_KEYFILE_WHY_MAX];
	int err;

	if (!file)
		return -ENOMEM;
	err = rio_keyfile_load(file, path, why, sizeof(why));
	if (err) {
		rs_log(rs_here(l->srv), LOG_ERR, "%s", why);
		return err;
	}
	if (file->nr_exports || file->read_only || file->root_squash || file->needs_tls) {
		rs_log(rs_here(l->srv), LOG_ERR,
		       "%s limits its holder in ways that only riofsd enforces", path);
		return -EINVAL;
	}
	return 0;
}

static int use_keys(const struct loading *l)
{
	struct rio_server_key *keys = calloc(l->count ?: 1, sizeof(*keys));
	int err;

	if (!keys)
		return -ENOMEM;
	for (size_t i = 0; i < l->count; i++) {
		keys[i].name = l->files[i].name;
		memcpy(keys[i].secret, l->files[i].secret, sizeof(keys[i].secret));
	}
	err = rio_server_set_keys(l->srv, keys, l->count);
	OPENSSL_cleanse(keys, l->count * sizeof(*keys));
	free(keys);
	return err;
}

int rio_server_load_keys(struct rio_server *srv, const char *const *paths, size_t count)
{
	struct loading l = { .srv = srv };
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = rio_keyfiles_visit(paths[i], load_key, &l);
	err = err ?: use_keys(&l);
	while (l.count--)
		rio_keyfile_clear(&l.files[l.count]);
	OPENSSL_free(l.files);
	return err;
}
