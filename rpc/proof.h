/* SPDX-License-Identifier: GPL-2.0 */
/* Proving a key, at either end of a handshake. */
#ifndef _RIO_RPC_PROOF_H
#define _RIO_RPC_PROOF_H

#include <crypto/algapi.h>
#include <crypto/hash.h>

#include <rio/proto/message.h>

#include "rio/conn.h"
#include "rio/hooks.h"

struct crypto_shash *rio_proof_alloc(const u8 key[RIO_RPC_KEY_SIZE]);
int rio_proof(struct crypto_shash *hmac, const struct rio_rpc_transcript *transcript, u8 role,
	      u8 mac[RIO_RPC_MAC_SIZE]);
int rio_proof_tls_key(struct crypto_shash *hmac, struct rio_tls_key *key);

#endif /* _RIO_RPC_PROOF_H */
