/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The RPC layer's wire format: the headers of the transport's messages.
 *
 * A session has one or more lanes. A lane is a table of slots and at most one
 * live connection. A call occupies one slot, and all that concerns it travels
 * on that lane.
 *
 *	client				server
 *	HELLO		->
 *			<-		CHALLENGE	(with a key only)
 *	PROOF		->				(with a key only)
 *			<-		WELCOME or REFUSE
 *	CALL, CANCEL, FORGET, GOODBYE ->
 *			<-		REPLY, WAIT, RELEASE, DRAIN, REFUSE
 *
 * Only CALL and REPLY have payloads, and only they are ordinary traffic: all
 * other messages may use the credit reserve.
 */
#ifndef _UAPI_RIO_RPC_H
#define _UAPI_RIO_RPC_H

#include <linux/types.h>

#define RIO_RPC_ARGS_MAX	384	/* a call's arguments, a reply's results */
#define RIO_RPC_LANES_MAX	16
#define RIO_RPC_SLOTS_MAX	1024	/* in one lane */
#define RIO_RPC_XIDS_MAX	48	/* in one list */
#define RIO_RPC_KEY_SIZE	32
#define RIO_RPC_NONCE_SIZE	32
#define RIO_RPC_MAC_SIZE	32
#define RIO_RPC_SESSION_ID_SIZE	16

/* An xid: the slot in bits 0-9, the lane in 10-15, the sequence in 16-63. */
#define RIO_RPC_XID_LANE_SHIFT	10
#define RIO_RPC_XID_SEQ_SHIFT	16

/* What a client carries a session on. */
enum rio_proto {
	RIO_PROTO_RDMA		= 0,
	RIO_PROTO_TCP		= 1,
	RIO_PROTO_AUTO		= 2,	/* RDMA, and TCP while that fails */
	RIO_PROTO_TLS		= 3,	/* TCP with TLS; needs a key */
};

enum rio_rpc_type {
	RIO_RPC_HELLO		= 1,
	RIO_RPC_CHALLENGE	= 2,
	RIO_RPC_PROOF		= 3,
	RIO_RPC_WELCOME		= 4,
	RIO_RPC_REFUSE		= 5,	/* the server then disconnects */
	RIO_RPC_CALL		= 6,
	RIO_RPC_REPLY		= 7,	/* the final answer: it frees the slot */
	RIO_RPC_CANCEL		= 8,	/* xids: the caller has given up */
	RIO_RPC_FORGET		= 9,	/* xids: their replies have arrived */
	RIO_RPC_WAIT		= 10,	/* xids: they still run */
	RIO_RPC_RELEASE		= 11,	/* one xid: ends its offer, with no answer */
	RIO_RPC_DRAIN		= 12,	/* start no call; disconnect once answered */
	RIO_RPC_GOODBYE		= 13,	/* ends the session; the server disconnects */
};

/* REFUSE (@reason is an enum rio_refusal), DRAIN and GOODBYE. */
struct rio_rpc_notice {
	__u8 type;
	__u8 flags;
	__le16 reason;
	__le32 reserved;
};

#define RIO_RPC_HELLO_F_KEY	0x01	/* the client has a key */

/**
 * struct rio_rpc_hello - opens or resumes one lane of a session
 * @type: RIO_RPC_HELLO
 * @flags: RIO_RPC_HELLO_F_*
 * @slots: slots wanted in this lane, at least 1
 * @lane: below RIO_RPC_LANES_MAX
 * @reserved0: zero
 * @wait_ms: how often the client wants a WAIT for a call that still runs
 * @reserved1: zero
 * @generation: rises with each connection of the lane. Once the handshake has
 *	succeeded the server takes no more frames from the lane's previous
 *	connection. It refuses a generation that does not rise.
 * @epoch: from the session's last WELCOME, or zero. Release 0.1.0 gives the lane's.
 * @session: chosen at random by the client
 * @nonce: fresh random bytes
 */
struct rio_rpc_hello {
	__u8 type;
	__u8 flags;
	__le16 slots;
	__u8 lane;
	__u8 reserved0[3];
	__le32 wait_ms;
	__le32 reserved1;
	__le64 generation;
	__le64 epoch;
	__u8 session[RIO_RPC_SESSION_ID_SIZE];
	__u8 nonce[RIO_RPC_NONCE_SIZE];
};

struct rio_rpc_challenge {
	__u8 type;
	__u8 flags;
	__u8 reserved[6];
	__u8 nonce[RIO_RPC_NONCE_SIZE];
};

/* Keys have no name on the wire: a server tries each of its own. */
struct rio_rpc_proof {
	__u8 type;
	__u8 flags;
	__u8 reserved[6];
	__u8 mac[RIO_RPC_MAC_SIZE];
};

/* The epochs of all gateways of one cluster have the same bits from here up. */
#define RIO_RPC_EPOCH_CLUSTER_SHIFT	48

/**
 * struct rio_rpc_welcome - the lane is open
 * @type: RIO_RPC_WELCOME
 * @flags: zero
 * @slots: slots granted: at least 1, at most those wanted, and the same for
 *	this lane throughout an epoch
 * @lease_ms: how long the server keeps a session that has no connection
 * @epoch: not zero, and chosen when the server created its half of the session.
 *	A new value says that the old half is lost, and that none of its handlers
 *	runs any more, on this server or on another gateway of its cluster.
 * @mac: the server's proof; zeros without a key
 */
struct rio_rpc_welcome {
	__u8 type;
	__u8 flags;
	__le16 slots;
	__le32 lease_ms;
	__le64 epoch;
	__u8 mac[RIO_RPC_MAC_SIZE];
};

/*
 * A proof is HMAC-SHA256, under the key, of these one after another: one of
 * the two bytes below; the struct rio_connect of the request and of the
 * accept; the HELLO; the CHALLENGE; and, for the server, the WELCOME up to @mac.
 */
#define RIO_RPC_PROOF_CLIENT	0x43
#define RIO_RPC_PROOF_SERVER	0x53

#define RIO_RPC_CALL_F_IDEMPOTENT	0x01	/* may run again; not cached */

/**
 * struct rio_rpc_call_header - a call; its arguments follow in the header
 * @type: RIO_RPC_CALL
 * @flags: RIO_RPC_CALL_F_*
 * @procedure: within the service's version
 * @version: of the service
 * @reserved0: zero
 * @xid: its sequence is above zero and above every earlier one of the slot.
 *	A new sequence acknowledges the slot's previous reply.
 * @service: what is called
 * @reply_max: room for the reply's payload. Above RIO_INLINE_MAX the message
 *	has an offer of exactly this length, and otherwise none.
 * @timeout_ms: what is left of the caller's deadline, or zero for none
 * @reserved1: zero
 */
struct rio_rpc_call_header {
	__u8 type;
	__u8 flags;
	__le16 procedure;
	__le16 version;
	__le16 reserved0;
	__le64 xid;
	__le32 service;
	__le32 reply_max;
	__le32 timeout_ms;
	__le32 reserved1;
};

/* rio's own verdict on a call, apart from the service's status. */
enum rio_rpc_error {
	RIO_RPC_OK		= 0,
	RIO_RPC_E_SERVICE	= 1,	/* no such service */
	RIO_RPC_E_VERSION	= 2,	/* no such version of it */
	RIO_RPC_E_PROCEDURE	= 3,	/* no such procedure in it */
	RIO_RPC_E_TOO_BIG	= 4,	/* the reply needs @needed bytes */
	RIO_RPC_E_CANCELLED	= 5,
	RIO_RPC_E_STALE		= 6,	/* the sequence is retired */
	RIO_RPC_E_RESOURCES	= 7,	/* the server is past a limit */
	RIO_RPC_E_ARGS		= 8,	/* the service cannot parse the call */
	RIO_RPC_E_DENIED	= 9,	/* not with this key */
};

#define RIO_RPC_REPLY_F_RAN	0x01	/* the handler was started */
#define RIO_RPC_REPLY_F_CACHED	0x02	/* held until a FORGET or the next call */

/**
 * struct rio_rpc_reply_header - a reply; its results follow in the header
 * @type: RIO_RPC_REPLY
 * @flags: RIO_RPC_REPLY_F_*
 * @error: an enum rio_rpc_error. Unless RIO_RPC_OK, there is no payload.
 * @status: the service's own
 * @xid: the call's
 * @needed: with RIO_RPC_E_TOO_BIG, the length of the payload. With
 *	RIO_RPC_E_RESOURCES, 0 or the length of results that no reply can carry.
 * @reserved: zero
 *
 * A reply goes only to a connection on which its CALL or CANCEL arrived, and
 * leaves none of the call's regions in use. Once a RELEASE has ended the
 * offer, or if only a CANCEL arrived, @error is RIO_RPC_E_CANCELLED.
 */
struct rio_rpc_reply_header {
	__u8 type;
	__u8 flags;
	__le16 error;
	__le32 status;
	__le64 xid;
	__le32 needed;
	__le32 reserved;
};

/* CANCEL, FORGET, WAIT and RELEASE: @count xids follow, each a __le64. */
struct rio_rpc_list {
	__u8 type;
	__u8 flags;
	__le16 count;
	__le32 reserved;
};

/* Lower numbers are rio's own. */
#define RIO_SERVICE_FIRST	256

/* Every server has this service. */
#define RIO_SERVICE_DIAG	1
#define RIO_DIAG_VERSION	1

enum rio_diag_procedure {
	RIO_DIAG_NULL		= 0,	/* does nothing */
	RIO_DIAG_ECHO		= 1,	/* returns its arguments and its payload */
	RIO_DIAG_BENCH		= 2,	/* takes any payload, returns zeros */
	RIO_DIAG_COUNTERS	= 3,	/* returns a payload of rio_diag_counters */
};

struct rio_diag_bench_args {
	__le32 reply_len;
	__le32 reserved;
};

struct rio_diag_counter {
	char name[48];		/* padded with NULs */
	__le64 value;
};

#endif /* _UAPI_RIO_RPC_H */
