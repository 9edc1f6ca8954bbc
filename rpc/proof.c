// SPDX-License-Identifier: GPL-2.0
/*
 * A proof is an HMAC over the transcript of the handshake.
 */
#include "proof.h"

/* Return: a keyed transform for crypto_free_shash(), or an error pointer. */
struct crypto_shash *rio_proof_alloc(const u8 key[RIO_RPC_KEY_SIZE])
{
	struct crypto_shash *hmac = rio_step_ptr(crypto_alloc_shash("hmac(sha256)", 0, 0));
	int err;

	if (IS_ERR(hmac))
		return hmac;
	err = crypto_shash_setkey(hmac, key, RIO_RPC_KEY_SIZE);
	if (!err)
		return hmac;
	crypto_free_shash(hmac);
	return ERR_PTR(err);
}

/* Context: process or softirq. */
int rio_proof(struct crypto_shash *hmac, const struct rio_rpc_transcript *transcript, u8 role,
	      u8 mac[RIO_RPC_MAC_SIZE])
{
	SHASH_DESC_ON_STACK(desc, hmac);
	int err;

	desc->tfm = hmac;
	err = crypto_shash_init(desc) ?: crypto_shash_update(desc, &role, sizeof(role)) ?:
	      crypto_shash_finup(desc, (const u8 *)transcript, rio_rpc_transcript_len(role), mac);
	shash_desc_zero(desc);
	return err;
}

/* No transcript starts as these labels do, so no proof gives the key away. */
int rio_proof_tls_key(struct crypto_shash *hmac, struct rio_tls_key *key)
{
	u8 id[RIO_RPC_MAC_SIZE];
	int err;

	err = crypto_shash_tfm_digest(hmac, RIO_TLS_ID_LABEL, strlen(RIO_TLS_ID_LABEL), id);
	if (err)
		return err;
	memcpy(key->id, id, sizeof(key->id));
	return crypto_shash_tfm_digest(hmac, RIO_TLS_SECRET_LABEL, strlen(RIO_TLS_SECRET_LABEL),
				       key->secret);
}
