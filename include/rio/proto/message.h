/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Validating the RPC layer's messages, and taking xids apart. */
#ifndef _RIO_PROTO_MESSAGE_H
#define _RIO_PROTO_MESSAGE_H

#include <rio/proto/frame.h>
#include <rio/rpc.h>

static inline __u64 rio_xid(unsigned int lane, unsigned int slot, __u64 seq)
{
	return seq << RIO_RPC_XID_SEQ_SHIFT | lane << RIO_RPC_XID_LANE_SHIFT | slot;
}

static inline unsigned int rio_xid_slot(__u64 xid)
{
	return xid & (RIO_RPC_SLOTS_MAX - 1);
}

static inline unsigned int rio_xid_lane(__u64 xid)
{
	return (xid & ((1U << RIO_RPC_XID_SEQ_SHIFT) - 1)) >> RIO_RPC_XID_LANE_SHIFT;
}

static inline __u64 rio_xid_seq(__u64 xid)
{
	return xid >> RIO_RPC_XID_SEQ_SHIFT;
}

/* A message's header. Only the member that @type names is all there. */
union rio_rpc_header {
	__u8 type;
	struct rio_rpc_notice notice;
	struct rio_rpc_hello hello;
	struct rio_rpc_challenge challenge;
	struct rio_rpc_proof proof;
	struct rio_rpc_welcome welcome;
	struct rio_rpc_call_header call;
	struct rio_rpc_reply_header reply;
	struct {
		struct rio_rpc_list list;
		__le64 xids[RIO_RPC_XIDS_MAX];
	};
};

/* What a proof covers: all of it for the server, less for the client. */
struct rio_rpc_transcript {
	struct rio_connect request;
	struct rio_connect accept;
	struct rio_rpc_hello hello;
	struct rio_rpc_challenge challenge;
	struct rio_rpc_welcome welcome;
};

/* How much of the transcript follows the byte @role in a proof. */
static inline size_t rio_rpc_transcript_len(__u8 role)
{
	return role == RIO_RPC_PROOF_SERVER ? offsetof(struct rio_rpc_transcript, welcome.mac) :
					      offsetof(struct rio_rpc_transcript, welcome);
}

static inline const char *rio_rpc_check_call(const struct rio_frame_info *f)
{
	const struct rio_rpc_call_header *call = f->header;
	__u32 reply_max;

	if (f->header_len < sizeof(*call) || f->header_len > sizeof(*call) + RIO_RPC_ARGS_MAX)
		return "a call of the wrong length";
	if (call->flags & ~RIO_RPC_CALL_F_IDEMPOTENT)
		return "unknown call flags";
	if (f->flags & RIO_FRAME_F_ENDS)
		return "a call that ends a region";
	if (!rio_xid_seq(__le64_to_cpu(call->xid)))
		return "a call without a sequence number";
	reply_max = __le32_to_cpu(call->reply_max);
	if (f->offer.len != (reply_max > RIO_INLINE_MAX ? reply_max : 0))
		return "an offer that differs from the room for the reply";
	return NULL;
}

static inline const char *rio_rpc_check_reply(const struct rio_frame_info *f)
{
	const struct rio_rpc_reply_header *reply = f->header;

	if (f->header_len < sizeof(*reply) || f->header_len > sizeof(*reply) + RIO_RPC_ARGS_MAX)
		return "a reply of the wrong length";
	if (reply->flags & ~(RIO_RPC_REPLY_F_RAN | RIO_RPC_REPLY_F_CACHED))
		return "unknown reply flags";
	if (f->flags & (RIO_FRAME_F_ADVERT | RIO_FRAME_F_OFFER))
		return "a reply that names a region";
	if (reply->error && f->payload_len)
		return "a failed reply with a payload";
	return NULL;
}

/* Return: the length that a message other than a call or reply has, or 0. */
static inline size_t rio_rpc_control_len(const struct rio_rpc_list *list)
{
	size_t count = __le16_to_cpu(list->count);

	switch (list->type) {
	case RIO_RPC_HELLO:
		return sizeof(struct rio_rpc_hello);
	case RIO_RPC_CHALLENGE:
		return sizeof(struct rio_rpc_challenge);
	case RIO_RPC_PROOF:
		return sizeof(struct rio_rpc_proof);
	case RIO_RPC_WELCOME:
		return sizeof(struct rio_rpc_welcome);
	case RIO_RPC_REFUSE:
	case RIO_RPC_DRAIN:
	case RIO_RPC_GOODBYE:
		return sizeof(struct rio_rpc_notice);
	case RIO_RPC_RELEASE:
		return count == 1 ? sizeof(*list) + sizeof(__le64) : 0;
	case RIO_RPC_CANCEL:
	case RIO_RPC_FORGET:
	case RIO_RPC_WAIT:
		if (!count || count > RIO_RPC_XIDS_MAX)
			return 0;
		return sizeof(*list) + count * sizeof(__le64);
	default:
		return 0;
	}
}

static inline const char *rio_rpc_check_hello(const struct rio_rpc_hello *hello)
{
	if (!hello->slots || __le16_to_cpu(hello->slots) > RIO_RPC_SLOTS_MAX ||
	    hello->lane >= RIO_RPC_LANES_MAX)
		return "a hello with its slots or lane out of range";
	return NULL;
}

/*
 * Validate the message in a parsed MESSAGE frame, as far as that takes no
 * state. Return: NULL if @f->header is a union rio_rpc_header, or what is wrong.
 */
static inline const char *rio_rpc_check(const struct rio_frame_info *f)
{
	const struct rio_rpc_list *head = f->header;

	if (f->header_len < sizeof(*head))
		return "short message";
	if (head->type == RIO_RPC_CALL)
		return rio_rpc_check_call(f);
	if (head->type == RIO_RPC_REPLY)
		return rio_rpc_check_reply(f);
	if (f->header_len != rio_rpc_control_len(head))
		return "an unknown message, or one of the wrong length";
	if (head->flags & ~(head->type == RIO_RPC_HELLO ? RIO_RPC_HELLO_F_KEY : 0))
		return "unknown message flags";
	if (f->payload_len || f->flags != (head->type == RIO_RPC_RELEASE ? RIO_FRAME_F_ENDS : 0))
		return "a control message with a payload or the wrong regions";
	return head->type == RIO_RPC_HELLO ? rio_rpc_check_hello(f->header) : NULL;
}

/*
 * Try one of a server's services for @call. @sofar is the result for those
 * before it, at first RIO_RPC_E_SERVICE. Return: RIO_RPC_OK if this is the one.
 */
static inline enum rio_rpc_error rio_rpc_match(const struct rio_rpc_call_header *call, __u32 id,
					       __u16 version, __u16 nr_procedures,
					       enum rio_rpc_error sofar)
{
	if (id != __le32_to_cpu(call->service) || sofar == RIO_RPC_E_PROCEDURE)
		return sofar;
	if (version != __le16_to_cpu(call->version))
		return RIO_RPC_E_VERSION;
	return __le16_to_cpu(call->procedure) < nr_procedures ? RIO_RPC_OK : RIO_RPC_E_PROCEDURE;
}

/* Return: the negative errno that callers see for an enum rio_rpc_error. */
static inline int rio_rpc_errno(unsigned int error)
{
	switch (error) {
	case RIO_RPC_OK:
		return 0;
	case RIO_RPC_E_SERVICE:
		return -EPFNOSUPPORT;
	case RIO_RPC_E_VERSION:
		return -EPROTONOSUPPORT;
	case RIO_RPC_E_PROCEDURE:
		return -EOPNOTSUPP;
	case RIO_RPC_E_TOO_BIG:
		return -EMSGSIZE;
	case RIO_RPC_E_CANCELLED:
		return -ECANCELED;
	case RIO_RPC_E_RESOURCES:
		return -ENOBUFS;
	case RIO_RPC_E_ARGS:
		return -EBADMSG;
	case RIO_RPC_E_DENIED:
		return -EACCES;
	default:
		return -EREMOTEIO;
	}
}

#endif /* _RIO_PROTO_MESSAGE_H */
