// SPDX-License-Identifier: GPL-2.0
/* The RPC layer's messages, inside frames that the transport has accepted. */
#include <rio/proto/message.h>

#include "target.h"

/* Without a list's xids, a call's arguments or a reply's results. */
static const size_t fixed_len[] = {
	[RIO_RPC_HELLO] = sizeof(struct rio_rpc_hello),
	[RIO_RPC_CHALLENGE] = sizeof(struct rio_rpc_challenge),
	[RIO_RPC_PROOF] = sizeof(struct rio_rpc_proof),
	[RIO_RPC_WELCOME] = sizeof(struct rio_rpc_welcome),
	[RIO_RPC_REFUSE] = sizeof(struct rio_rpc_notice),
	[RIO_RPC_CALL] = sizeof(struct rio_rpc_call_header),
	[RIO_RPC_REPLY] = sizeof(struct rio_rpc_reply_header),
	[RIO_RPC_CANCEL ... RIO_RPC_RELEASE] = sizeof(struct rio_rpc_list),
	[RIO_RPC_DRAIN ... RIO_RPC_GOODBYE] = sizeof(struct rio_rpc_notice),
};

static bool is_list(uint8_t type)
{
	return type >= RIO_RPC_CANCEL && type <= RIO_RPC_RELEASE;
}

static void check_xid(uint64_t xid)
{
	promise(rio_xid_slot(xid) < RIO_RPC_SLOTS_MAX);
	promise(rio_xid(rio_xid_lane(xid), rio_xid_slot(xid), rio_xid_seq(xid)) == xid);
}

static void check_call(const struct rio_frame_info *f, const struct rio_rpc_call_header *call)
{
	uint32_t reply_max = __le32_to_cpu(call->reply_max);

	promise(call->flags <= RIO_RPC_CALL_F_IDEMPOTENT && !(f->flags & RIO_FRAME_F_ENDS));
	promise(rio_xid_seq(__le64_to_cpu(call->xid)));
	check_xid(__le64_to_cpu(call->xid));
	/* A server allocates this much, and has somewhere to put it. */
	promise(f->offer.len ? reply_max == f->offer.len : reply_max <= RIO_INLINE_MAX);
}

static void check_reply(const struct rio_frame_info *f, const struct rio_rpc_reply_header *reply)
{
	int error = -rio_rpc_errno(__le16_to_cpu(reply->error));

	promise(reply->flags <= (RIO_RPC_REPLY_F_RAN | RIO_RPC_REPLY_F_CACHED));
	promise(!f->advert.len && !f->offer.len);
	promise(reply->error ? error > 0 && !f->payload_len : !error);
}

static void check_control(const struct rio_frame_info *f, const union rio_rpc_header *msg)
{
	size_t count = is_list(msg->type) ? __le16_to_cpu(msg->list.count) : 0;

	promise(f->header_len == fixed_len[msg->type] + count * sizeof(*msg->xids));
	promise(!f->payload_len && !f->offer.len);
	promise(!!(f->flags & RIO_FRAME_F_ENDS) == (msg->type == RIO_RPC_RELEASE));
	promise(msg->notice.flags <= (msg->type == RIO_RPC_HELLO ? RIO_RPC_HELLO_F_KEY : 0));
	if (is_list(msg->type))
		promise(count && count <= (msg->type == RIO_RPC_RELEASE ? 1 : RIO_RPC_XIDS_MAX));
	for (size_t i = 0; i < count; i++)
		check_xid(__le64_to_cpu(msg->xids[i]));
	if (msg->type == RIO_RPC_HELLO) {
		promise(msg->hello.slots && __le16_to_cpu(msg->hello.slots) <= RIO_RPC_SLOTS_MAX);
		promise(msg->hello.lane < RIO_RPC_LANES_MAX);
	}
}

static bool check_message(struct rio_frame_info *f)
{
	/* The header by itself, so that a read past its end is seen. */
	union rio_rpc_header *msg = exact_copy(f->header, f->header_len, f->header_len);
	bool accepted;

	f->header = msg;
	accepted = !rio_rpc_check(f);
	if (accepted) {
		promise(msg->type >= RIO_RPC_HELLO && msg->type <= RIO_RPC_GOODBYE);
		promise(f->header_len >= fixed_len[msg->type]);
		promise(f->header_len - fixed_len[msg->type] <= RIO_RPC_ARGS_MAX);
		if (msg->type == RIO_RPC_CALL)
			check_call(f, &msg->call);
		else if (msg->type == RIO_RPC_REPLY)
			check_reply(f, &msg->reply);
		else
			check_control(f, msg);
	}
	free(msg);
	return accepted;
}

bool target_check(const uint8_t *data, size_t len)
{
	void *buf = frame_of_claimed_length(data, &len);
	struct rio_frame_info f;
	bool accepted;

	accepted = !rio_frame_parse(buf, len, AGREED_PAYLOAD, &f) && f.type == RIO_FRAME_MESSAGE &&
		   check_message(&f);
	free(buf);
	return accepted;
}

static void pick_call(struct rio_frame_info *f, struct rio_rpc_call_header *call)
{
	pick_region(&f->advert);
	pick_region(&f->offer);
	f->flags = pick(0, RIO_FRAME_F_ADVERT | RIO_FRAME_F_OFFER);
	f->header_len += pick(0, RIO_RPC_ARGS_MAX);
	f->payload_len = rio_frame_is_inline(f) ? pick(0, RIO_INLINE_MAX) : f->advert.len;
	call->flags = pick(0, RIO_RPC_CALL_F_IDEMPOTENT);
	call->xid = __cpu_to_le64(pick(rio_xid(0, 0, 1), UINT64_MAX));
	call->reply_max = __cpu_to_le32(f->flags & RIO_FRAME_F_OFFER ? f->offer.len :
								       pick(0, RIO_INLINE_MAX));
}

static void pick_reply(struct rio_frame_info *f, struct rio_rpc_reply_header *reply)
{
	f->header_len += pick(0, RIO_RPC_ARGS_MAX);
	f->flags = pick(0, 1) ? RIO_FRAME_F_ENDS : 0;
	reply->flags = pick(0, RIO_RPC_REPLY_F_RAN | RIO_RPC_REPLY_F_CACHED);
	reply->error = __cpu_to_le16(pick(0, 1) ? pick(1, 2 * RIO_RPC_E_DENIED) : 0);
	if (reply->error)
		return;
	f->payload_len = pick(0, f->flags ? AGREED_PAYLOAD : RIO_INLINE_MAX);
	if (f->payload_len > RIO_INLINE_MAX)
		f->flags |= RIO_FRAME_F_WRITTEN;
}

static void pick_control(struct rio_frame_info *f, union rio_rpc_header *msg)
{
	bool release = msg->type == RIO_RPC_RELEASE;

	msg->notice.flags = 0;
	if (msg->type == RIO_RPC_HELLO) {
		msg->hello.flags = pick(0, RIO_RPC_HELLO_F_KEY);
		msg->hello.slots = __cpu_to_le16(pick(1, RIO_RPC_SLOTS_MAX));
		msg->hello.lane = pick(0, RIO_RPC_LANES_MAX - 1);
	} else if (is_list(msg->type)) {
		size_t count = pick(1, release ? 1 : RIO_RPC_XIDS_MAX);

		msg->list.count = __cpu_to_le16(count);
		f->header_len += count * sizeof(*msg->xids);
		f->flags = release ? RIO_FRAME_F_ENDS : 0;
	}
}

size_t target_sample(uint8_t data[SAMPLE_MAX])
{
	_Alignas(8) static uint8_t buf[RIO_FRAME_MAX];
	struct rio_frame_info f = { .type = RIO_FRAME_MESSAGE };
	union rio_rpc_header msg;

	memcpy(&msg, data, sizeof(msg));
	msg.type = pick(0, 1) ? pick(RIO_RPC_CALL, RIO_RPC_REPLY) :
				pick(RIO_RPC_HELLO, RIO_RPC_GOODBYE);
	f.header_len = fixed_len[msg.type];
	if (msg.type == RIO_RPC_CALL)
		pick_call(&f, &msg.call);
	else if (msg.type == RIO_RPC_REPLY)
		pick_reply(&f, &msg.reply);
	else
		pick_control(&f, &msg);
	rio_frame_build(buf, &f);
	memcpy(f.header, &msg, sizeof(msg));
	memcpy(data, buf, rio_frame_len(&f));
	return rio_frame_len(&f);
}
