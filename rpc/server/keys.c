// SPDX-License-Identifier: GPL-2.0
/*
 * A server's keys.
 */
#include "private.h"

#define RIO_KEYS_MAX	1024

void rio_srv_keys_free(struct rio_engine_key *keys, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++)
		crypto_free_shash(keys[i].hmac);
	kvfree_sensitive(keys, count * sizeof(*keys));
}

static int rio_srv_key_init(struct rio_engine_key *key, const struct rio_rpc_key *from)
{
	struct crypto_shash *hmac;

	/* Names are compared with their padding. */
	if (strscpy_pad(key->name, from->name, sizeof(key->name)) < 0)
		return -ENAMETOOLONG;
	memcpy(key->secret, from->secret, sizeof(key->secret));
	hmac = rio_proof_alloc(key->secret);
	if (IS_ERR(hmac))
		return PTR_ERR(hmac);
	key->hmac = hmac;
	return 0;
}

/**
 * rio_rpc_server_set_keys() - replace the keys that clients may prove
 * @server: one that was not made with no_auth
 * @keys: copied
 * @count: up to 1024. Each handshake tries them in turn.
 *
 * A session ends unless its key is among them, under the same name.
 *
 * Context: may sleep.
 * Return: 0; or, with the old keys in place, -EINVAL for a server without keys,
 * -E2BIG, -ENAMETOOLONG or -ENOMEM.
 */
int rio_rpc_server_set_keys(struct rio_rpc_server *server, const struct rio_rpc_key *keys,
			    unsigned int count)
{
	struct rio_srv_session *session;
	struct rio_engine_key *copy;
	unsigned int i;
	int err = 0;

	if (server->config.no_auth)
		return -EINVAL;
	if (count > RIO_KEYS_MAX)
		return -E2BIG;
	copy = rio_step_alloc(kvcalloc(count, sizeof(*copy), GFP_KERNEL));
	if (!copy)
		return -ENOMEM;
	for (i = 0; i < count && !err; i++)
		err = rio_srv_key_init(&copy[i], &keys[i]);

	if (!err) {
		mutex_lock(&server->lock);
		swap(server->engine.keys, copy);
		swap(server->engine.nr_keys, count);
		hash_for_each(server->sessions, i, session, node)
			if (rio_engine_is_revoked(&session->base))
				rio_srv_session_end(session, RIO_REFUSE_KEY_REVOKED);
		mutex_unlock(&server->lock);
	}
	rio_srv_keys_free(copy, count);
	return err;
}
EXPORT_SYMBOL_RIO(rio_rpc_server_set_keys);
