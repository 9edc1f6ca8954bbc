// SPDX-License-Identifier: GPL-2.0
/*
 * The send path. Under the owner's lock, the frames that can go are copied into one buffer,
 * control frames first. The last of them may have a large payload behind it, which goes from
 * the caller's pages. Only then are more frames gathered, so none waits behind two payloads.
 *
 * A server that has no memory for a payload cannot leave it in the stream, where it would block
 * the frames that free memory. It drops the payload, and pulls it later. So a payload follows
 * its frame unasked only while the server has few others, and is likely to have room.
 */
#include "private.h"

/* An advert's payload goes unasked if, with it, no more than this is advertised. */
#define RIO_TCP_UNASKED_MAX	(4 * RIO_PAYLOAD_MAX)

static bool rio_tcp_needs_region(const struct rio_msg *msg)
{
	return msg->payload.len > RIO_INLINE_MAX || msg->offer;
}

static bool rio_tcp_fits(const struct rio_conn *conn, const struct rio_buf *buf)
{
	return buf->len <= conn->info.max_payload;
}

int rio_tcp_queue(struct rio_conn *base, struct rio_msg *msg)
{
	struct rio_tcp_out *out = &to_tcp_conn(base)->out;

	lockdep_assert_held(base->config.lock);
	msg->posted = false;
	if (!rio_tcp_fits(base, &msg->payload) ||
	    (msg->offer && !rio_tcp_fits(base, &msg->offer->buf)))
		return -EMSGSIZE;
	msg->state = RIO_MSG_QUEUED;
	list_add_tail(&msg->node, msg->control ? &out->control : &out->ordinary);
	trace_rio_msg_queue(base->info.id, msg->id, msg->payload.len,
			    msg->offer ? msg->offer->buf.len : 0);
	return 0;
}

const char *rio_tcp_awaits(const struct rio_conn *base, const struct rio_msg *msg)
{
	const struct rio_tcp_conn *conn = to_tcp_conn(base);

	if (msg->state != RIO_MSG_QUEUED)
		return msg->state == RIO_MSG_HELD ? "a READ_ACK" : NULL;
	return rio_credits_may_send(&conn->credits, msg->control) ? "the socket" : "a credit";
}

/* Return: the message that is to go next, if it can go now. */
static struct rio_msg *rio_tcp_next_msg(struct rio_tcp_conn *conn)
{
	struct rio_msg *msg = list_first_entry_or_null(&conn->out.control, struct rio_msg, node) ?:
			      list_first_entry_or_null(&conn->out.ordinary, struct rio_msg, node);

	if (!msg || !rio_credits_may_send(&conn->credits, msg->control))
		return NULL;
	return rio_tcp_needs_region(msg) && list_empty(&conn->regions.free) ? NULL : msg;
}

static bool rio_tcp_credit_is_due(const struct rio_tcp_conn *conn)
{
	return rio_keepalive_wants_frame(&conn->base.keepalive, &conn->credits) &&
	       rio_credits_may_send(&conn->credits, true);
}

static bool rio_tcp_has_frames(struct rio_tcp_conn *conn)
{
	return rio_tcp_next_msg(conn) || !list_empty(&conn->regions.pulled) ||
	       rio_tcp_credit_is_due(conn);
}

static void rio_tcp_note_waits(struct rio_tcp_conn *conn)
{
	bool starved = !list_empty(&conn->out.ordinary) &&
		       !rio_credits_may_send(&conn->credits, false);

	if (starved && !conn->out.waiting)
		rio_stat_inc(credit_waits);
	conn->out.waiting = starved;
	rio_keepalive_starved(&conn->base.keepalive, starved);
}

void rio_tcp_push(struct rio_conn *base)
{
	struct rio_tcp_conn *conn = to_tcp_conn(base);

	lockdep_assert_held(base->config.lock);
	if (conn->out.scheduled || !rio_conn_is_open(base))
		return;
	rio_tcp_note_waits(conn);
	if (!rio_tcp_has_frames(conn))
		return;
	conn->out.scheduled = true;
	queue_work(rio_tcp_wq, &conn->work);
}

/* Frames are built where they are aligned, and then moved down to the end of the last one. */
static void rio_tcp_add_frame(struct rio_tcp_conn *conn, struct rio_frame_info *f,
			      const struct rio_msg *msg)
{
	struct rio_tcp_out *out = &conn->out;
	char *aligned = out->buf + ALIGN(out->len, 8);

	if (rio_stream_frame_takes_credit(f)) {
		f->credits = rio_credits_spend(&conn->credits);
		conn->base.keepalive.answer_due = false;
	}
	rio_frame_build(aligned, f);
	if (msg) {
		const struct kvec *part = msg->header;

		memcpy(f->header, part[0].iov_base, part[0].iov_len);
		if (part[1].iov_len)
			memcpy(f->header + part[0].iov_len, part[1].iov_base, part[1].iov_len);
		if (f->payload)
			rio_buf_read(&msg->payload, f->payload, f->payload_len);
	}
	if (aligned != out->buf + out->len)
		memmove(out->buf + out->len, aligned, rio_stream_frame_len(f));
	out->len += rio_stream_frame_len(f);
	trace_rio_frame_send(conn->base.info.id, msg ? msg->id : 0, f);
}

static void rio_tcp_add_payload(struct rio_tcp_out *out, struct rio_tcp_region *region)
{
	const struct rio_buf *buf = &region->msg->payload;

	region->state = RIO_ADVERT_SENDING;
	out->region = region;
	iov_iter_bvec(&out->payload, ITER_SOURCE, buf->vec, buf->nr, buf->len);
}

static void rio_tcp_add_msg(struct rio_tcp_conn *conn, struct rio_msg *msg)
{
	struct rio_frame_info f = {
		.type = RIO_FRAME_MESSAGE,
		.header_len = msg->header[0].iov_len + msg->header[1].iov_len,
		.payload_len = msg->payload.len,
	};
	struct rio_tcp_region *region = NULL;

	list_del(&msg->node);
	msg->posted = true;
	if (rio_tcp_needs_region(msg))
		region = rio_tcp_expose(conn, msg, &f);
	if (f.flags & RIO_FRAME_F_ADVERT && conn->regions.advertised <= RIO_TCP_UNASKED_MAX &&
	    list_empty(&conn->regions.pulled)) {
		f.flags |= RIO_FRAME_F_FOLLOWS;
		rio_tcp_add_payload(&conn->out, region);
	}
	rio_tcp_add_frame(conn, &f, msg);
	rio_stat_add(sent_bytes, f.payload_len);
	if (!msg->control)
		conn->base.keepalive.starved = 0;
	if (f.flags & RIO_FRAME_F_ADVERT)
		return;
	if (!msg->control)
		rio_stat_inc(inline_sends);
	msg->state = RIO_MSG_IDLE;
	conn->base.config.events->sent(conn->base.config.owner, msg, 0);
}

static void rio_tcp_add_data(struct rio_tcp_conn *conn, struct rio_tcp_region *region)
{
	struct rio_frame_info f = {
		.type = RIO_FRAME_DATA,
		.payload_len = region->msg->payload.len,
		.ends = region->addr,
	};

	list_del_init(&region->node);
	rio_tcp_add_frame(conn, &f, NULL);
	rio_tcp_add_payload(&conn->out, region);
}

static void rio_tcp_add_credit(struct rio_tcp_conn *conn)
{
	struct rio_frame_info f;

	if (!rio_tcp_credit_is_due(conn))
		return;
	rio_keepalive_frame(&conn->base.keepalive, &f);
	rio_tcp_add_frame(conn, &f, NULL);
}

/* Fill the empty buffer. Return: whether frames that could go are left. */
static bool rio_tcp_gather(struct rio_tcp_conn *conn)
{
	/* With room for the alignment, a CREDIT and a DATA. */
	const u32 limit = RIO_TCP_BUFFER_SIZE - RIO_FRAME_MAX - 4 * sizeof(struct rio_frame);
	struct rio_tcp_out *out = &conn->out;
	struct rio_tcp_region *pulled;
	struct rio_msg *msg;
	bool more = false;

	out->len = 0;
	out->sent = 0;
	rio_conn_lock(&conn->base);
	if (conn->base.failed)
		goto unlock;
	if (conn->base.keepalive.ping_due)
		rio_tcp_add_credit(conn);
	while (!out->region && out->len <= limit && (msg = rio_tcp_next_msg(conn)))
		rio_tcp_add_msg(conn, msg);
	if (!out->region) {
		rio_tcp_add_credit(conn);
		pulled = list_first_entry_or_null(&conn->regions.pulled, typeof(*pulled), node);
		if (pulled)
			rio_tcp_add_data(conn, pulled);
	}
	rio_tcp_note_waits(conn);
	more = rio_tcp_has_frames(conn);
	out->scheduled = more;
unlock:
	rio_conn_unlock(&conn->base);
	return more;
}

/* Return: 1 once the socket has all that was gathered, 0 if it is full, or an error. */
static int rio_tcp_flush(struct rio_tcp_conn *conn)
{
	struct rio_tcp_out *out = &conn->out;
	int ret;

	while (out->sent < out->len) {
		ret = rio_socket_write(&conn->socket, out->buf + out->sent, out->len - out->sent,
				       out->region);
		if (ret <= 0)
			return ret;
		out->sent += ret;
	}
	while (out->region && iov_iter_count(&out->payload)) {
		ret = rio_socket_send(&conn->socket, &out->payload, false);
		if (ret <= 0)
			return ret;
		iov_iter_advance(&out->payload, ret);
	}
	/* Only the work item looks at this state. */
	if (out->region)
		out->region->state = RIO_ADVERT_HELD;
	out->region = NULL;
	return 1;
}

/* Take a turn at sending. Return: 1 if another is wanted at once, 0 if not, or an error. */
int rio_tcp_send(struct rio_tcp_conn *conn)
{
	int ret = rio_tcp_flush(conn);
	u32 bytes = 0;
	bool more = true;

	while (ret > 0 && more && bytes < RIO_TCP_TURN_BYTES) {
		more = rio_tcp_gather(conn);
		bytes += conn->out.len + iov_iter_count(&conn->out.payload);
		ret = rio_tcp_flush(conn);
	}
	if (!ret)
		timer_reduce(&conn->timer, jiffies + RIO_SOCKET_RETRY);
	return ret > 0 ? more : ret;
}

/* After the regions: report all that is still queued. */
void rio_tcp_send_fenced(struct rio_tcp_conn *conn)
{
	struct rio_msg *msg;

	while ((msg = list_first_entry_or_null(&conn->out.control, struct rio_msg, node) ?:
		      list_first_entry_or_null(&conn->out.ordinary, struct rio_msg, node))) {
		rio_msg_withdraw(msg);
		conn->base.config.events->sent(conn->base.config.owner, msg, -ECONNRESET);
	}
}
