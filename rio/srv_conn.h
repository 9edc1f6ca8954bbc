/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The transport's serving side: listening, and the accepted connections, which
 * are called links. A server names no memory to its peers. It pulls adverts and
 * pushes into offers, so a link has none of a client's regions and tx states.
 *
 * Everything here runs in process context and may sleep.
 */
#ifndef _RIO_LINK_H
#define _RIO_LINK_H

#include <linux/kref.h>
#include <linux/socket.h>
#include <linux/uio.h>
#include <rio/buf.h>
#include <rio/proto/frame.h>

struct net;
struct rio_rdma_srv;
struct rio_rdma_server;

/**
 * struct rio_payload - a payload, shared by its request and by transfers of it
 * @ref: theirs
 * @freed: if set, told of the last put
 * @payer: passed to @freed
 * @buf: the pages, zeroed at first
 * @vec: private
 */
struct rio_payload {
	struct kref ref;
	void (*freed)(void *payer, u32 len);
	void *payer;
	struct rio_buf buf;
	struct bio_vec vec[];
};

struct rio_payload *rio_payload_alloc(u32 len);
void rio_payload_put(struct rio_payload *pages);

/**
 * struct rio_rdma_srv_ops - what links tell their owner, with no lock held
 * @accepting: returns the first argument of the others, or NULL to refuse
 * @received: delivers a valid MESSAGE frame, which is gone on return. Returns
 *	NULL, or the rule that the message breaks.
 * @pulled: the rio_rdma_srv_pull() of @id is complete, and the peer can no longer
 *	change the pages. Never runs beside @received.
 * @tick: runs several times a second while the link is in use, and for as long
 *	as it returns true
 * @closed: the last callback. The owner must not use the link afterwards.
 *
 * The link is pushed after each of them.
 */
struct rio_rdma_srv_ops {
	void *(*accepting)(void *arg, struct rio_rdma_srv *link);
	const char *(*received)(void *owner, const struct rio_frame_info *frame);
	void (*pulled)(void *owner, u64 id);
	bool (*tick)(void *owner);
	void (*closed)(void *owner);
};

/**
 * struct rio_rdma_server_config - settings, all of them filled in
 * @ops: the owner's callbacks
 * @arg: for @ops->accepting
 * @net: the network namespace
 * @trusting: peers prove nothing, so the unproven need no watching
 * @no_shared_receives: give each link a receive queue of its own
 * @max_payload: the most to agree to
 * @depth: the most credits that a busy link is given
 * @keepalive_ms: the longest interval to agree to
 * @handshake_ms: a link has this long until rio_rdma_srv_proven()
 * @stall_ms: how long a peer may hold up a frame or a READ
 * @max_handshakes: the most links that are not proven
 * @receive_memory: bytes of receives beyond each link's minimum
 */
struct rio_rdma_server_config {
	const struct rio_rdma_srv_ops *ops;
	void *arg;
	struct net *net;
	bool trusting;
	bool no_shared_receives;
	u32 max_payload;
	u32 depth;
	u32 keepalive_ms;
	u32 handshake_ms;
	u32 stall_ms;
	u32 max_handshakes;
	u64 receive_memory;
};

/**
 * struct rio_rdma_srv_info - fixed from @ops->accepting on
 * @peer: the client's address
 * @request: the private data that was received
 * @accept: the private data that answers it
 */
struct rio_rdma_srv_info {
	struct sockaddr_storage peer;
	struct rio_connect request;
	struct rio_connect accept;
};

/**
 * struct rio_rdma_srv_msg - a message to send. Nothing refers to it after the call.
 * @header: two pieces, RIO_HEADER_MAX bytes at most together
 * @control: may use the credit reserve, and overtakes other messages
 * @ends: a region, whose length is set to 0 to say that it has ended. It may be
 *	NULL or have ended already.
 * @pages: the payload, or NULL. It must not change any more.
 * @len: of the payload. Above RIO_INLINE_MAX it is written to @ends, an offer.
 */
struct rio_rdma_srv_msg {
	struct kvec header[2];
	bool control;
	struct rio_remote *ends;
	struct rio_payload *pages;
	u32 len;
};

struct rio_rdma_server *rio_rdma_server_create(const struct rio_rdma_server_config *config);
int rio_rdma_server_listen(struct rio_rdma_server *links, const struct sockaddr_storage *addr);
__printf(2, 3) void rio_rdma_server_warn(struct rio_rdma_server *links, const char *fmt, ...);
void rio_rdma_server_stop(struct rio_rdma_server *links, u32 timeout_ms);
bool rio_rdma_server_stopping(const struct rio_rdma_server *links);
void rio_rdma_server_destroy(struct rio_rdma_server *links);

const struct rio_rdma_srv_info *rio_rdma_srv_info(const struct rio_rdma_srv *link);
void rio_rdma_srv_proven(struct rio_rdma_srv *link);
void rio_rdma_srv_close(struct rio_rdma_srv *link);
void rio_rdma_srv_part(struct rio_rdma_srv *link);

/* These queue, and report no error: a link that cannot send closes. */
void rio_rdma_srv_send(struct rio_rdma_srv *link, const struct rio_rdma_srv_msg *msg);
void rio_rdma_srv_ack(struct rio_rdma_srv *link, struct rio_remote *advert);
void rio_rdma_srv_pull(struct rio_rdma_srv *link, u64 id, const struct rio_remote *advert,
		       struct rio_payload *pages);
void rio_rdma_srv_push(struct rio_rdma_srv *link);

#endif /* _RIO_LINK_H */
