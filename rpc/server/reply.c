// SPDX-License-Identifier: GPL-2.0
/*
 * What the server says about a call, and how that ends the call's regions.
 */
#include "private.h"

/* How long an advert that has been read waits for the reply to end it. */
#define RIO_ACK_DELAY	msecs_to_jiffies(RIO_SERVER_ACK_DELAY_MS)

void rio_srv_send_control(struct rio_rdma_srv *link, const void *header, size_t len)
{
	struct rio_rdma_srv_msg msg = { .header = { { (void *)header, len } }, .control = true };

	rio_rdma_srv_send(link, &msg);
}

/* A SEND invalidates one rkey, so a reply stands in for the ack only without an offer. */
static void rio_srv_send_reply(struct rio_srv_lane *lane, u64 xid, struct rio_srv_regions *regions,
			       struct rio_rpc_reply_header *reply, struct rio_rdma_srv_msg *msg)
{
	const struct rio_slot *rules = &rio_srv_slot(lane, xid)->rules;

	reply->type = RIO_RPC_REPLY;
	reply->xid = cpu_to_le64(xid);
	if (rules->seq == rio_xid_seq(xid))
		reply->flags = (rules->ran ? RIO_RPC_REPLY_F_RAN : 0) |
			       (rules->state == RIO_SLOT_CACHED ? RIO_RPC_REPLY_F_CACHED : 0);
	if (le16_to_cpu(reply->error) == RIO_RPC_E_RESOURCES && !rules->ran)
		rio_rdma_server_warn(lane->session->server->links,
				     "refused a call of %pISpc: out of memory, or its service cannot start the session",
				     &rio_rdma_srv_info(lane->link)->peer);
	msg->header[0] = (struct kvec) { reply, sizeof(*reply) };
	msg->ends = &regions->advert;
	if (regions->offer.len) {
		rio_rdma_srv_ack(lane->link, &regions->advert);
		msg->ends = &regions->offer;
	}
	rio_stat_inc(server_replies);
	rio_rdma_srv_send(lane->link, msg);
}

void rio_srv_send_error(struct rio_srv_lane *lane, u64 xid, struct rio_srv_regions *regions,
			enum rio_rpc_error error)
{
	struct rio_rpc_reply_header reply = { .error = cpu_to_le16(error) };
	struct rio_rdma_srv_msg msg = {};

	rio_srv_send_reply(lane, xid, regions, &reply, &msg);
}

/* @regions are those of the newest transmission, which may have less room than the first. */
void rio_srv_send_answer(struct rio_srv_request *req, struct rio_srv_regions *regions)
{
	struct rio_srv_answer *answer = &req->answer;
	struct rio_rpc_reply_header reply = {
		.error = cpu_to_le16(answer->error),
		.status = cpu_to_le32(answer->status),
		.needed = cpu_to_le32(answer->overlong),
	};
	struct rio_rdma_srv_msg msg = { .header[1] = { answer->results, answer->results_len } };

	if (answer->reply_len > min(regions->reply_max, req->pub.reply.len)) {
		reply.error = cpu_to_le16(RIO_RPC_E_TOO_BIG);
		reply.needed = cpu_to_le32(answer->reply_len);
	} else {
		msg.pages = req->reply;
		msg.len = answer->reply_len;
	}
	rio_srv_send_reply(req->lane, req->pub.xid, regions, &reply, &msg);
}

static void rio_srv_send_list(struct rio_rdma_srv *link, u8 type, __le64 *xids, unsigned int count,
			      struct rio_remote *ends)
{
	struct rio_rpc_list list = { .type = type, .count = cpu_to_le16(count) };
	struct rio_rdma_srv_msg msg = {
		.header = { { &list, sizeof(list) }, { xids, count * sizeof(*xids) } },
		.control = true,
		.ends = ends,
	};

	if (count)
		rio_rdma_srv_send(link, &msg);
}

/* End both regions without an answer. */
void rio_srv_send_release(struct rio_srv_request *req)
{
	__le64 xid = cpu_to_le64(req->pub.xid);

	rio_rdma_srv_ack(req->lane->link, &req->regions.advert);
	if (req->regions.offer.len)
		rio_srv_send_list(req->lane->link, RIO_RPC_RELEASE, &xid, 1, &req->regions.offer);
}

void rio_srv_send_wait(struct rio_srv_request *req)
{
	__le64 xid = cpu_to_le64(req->pub.xid);

	req->noticed = jiffies;
	rio_srv_send_list(req->lane->link, RIO_RPC_WAIT, &xid, 1, NULL);
}

/* Tell the client which of its calls are slow, and end their adverts. */
void rio_srv_send_waits(struct rio_srv_lane *lane)
{
	__le64 xids[RIO_RPC_XIDS_MAX];
	struct rio_srv_request *req;
	unsigned int count = 0;

	list_for_each_entry(req, &lane->active, node) {
		bool due = lane->wait && time_after_eq(jiffies, req->noticed + lane->wait);

		if (rio_srv_slot(lane, req->pub.xid)->rules.demand != RIO_SLOT_ASKED)
			continue;
		if (req->state == RIO_REQUEST_RUNNING &&
		    (due || time_after(jiffies, req->noticed + RIO_ACK_DELAY)))
			rio_rdma_srv_ack(lane->link, &req->regions.advert);
		if (!due)
			continue;
		req->noticed = jiffies;
		xids[count++] = cpu_to_le64(req->pub.xid);
		if (count == RIO_RPC_XIDS_MAX) {
			rio_srv_send_list(lane->link, RIO_RPC_WAIT, xids, count, NULL);
			count = 0;
		}
	}
	rio_srv_send_list(lane->link, RIO_RPC_WAIT, xids, count, NULL);
}
