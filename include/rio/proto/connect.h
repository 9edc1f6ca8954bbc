/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The connection manager's private data: terms, and reasons for a refusal. */
#ifndef _RIO_PROTO_CONNECT_H
#define _RIO_PROTO_CONNECT_H

#include <rio/proto/base.h>

/* A struct rio_connect in host order. */
struct rio_terms {
	__u32 features;
	__u32 max_payload;
	__u32 keepalive_ms;
	__u32 affinity;
	__u16 credits;
	__u16 max_credits;
};

static inline void rio_connect_build(struct rio_connect *wire, const struct rio_terms *terms)
{
	memset(wire, 0, sizeof(*wire));
	wire->magic = __cpu_to_le32(RIO_MAGIC);
	wire->version = __cpu_to_le16(RIO_VERSION);
	wire->features = __cpu_to_le32(terms->features);
	wire->max_payload = __cpu_to_le32(terms->max_payload);
	wire->credits = __cpu_to_le16(terms->credits);
	wire->max_credits = __cpu_to_le16(terms->max_credits);
	wire->keepalive_ms = __cpu_to_le32(terms->keepalive_ms);
	wire->reserved1[RIO_CONNECT_AFFINITY] = __cpu_to_le32(terms->affinity);
}

/* InfiniBand pads private data, so @len may exceed what the peer sent. */
static inline enum rio_refusal rio_connect_parse(const void *data, size_t len,
						 struct rio_terms *terms)
{
	struct rio_connect wire = {};

	if (data)
		memcpy(&wire, data, len < sizeof(wire) ? len : sizeof(wire));
	if (__le32_to_cpu(wire.magic) != RIO_MAGIC)
		return RIO_REFUSE_MAGIC;
	if (__le16_to_cpu(wire.version) != RIO_VERSION)
		return RIO_REFUSE_VERSION;

	terms->features = __le32_to_cpu(wire.features);
	terms->max_payload = __le32_to_cpu(wire.max_payload);
	terms->credits = __le16_to_cpu(wire.credits);
	terms->max_credits = __le16_to_cpu(wire.max_credits);
	terms->keepalive_ms = __le32_to_cpu(wire.keepalive_ms);
	terms->affinity = __le32_to_cpu(wire.reserved1[RIO_CONNECT_AFFINITY]);

	if (len < sizeof(wire) || terms->max_payload < RIO_INLINE_MAX ||
	    terms->credits < RIO_CREDITS_MIN || terms->credits > terms->max_credits ||
	    terms->max_credits > RIO_CREDITS_MAX ||
	    terms->keepalive_ms < RIO_KEEPALIVE_MIN_MS ||
	    terms->keepalive_ms > RIO_KEEPALIVE_MAX_MS)
		return RIO_REFUSE_PARAMETERS;
	return RIO_REFUSE_NONE;
}

/* Whether an accept keeps within what the request proposed. */
static inline bool rio_terms_within(const struct rio_terms *accept,
				    const struct rio_terms *request)
{
	return accept->max_payload <= request->max_payload &&
	       accept->keepalive_ms <= request->keepalive_ms &&
	       !(accept->features & ~request->features);
}

static inline void rio_reject_build(struct rio_reject *wire, enum rio_refusal reason)
{
	wire->magic = __cpu_to_le32(RIO_MAGIC);
	wire->version = __cpu_to_le16(RIO_VERSION);
	wire->reason = __cpu_to_le16(reason);
}

/* Return: the reason, or RIO_REFUSE_NONE if no rio server made this reject. */
static inline unsigned int rio_reject_parse(const void *data, size_t len)
{
	struct rio_reject wire;

	if (!data || len < sizeof(wire))
		return RIO_REFUSE_NONE;
	memcpy(&wire, data, sizeof(wire));
	if (__le32_to_cpu(wire.magic) != RIO_MAGIC)
		return RIO_REFUSE_NONE;
	return __le16_to_cpu(wire.reason);
}

static inline const char *rio_refusal_text(unsigned int reason)
{
	switch (reason) {
	case RIO_REFUSE_MAGIC:
		return "wrong magic number: one side does not speak rio";
	case RIO_REFUSE_VERSION:
		return "protocol version mismatch";
	case RIO_REFUSE_PARAMETERS:
		return "unusable connection parameters";
	case RIO_REFUSE_RESOURCES:
		return "the server is out of resources";
	case RIO_REFUSE_LIMIT:
		return "the server is at its limit of connections or sessions";
	case RIO_REFUSE_STOPPING:
		return "the server is stopping";
	case RIO_REFUSE_KEY_MISMATCH:
		return "key mismatch";
	case RIO_REFUSE_KEY_NEEDED:
		return "the server needs a key, and the client has none";
	case RIO_REFUSE_KEY_UNUSED:
		return "the client has a key, and the server runs without one";
	case RIO_REFUSE_KEY_REVOKED:
		return "the key was revoked";
	case RIO_REFUSE_SUPERSEDED:
		return "a newer connection took its place";
	case RIO_REFUSE_SESSION_BUSY:
		return "the session has expired and its calls are still ending";
	case RIO_REFUSE_HANDSHAKE:
		return "a message out of turn in the handshake";
	case RIO_REFUSE_TLS_UNUSED:
		return "the client wants TLS, and the server runs without it";
	case RIO_REFUSE_MOVING:
		return "it waits for the session's last gateway to let go";
	case RIO_REFUSE_UNFENCED:
		return "the session's last gateway does not answer, and has not been fenced";
	default:
		return "unknown reason";
	}
}

/* Return: a negative errno. After -ECONNREFUSED a retry may succeed; -EINPROGRESS asks for one. */
static inline int rio_refusal_errno(unsigned int reason)
{
	switch (reason) {
	case RIO_REFUSE_MAGIC:
	case RIO_REFUSE_VERSION:
	case RIO_REFUSE_PARAMETERS:
	case RIO_REFUSE_TLS_UNUSED:
		return -EPROTONOSUPPORT;
	case RIO_REFUSE_KEY_MISMATCH:
	case RIO_REFUSE_KEY_UNUSED:
		return -EKEYREJECTED;
	case RIO_REFUSE_KEY_NEEDED:
		return -ENOKEY;
	case RIO_REFUSE_KEY_REVOKED:
		return -EKEYREVOKED;
	case RIO_REFUSE_MOVING:
		return -EINPROGRESS;
	default:
		return -ECONNREFUSED;
	}
}

#endif /* _RIO_PROTO_CONNECT_H */
