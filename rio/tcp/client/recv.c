// SPDX-License-Identifier: GPL-2.0
/*
 * The receive path. A written payload is read straight into its offer, which stays exposed
 * meanwhile, and its frame is delivered afterwards. While any offer is exposed, nothing is read
 * ahead that could be a part of such a payload. Only TLS allocates.
 */
#include "private.h"

/* Return: NULL, or the rule that a frame about the advert of @region breaks. */
static const char *rio_tcp_check_advert(const struct rio_tcp_region *region,
					const struct rio_frame_info *f)
{
	if (region->state != RIO_ADVERT_HELD)
		return "a frame about an advert whose payload is on its way";
	if (f->type != RIO_FRAME_MESSAGE)
		return NULL;
	if (region->offer)
		return "a reply in place of a READ_ACK, with an offer outstanding";
	return f->flags & RIO_FRAME_F_WRITTEN ? "a payload written to an advert" : NULL;
}

static const char *rio_tcp_check_offer(const struct rio_tcp_region *region,
				       const struct rio_frame_info *f)
{
	if (f->type != RIO_FRAME_MESSAGE)
		return f->type == RIO_FRAME_PULL ? "a PULL of an offer" : "a READ_ACK for an offer";
	if (region->msg)
		return "a reply before its READ_ACK";
	return f->payload_len > region->offer->buf.len ? "a reply larger than its buffer" : NULL;
}

/* Check all that comes before a payload, and find the region that the frame is about, if any. */
static const char *rio_tcp_check(struct rio_tcp_conn *conn, const struct rio_frame_info *f,
				 struct rio_tcp_region **region)
{
	*region = NULL;
	if (f->type == RIO_FRAME_DATA || (f->follows && !(f->flags & RIO_FRAME_F_WRITTEN)))
		return "a payload that was not offered a buffer";
	if (f->type != RIO_FRAME_PULL && !(f->flags & RIO_FRAME_F_ENDS))
		return NULL;
	*region = rio_tcp_region_find(conn, f->ends);
	if (!*region)
		return f->type == RIO_FRAME_PULL ? "a PULL of a region that is not in use" :
						   "a frame ends a region that is not in use";
	return f->ends == (*region)->addr ? rio_tcp_check_advert(*region, f) :
					    rio_tcp_check_offer(*region, f);
}

static void rio_tcp_take_ack(struct rio_tcp_conn *conn, const struct rio_frame_info *f,
			     struct rio_tcp_region *region)
{
	bool refused = f->type == RIO_FRAME_READ_ACK && f->status != RIO_ACK_OK;

	rio_stat_inc(read_acks);
	if (f->type == RIO_FRAME_MESSAGE)
		rio_stat_inc(acks_by_reply);
	if (refused)
		rio_stat_inc(acks_refused);
	rio_tcp_end_advert(conn, region, refused ? -ENOBUFS : 0);
}

/* The frame has passed rio_tcp_check(), and its payload is in place. */
static const char *rio_tcp_deliver(struct rio_tcp_conn *conn, const struct rio_frame_info *f,
				   struct rio_tcp_region *region)
{
	u64 id = region ? region->id : 0;
	const char *cause;

	trace_rio_frame_recv(conn->base.info.id, id, f);
	rio_keepalive_heard(&conn->base.keepalive, f);
	if (f->type == RIO_FRAME_PULL) {
		rio_stat_inc(tcp_pulls);
		region->state = RIO_ADVERT_PULLED;
		list_add_tail(&region->node, &conn->regions.pulled);
		return NULL;
	}
	cause = rio_credits_receive(&conn->credits, f->credits);
	if (cause)
		return cause;
	rio_credits_posted(&conn->credits);
	/* Messages may go on waiting, for the socket. */
	if (rio_credits_may_send(&conn->credits, false))
		rio_keepalive_starved(&conn->base.keepalive, false);

	if (region && f->ends == region->addr)
		rio_tcp_take_ack(conn, f, region);
	else if (region)
		rio_tcp_end_offer(conn, region);
	if (f->type != RIO_FRAME_MESSAGE)
		return NULL;
	rio_stat_add(received_bytes, f->payload_len);
	return conn->base.config.events->received(conn->base.config.owner, f, id);
}

/* Act on the latest frame, or get ready for the payload that follows it. */
static const char *rio_tcp_take_frame(struct rio_tcp_conn *conn)
{
	struct rio_tcp_in *in = &conn->in;
	struct rio_tcp_region *region;
	const struct rio_buf *buf;
	const char *cause;

	cause = rio_tcp_check(conn, &in->frame, &region);
	if (cause || !in->frame.follows)
		return cause ?: rio_tcp_deliver(conn, &in->frame, region);
	/* What was read ahead was sent before any offer that is exposed now. */
	if (in->reader.start != in->reader.end)
		return "a payload that came before its offer";
	buf = &region->offer->buf;
	iov_iter_bvec(&in->payload, ITER_DEST, buf->vec, buf->nr, in->frame.follows);
	in->frame.follows = 0;
	return NULL;
}

/* Handle the whole frames in the buffer, after the one whose payload has @arrived. */
static void rio_tcp_take_frames(struct rio_tcp_conn *conn, bool arrived)
{
	struct rio_tcp_in *in = &conn->in;
	const char *cause = NULL;

	rio_conn_lock(&conn->base);
	/* A turn at sending follows. */
	conn->out.scheduled = true;
	/*
	 * Any bytes are a sign of life. Pings go on until a frame is whole, though, since the
	 * server hears nothing else meanwhile.
	 */
	conn->base.keepalive.pinged = 0;
	/* A grant may be waiting behind a payload. */
	if (conn->base.keepalive.starved && (arrived || iov_iter_count(&in->payload)))
		conn->base.keepalive.starved = rio_stamp();
	if (arrived)
		cause = rio_tcp_take_frame(conn);
	while (!cause && !conn->base.distrusted && !iov_iter_count(&in->payload)) {
		cause = rio_reader_next(&in->reader, conn->base.info.max_payload, &in->frame);
		if (cause || in->reader.missing)
			break;
		cause = rio_tcp_take_frame(conn);
	}
	if (unlikely(cause))
		rio_conn_fail(&conn->base, -EPROTO, "%s", cause);
	rio_conn_unlock(&conn->base);
}

static int rio_tcp_read_payload(struct rio_tcp_conn *conn)
{
	struct iov_iter *payload = &conn->in.payload;
	int ret = rio_socket_recv(&conn->socket, payload);

	if (ret > 0) {
		iov_iter_advance(payload, ret);
		rio_tcp_take_frames(conn, !iov_iter_count(payload));
	}
	return ret;
}

static int rio_tcp_read_frames(struct rio_tcp_conn *conn)
{
	struct rio_reader *reader = &conn->in.reader;
	u32 room = rio_reader_room(reader, conn->regions.nr_offers);
	int ret = rio_socket_read(&conn->socket, reader->buf + reader->end, room);

	if (ret > 0) {
		reader->end += ret;
		rio_tcp_take_frames(conn, false);
	}
	return ret;
}

/* Take a turn at receiving. Return: 1 if another is wanted at once, 0 if not, or an error. */
int rio_tcp_receive(struct rio_tcp_conn *conn)
{
	u32 bytes = 0;
	int ret;

	do {
		if (iov_iter_count(&conn->in.payload))
			ret = rio_tcp_read_payload(conn);
		else
			ret = rio_tcp_read_frames(conn);
		if (ret <= 0)
			return ret;
		/* A small read costs about as much as a page of a large one. */
		bytes += max(ret, RIO_INLINE_MAX);
	} while (bytes < RIO_TCP_TURN_BYTES && !READ_ONCE(conn->base.failed));
	return 1;
}
