// SPDX-License-Identifier: GPL-2.0
/* The server's transport: what the engine sends becomes frames, and is checked on the way. */
#include "host.h"

__u32 rio_payload_size(__u32 len)
{
	return len;
}

void rio_payload_write(struct rio_payload *payload, const void *from, __u32 len)
{
	(void)payload, (void)from, (void)len;
	violated("the server copies a payload that no call has brought");
}

void rio_payload_put(struct rio_payload *payload)
{
	if (!payload)
		return;
	forbid(!payload->live, "the server frees a payload twice");
	*payload = (struct rio_payload) {};
}

struct rio_remote remote_of(unsigned int call, unsigned int region)
{
	return (struct rio_remote) { .addr = call, .rkey = region, .len = LARGE };
}

static void must_be_open(struct rio_srv_conn *conn)
{
	forbid(conn != host.conn, "the server uses a connection that is gone");
}

static struct rio_payload *alloc(struct rio_srv_conn *conn, __u32 len, enum rio_payload_use use)
{
	(void)len, (void)use;
	must_be_open(conn);
	if (host.lacks_payload)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(host.payloads); i++)
		if (!host.payloads[i].live) {
			host.payloads[i].live = true;
			return &host.payloads[i];
		}
	violated("the server leaks a payload");
}

static void end_region(struct frame *frame, struct rio_remote *remote)
{
	if (!remote || !remote->len)
		return;
	forbid(remote->rkey == ADVERT && host.lane->server_slots[frame->slot].pulling,
	       "the server ends an advert that it is still reading");
	frame->call = remote->addr;
	frame->shape = remote->rkey;
	remote->len = 0;
}

static struct frame frame_about(enum frame_type type, __le64 wire_xid)
{
	__u64 xid = __le64_to_cpu(wire_xid);
	unsigned int slot = rio_xid_slot(xid);
	bool arrived = host.about && host.about->slot == slot;

	return (struct frame) {
		.type = type, .slot = slot, .seq = rio_xid_seq(xid),
		.call = arrived ? host.about->call : host.lane->server_slots[slot].call,
	};
}

static void send_reply(const struct rio_srv_msg *msg)
{
	const struct rio_rpc_reply_header *reply = msg->header;
	struct frame frame = frame_about(REPLY, reply->xid);

	frame.error = __le16_to_cpu(reply->error);
	frame.ran = !!(reply->flags & RIO_RPC_REPLY_F_RAN);
	frame.cached = !!(reply->flags & RIO_RPC_REPLY_F_CACHED);
	end_region(&frame, msg->ends);
	forbid(!!msg->len != (!frame.error && frame.shape == OFFER),
	       "a reply lacks its payload, or has nowhere to put it");
	forbid(msg->len && !(msg->payload && msg->payload->live), "a freed payload is sent");
	/* A handler's status is the number of its call. */
	forbid(!frame.error && __le32_to_cpu(reply->status) != frame.call,
	       "a call gets another call's answer");
	forbid(msg->control, "a reply uses the reserve");
	enqueue(host.lane->server.replies, frame);
}

static void send_message(struct rio_srv_conn *conn, const struct rio_srv_msg *msg)
{
	const union rio_rpc_header *header = msg->header;
	const __le64 *xids = msg->body;
	struct frame frame;

	must_be_open(conn);
	if (header->type == RIO_RPC_REPLY) {
		send_reply(msg);
		return;
	}
	forbid(!msg->control, "a notice may not use the reserve");
	if (header->type == RIO_RPC_WELCOME) {
		host.welcomed_to = __le64_to_cpu(header->welcome.epoch);
		return;
	}
	forbid(header->type != RIO_RPC_RELEASE && header->type != RIO_RPC_WAIT,
	       "the server refuses a client that keeps the rules");
	frame = frame_about(header->type == RIO_RPC_WAIT ? WAIT : RELEASE, xids[0]);
	end_region(&frame, msg->ends);
	enqueue(host.lane->server.control, frame);
}

/* A READ_ACK names no slot on the wire, so the witnesses find it. */
static void ack(struct rio_srv_conn *conn, struct rio_remote *advert)
{
	const struct server_slot *slots = host.lane->server_slots;
	struct frame frame = { .type = READ_ACK };

	must_be_open(conn);
	if (!advert->len)
		return;
	for (unsigned int i = 0; i < bounds.slots; i++)
		if (slots[i].job && slots[i].call == advert->addr)
			frame.slot = i;
	if (host.about && host.about->call == advert->addr)
		frame.slot = host.about->slot;
	end_region(&frame, advert);
	enqueue(host.lane->server.control, frame);
}

static void pull(struct rio_srv_conn *conn, __u64 xid, const struct rio_remote *advert,
		 struct rio_payload *payload)
{
	struct server_slot *slot = &host.lane->server_slots[rio_xid_slot(xid)];

	must_be_open(conn);
	forbid(slot->pulling || !advert->len || !payload->live,
	       "a pull is repeated, or lacks its source or its sink");
	slot->pulling = true;
}

static bool withdraw(struct rio_srv_conn *conn, __u64 xid)
{
	must_be_open(conn);
	if (host.pull_has_begun)
		return false;
	coverage.withdrawal = true;
	host.lane->server_slots[rio_xid_slot(xid)].pulling = false;
	return true;
}

static bool congested(struct rio_srv_conn *conn)
{
	must_be_open(conn);
	return host.lane->server.control[0].type;
}

static void proven(struct rio_srv_conn *conn, unsigned int nr_calls)
{
	forbid(host.conn, "a lane has two connections");
	forbid(nr_calls != bounds.slots, "a lane has the wrong number of slots");
	host.conn = conn;
}

static void part(struct rio_srv_conn *conn)
{
	(void)conn;
	violated("the server refuses a client that keeps the rules");
}

static void close_conn(struct rio_srv_conn *conn)
{
	must_be_open(conn);
	host.conn = NULL;
	memset(&host.lane->server, 0, sizeof(host.lane->server));
	for (unsigned int i = 0; i < bounds.slots; i++)
		host.lane->server_slots[i].pulling = false;
}

const struct rio_srv_conn_ops conn_ops = {
	.alloc = alloc,
	.send = send_message,
	.ack = ack,
	.pull = pull,
	.withdraw = withdraw,
	.congested = congested,
	.push = must_be_open,
	.proven = proven,
	.part = part,
	.close = close_conn,
};
