/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * /dev/rio: sessions and calls for programs.
 *
 * A descriptor is readable exactly when an event can be reaped, and writable
 * exactly when it has room for another call. Closing it cancels its calls, and
 * returns once no server can reach their memory. It does not wait for them to settle.
 *
 * Every ioctl's argument starts with its own size, and the kernel touches no more
 * than that. It takes any size from the structure's _SIZE_VER0 to a page: members
 * that the program lacks count as zero, and those that the kernel lacks must be
 * zero, or it gives E2BIG. A shorter size, an unknown flag or a reserved field that
 * is not zero gives EINVAL. The layouts are the same for 32-bit and 64-bit
 * programs. Errors in structures are negative errnos.
 */
#ifndef _UAPI_RIO_DEV_H
#define _UAPI_RIO_DEV_H

#include <linux/ioctl.h>
#include <linux/types.h>

#include "rpc.h"

#define RIO_DEV_PATH		"/dev/rio"

#define RIO_DEV_DEPTH_DEFAULT	1024
#define RIO_DEV_DEPTH_MAX	65536
#define RIO_DEV_SESSIONS_MAX	4096		/* on one descriptor */
#define RIO_DEV_BUFFERS_MAX	4096		/* on one descriptor */
#define RIO_DEV_BUFFER_SIZE_MAX	(1U << 30)
#define RIO_DEV_SEGMENTS_MAX	256		/* in a vector */
#define RIO_DEV_ADDRS_MAX	8
#define RIO_DEV_GATEWAYS_MAX	32
#define RIO_DEV_LABEL_MAX	128		/* with the final NUL */
#define RIO_DEV_REASON_MAX	192
#define RIO_DEV_NAME_MAX	48
#define RIO_DEV_ACK_TIMEOUT_MAX	31

/* Each structure's size in the first release that had it. */
#define RIO_DEV_SETUP_SIZE_VER0		16
#define RIO_DEV_OPEN_SIZE_VER0		696
#define RIO_DEV_TARGET_SIZE_VER0	16
#define RIO_DEV_AWAY_SIZE_VER0		16
#define RIO_SESSION_INFO_SIZE_VER0	408
#define RIO_DEV_REGISTER_SIZE_VER0	24
#define RIO_DEV_REQUEST_SIZE_VER0	80
#define RIO_DEV_EVENT_SIZE_VER0		48
#define RIO_DEV_ENTER_SIZE_VER0		64
#define RIO_DEV_CALL_SIZE_VER0		136
#define RIO_DEV_SIZED_CALL_SIZE_VER0	32
#define RIO_COUNTER_SIZE_VER0		64
#define RIO_CALL_INFO_SIZE_VER0		80
#define RIO_DEV_LIST_SIZE_VER0		32
#define RIO_DEV_GROUPS_SIZE_VER0	24
#define RIO_DEV_LEASE_SIZE_VER0		24

/* @depth: how many calls may be submitted and not yet reaped. */
struct rio_dev_setup {
	__u32 size;
	__u32 flags;
	__u32 depth;
	__u32 reserved;
};

/* A struct sockaddr_in or sockaddr_in6, padded with zeros. */
struct rio_dev_addr {
	__u16 family;
	__u8 rest[30];
};

/* One of several servers that take over each other's sessions. It never grows. */
struct rio_dev_gateway {
	struct rio_dev_addr addrs[RIO_DEV_ADDRS_MAX];
	__u32 nr_addrs;
	__u32 reserved;
};

#define RIO_DEV_OPEN_NO_AUTH	(1U << 0)	/* run without a key; @key is zero */
#define RIO_DEV_OPEN_NO_WAIT	(1U << 1)	/* an event tells how it went */

/**
 * struct rio_dev_open - open a session. Zero chooses a default.
 * @size: of this structure
 * @flags: RIO_DEV_OPEN_*
 * @addrs: the addresses of one server
 * @source: the local address, with no port, or AF_UNSPEC
 * @nr_addrs: 1 to RIO_DEV_ADDRS_MAX
 * @tos: the traffic class, up to 255
 * @lanes: connections
 * @slots: calls in flight on each lane
 * @queue_depth: of each connection
 * @connect_timeout_ms: how long to retry the first connection
 * @away_timeout_ms: calls fail while the server has been away for this long
 * @keepalive_ms: silence before a ping
 * @response_timeout_ms: silence about a call before it is sent again
 * @cancel_grace_ms: how long a cancelled call's memory may stay exposed; up to 60000
 * @key: the secret
 * @label: names the session in lists; ends with a NUL
 * @session: out: its handle on this descriptor, never 0
 * @reserved: zero
 * @reason: out: if the session could not connect, why, as a line for people
 * @ack_timeout: the adapter resends a packet after 4.096 us * 2^@ack_timeout; up to
 *	RIO_DEV_ACK_TIMEOUT_MAX. iWARP ignores it. Release 0.1.0 ends before this member.
 * @proto: an enum rio_proto. EOPNOTSUPP says that the kernel has no TLS.
 * @tcp_port: with RIO_PROTO_AUTO, TCP's port at @addrs
 * @gateways: the address of an array of struct rio_dev_gateway. The session moves to
 *	each in turn, and then back to @addrs, whenever its server does not answer.
 * @nr_gateways: below RIO_DEV_GATEWAYS_MAX
 * @reserved1: zero
 */
struct rio_dev_open {
	__u32 size;
	__u32 flags;
	struct rio_dev_addr addrs[RIO_DEV_ADDRS_MAX];
	struct rio_dev_addr source;
	__u32 nr_addrs;
	__u32 tos;
	__u32 lanes;
	__u32 slots;
	__u32 queue_depth;
	__u32 connect_timeout_ms;
	__u32 away_timeout_ms;
	__u32 keepalive_ms;
	__u32 response_timeout_ms;
	__u32 cancel_grace_ms;
	__u8 key[RIO_RPC_KEY_SIZE];
	char label[RIO_DEV_LABEL_MAX];
	__u32 session;
	__u32 reserved;
	char reason[RIO_DEV_REASON_MAX];
	__u32 ack_timeout;
	__u16 proto;
	__u16 tcp_port;
	__u64 gateways;
	__u32 nr_gateways;
	__u32 reserved1;
};

/* Names one thing: a session, a buffer or a call's cookie, as the ioctl says. */
struct rio_dev_target {
	__u32 size;
	__u32 flags;
	__u64 id;
};

/*
 * From now on a server that refuses the key or the version does not end the
 * session, which keeps trying. After 10 s of that, calls fail with EKEYREJECTED.
 */
#define RIO_DEV_AWAY_OUTLAST_REFUSAL	(1U << 0)

struct rio_dev_away {
	__u32 size;
	__u32 flags;
	__u32 session;
	__u32 away_timeout_ms;
};

enum rio_session_state {
	RIO_SESSION_CONNECTING		= 0,	/* for the first time */
	RIO_SESSION_CONNECTED		= 1,
	RIO_SESSION_RECONNECTING	= 2,
	RIO_SESSION_ENDED		= 3,	/* for good */
};

/**
 * struct rio_session_info - a snapshot of a session
 * @size: of this structure
 * @flags: zero
 * @id: in: a handle, or the lowest id of interest. Out: the session's id, which
 *	is unique while the module is loaded.
 * @epoch: changes when the server has lost the session
 * @state: an enum rio_session_state
 * @error: the last failure; once ended, why
 * @max_payload: the limit on a payload and on a reply buffer
 * @max_pages: the most pages that one may touch without being bounced
 * @lanes: connections wanted
 * @lanes_up: connections established
 * @slots: on all lanes together
 * @calls: submitted and not yet completed
 * @peer: the server's first address
 * @label: as given at open
 * @reason: @error as a line for people
 * @tos: for each lane in @tos_lanes, the traffic class in use. Release 0.1.0 ends
 *	before this member.
 * @tos_lanes: a bit for each connected lane whose class is known, as on RoCE
 * @vectors: the completion vectors of the device that a lane last came up on, or 0
 * @reserved: zero
 * @proto: an enum rio_proto, as given at open
 * @tcp_lanes: a bit for each lane that is connected over TCP
 */
struct rio_session_info {
	__u32 size;
	__u32 flags;
	__u64 id;
	__u64 epoch;
	__u32 state;
	__s32 error;
	__u32 max_payload;
	__u32 max_pages;
	__u32 lanes;
	__u32 lanes_up;
	__u32 slots;
	__u32 calls;
	struct rio_dev_addr peer;
	char label[RIO_DEV_LABEL_MAX];
	char reason[RIO_DEV_REASON_MAX];
	__u8 tos[RIO_RPC_LANES_MAX];
	__u32 tos_lanes;
	__u16 vectors;
	__u16 reserved;
	__u32 proto;
	__u32 tcp_lanes;
};

/* Pins @len writable bytes at @addr until they are unregistered and unused. */
struct rio_dev_register {
	__u32 size;
	__u32 flags;
	__u64 addr;
	__u32 len;
	__u32 buffer;		/* out: its handle, never 0 */
};

/* @buffer is 0, or a registered buffer in which the whole range lies. */
struct rio_dev_range {
	__u64 addr;
	__u32 len;
	__u32 buffer;
};

#define RIO_CALL_IDEMPOTENT	(1U << 0)	/* may run more than once */
#define RIO_CALL_LONG		(1U << 1)	/* may wait for a long time */
/* The range's @addr is that of @len ranges. None has a @buffer. */
#define RIO_CALL_PAYLOAD_VECTOR	(1U << 2)
#define RIO_CALL_REPLY_VECTOR	(1U << 3)
/*
 * If the call completes as RIO_MAY_HAVE_RUN, one RIO_EVENT_SETTLED follows when the
 * server can no longer run it, or the session has ended. That holds for a blocking
 * call too. Until that event is reaped, the call counts against the descriptor's
 * depth, or a blocking one against RIO_DEV_DEPTH_MAX. Its memory is the program's
 * again at completion, as always. Release 0.1.0 lacks this flag, and gives EINVAL.
 */
#define RIO_CALL_REPORT_SETTLED	(1U << 4)

/**
 * struct rio_dev_request - one call
 * @cookie: returned in its event, and its name for RIO_DEV_CANCEL
 * @session: a handle
 * @flags: RIO_CALL_*
 * @service: what to call
 * @version: of the service
 * @procedure: within that version
 * @timeout_ms: the deadline, counted from submission; 0 for none
 * @args_len: up to RIO_RPC_ARGS_MAX
 * @results_max: room at @results
 * @args: address of the arguments, which are copied at submission
 * @results: address for the results, which are copied when the call is reaped
 * @payload: what to send
 * @reply: room for the reply's payload
 *
 * @payload and @reply belong to rio until the call is reaped. A plain range of
 * up to 4 KiB is copied. Others are pinned, and count against RLIMIT_MEMLOCK.
 */
struct rio_dev_request {
	__u64 cookie;
	__u32 session;
	__u32 flags;
	__u32 service;
	__u16 version;
	__u16 procedure;
	__u32 timeout_ms;
	__u16 args_len;
	__u16 results_max;
	__u64 args;
	__u64 results;
	struct rio_dev_range payload;
	struct rio_dev_range reply;
};

enum rio_event_type {
	RIO_EVENT_CALL		= 1,	/* a call has completed */
	RIO_EVENT_SESSION	= 2,	/* a session's state or epoch has changed */
	RIO_EVENT_SETTLED	= 3,	/* see RIO_CALL_REPORT_SETTLED */
};

enum rio_outcome {
	RIO_DID_NOT_RUN		= 0,
	RIO_MAY_HAVE_RUN	= 1,
	RIO_RAN			= 2,
};

/**
 * struct rio_dev_event - a completion, or the latest news of a session
 * @cookie: the call's
 * @xid: of the call's last transmission, or 0
 * @epoch: the session's; for a reply, that of the server which sent it
 * @session: its handle
 * @type: an enum rio_event_type
 * @state: a call's enum rio_outcome, or a session's enum rio_session_state
 * @error: rio's verdict on the call, or the session's last failure
 * @status: the service's own
 * @results_len: bytes of results; with -EMSGSIZE, those needed
 * @reply_len: bytes of reply payload; with -EMSGSIZE, those needed
 *
 * RIO_EVENT_SETTLED sets only @cookie, @xid, @session and @type.
 *
 * This type never grows, since struct rio_dev_call holds it. More can follow it
 * wherever the program gives an event_size, and the kernel zeroes what it lacks.
 */
struct rio_dev_event {
	__u64 cookie;
	__u64 xid;
	__u64 epoch;
	__u32 session;
	__u16 type;
	__u16 state;
	__s32 error;
	__u32 status;
	__u32 results_len;
	__u32 reply_len;
};

/**
 * struct rio_dev_enter - submit calls, then reap events
 * @size: of this structure
 * @flags: zero
 * @requests: address of @nr_requests requests
 * @events: address of room for @max_events events
 * @request_size: sizeof(struct rio_dev_request)
 * @event_size: sizeof(struct rio_dev_event)
 * @nr_requests: may be 0
 * @max_events: may be 0
 * @min_events: wait until this many are reaped, unless a request was refused
 *	or the descriptor is O_NONBLOCK; at most @max_events
 * @timeout_ms: the limit on that wait; negative for none
 * @submitted: out: requests taken. Each yields exactly one RIO_EVENT_CALL.
 * @reaped: out: events stored
 * @refusal: out: why the next request was not taken; -EAGAIN for lack of room
 * @reserved: zero
 *
 * Succeeds if anything was submitted or reaped. Otherwise it fails with
 * @refusal, with EINTR, or with EAGAIN because there was no event.
 */
struct rio_dev_enter {
	__u32 size;
	__u32 flags;
	__u64 requests;
	__u64 events;
	__u32 request_size;
	__u32 event_size;
	__u32 nr_requests;
	__u32 max_events;
	__u32 min_events;
	__s32 timeout_ms;
	__u32 submitted;
	__u32 reaped;
	__s32 refusal;
	__u32 reserved;
};

#define RIO_DEV_CALL_RESUME	(1U << 0)	/* wait again for @request.cookie */
#define RIO_DEV_CALL_CANCEL	(1U << 1)	/* with RESUME: cancel it first */

/*
 * Submits a call and waits for it. The call takes no room on the descriptor and
 * is never reaped. A signal leaves it running: the kernel sets RESUME in @flags,
 * and the ioctl restarts or fails with EINTR. After EINTR, issue it again, with
 * CANCEL or without. Any other failure means that nothing was submitted.
 */
struct rio_dev_call {
	__u32 size;
	__u32 flags;
	struct rio_dev_event event;	/* out */
	struct rio_dev_request request;
};

/**
 * struct rio_dev_sized_call - struct rio_dev_call, for an event of any size
 * @size: of this structure
 * @flags: RIO_DEV_CALL_*
 * @request: address of the request
 * @event: address of room for the event
 * @request_size: bytes at @request
 * @event_size: bytes at @event
 *
 * Release 0.1.0 lacks this ioctl, and gives ENOTTY.
 */
struct rio_dev_sized_call {
	__u32 size;
	__u32 flags;
	__u64 request;
	__u64 event;
	__u32 request_size;
	__u32 event_size;
};

#define RIO_COUNTER_GAUGE	(1U << 0)	/* counts what is in use */

struct rio_counter {
	char name[RIO_DEV_NAME_MAX];
	__u64 value;
	__u32 flags;
	__u32 reserved;
};

#define RIO_CALL_INFO_ABANDONED	(1U << 0)	/* the caller has given up */

struct rio_call_info {
	__u64 xid;		/* 0 while it has no slot */
	__u32 service;
	__u16 version;
	__u16 procedure;
	__u32 age_ms;
	__u32 payload_len;
	__u32 reply_max;
	__u32 flags;
	char awaits[RIO_DEV_NAME_MAX];
};

/* Stores up to @count entries, and sets @count to how many there are. */
struct rio_dev_list {
	__u32 size;
	__u32 flags;
	__u64 id;		/* for calls, the session's id; else zero */
	__u64 entries;
	__u32 entry_size;
	__u32 count;
};

/**
 * struct rio_dev_groups - a thread's supplementary groups, which FUSE does not send
 * @size: of this structure
 * @flags: zero
 * @pid: the thread, in the caller's PID namespace
 * @room: for so many groups. The ioctl returns how many there are, and stores them
 *	only if they fit.
 * @groups: address of an array of __u32
 *
 * Release 0.1.0 lacks this ioctl and the next, and gives ENOTTY.
 */
struct rio_dev_groups {
	__u32 size;
	__u32 flags;
	__u32 pid;
	__u32 room;
	__u64 groups;
};

enum rio_dev_lease_event {
	RIO_DEV_LEASE_RENEWED,
	RIO_DEV_LEASE_RECALLED,
	RIO_DEV_LEASE_DROPPED_ALL,
};

/**
 * struct rio_dev_lease - what riofs has done about its leases, to be counted and traced
 * @size: of this structure
 * @flags: zero
 * @event: enum rio_dev_lease_event
 * @leases: of a recall, RIO_FS_LEASE_*
 * @ino: of a recall, the server's inode number
 */
struct rio_dev_lease {
	__u32 size;
	__u32 flags;
	__u32 event;
	__u32 leases;
	__u64 ino;
};

/* The numbers encode no size, so that the structures can grow. */
#define RIO_DEV_IOCTL		0xB9

#define RIO_DEV_SETUP		_IO(RIO_DEV_IOCTL, 0x00)	/* rio_dev_setup */
#define RIO_DEV_ENTER		_IO(RIO_DEV_IOCTL, 0x01)	/* rio_dev_enter */
#define RIO_DEV_CALL		_IO(RIO_DEV_IOCTL, 0x02)	/* rio_dev_call */
#define RIO_DEV_CANCEL		_IO(RIO_DEV_IOCTL, 0x03)	/* rio_dev_target */
#define RIO_DEV_REGISTER	_IO(RIO_DEV_IOCTL, 0x04)	/* rio_dev_register */
#define RIO_DEV_UNREGISTER	_IO(RIO_DEV_IOCTL, 0x05)	/* rio_dev_target */
#define RIO_DEV_SIZED_CALL	_IO(RIO_DEV_IOCTL, 0x06)	/* rio_dev_sized_call */

/*
 * For a program that has inherited the descriptor from one that died. It cancels the
 * blocking calls that no thread waits for, drops their results, and returns once no server
 * can reach their memory. No earlier blocking call has a RIO_EVENT_SETTLED after that, but
 * RIO_DEV_ADMIN_CALLS lists each until it has settled. Release 0.1.0 gives ENOTTY.
 */
#define RIO_DEV_DISOWN		_IO(RIO_DEV_IOCTL, 0x07)	/* no argument: give 0 */

/* These name a session by its handle. */
#define RIO_DEV_SESSION_OPEN	_IO(RIO_DEV_IOCTL, 0x10)	/* rio_dev_open */
#define RIO_DEV_SESSION_CLOSE	_IO(RIO_DEV_IOCTL, 0x11)	/* rio_dev_target */
#define RIO_DEV_SESSION_ABORT	_IO(RIO_DEV_IOCTL, 0x12)	/* rio_dev_target */
#define RIO_DEV_SESSION_QUERY	_IO(RIO_DEV_IOCTL, 0x13)	/* rio_session_info */
#define RIO_DEV_SESSION_AWAY	_IO(RIO_DEV_IOCTL, 0x14)	/* rio_dev_away */

/* These see the whole module. All but the first need CAP_SYS_ADMIN. */
#define RIO_DEV_COUNTERS	_IO(RIO_DEV_IOCTL, 0x20)	/* rio_dev_list */
#define RIO_DEV_ADMIN_NEXT	_IO(RIO_DEV_IOCTL, 0x21)	/* rio_session_info */
#define RIO_DEV_ADMIN_CALLS	_IO(RIO_DEV_IOCTL, 0x22)	/* rio_dev_list */
#define RIO_DEV_ADMIN_ABORT	_IO(RIO_DEV_IOCTL, 0x23)	/* rio_dev_target */
#define RIO_DEV_ADMIN_GROUPS	_IO(RIO_DEV_IOCTL, 0x24)	/* rio_dev_groups */
#define RIO_DEV_ADMIN_LEASE	_IO(RIO_DEV_IOCTL, 0x25)	/* rio_dev_lease */

/* backing.h has these. Their argument's third __u32 is a session's handle. */
#define RIO_DEV_FUSE_FIRST	0x40
#define RIO_DEV_FUSE_LAST	0x5f

#endif /* _UAPI_RIO_DEV_H */
