/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Building and validating the transport's frames. */
#ifndef _RIO_PROTO_FRAME_H
#define _RIO_PROTO_FRAME_H

#include <rio/proto/base.h>

/* A struct rio_region in host order. */
struct rio_remote {
	__u64 addr;
	__u32 rkey;
	__u32 len;
};

/* A frame in host order. @header and @payload point into the frame itself. */
struct rio_frame_info {
	__u8 type;
	__u8 flags;
	__u16 credits;
	__u16 header_len;
	__u16 status;
	__u32 payload_len;
	__u32 follows;		/* bytes of payload behind the frame, in a stream */
	__u64 ends;
	struct rio_remote advert;
	struct rio_remote offer;
	void *header;
	void *payload;		/* NULL if advertised or written */
};

static inline bool rio_frame_is_inline(const struct rio_frame_info *f)
{
	return !(f->flags & (RIO_FRAME_F_ADVERT | RIO_FRAME_F_WRITTEN));
}

static inline size_t rio_frame_header_offset(const struct rio_frame_info *f)
{
	return sizeof(struct rio_frame) +
	       (f->flags & RIO_FRAME_F_ADVERT ? sizeof(struct rio_region) : 0) +
	       (f->flags & RIO_FRAME_F_OFFER ? sizeof(struct rio_region) : 0);
}

static inline size_t rio_frame_payload_offset(const struct rio_frame_info *f)
{
	return rio_frame_header_offset(f) + ((f->header_len + 7U) & ~7U);
}

/* The length of the SEND. */
static inline size_t rio_frame_len(const struct rio_frame_info *f)
{
	return rio_frame_payload_offset(f) + (rio_frame_is_inline(f) ? f->payload_len : 0);
}

static inline void rio_frame_locate(struct rio_frame_info *f, void *buf)
{
	f->header = (char *)buf + rio_frame_header_offset(f);
	f->payload = rio_frame_is_inline(f) ? (char *)buf + rio_frame_payload_offset(f) : NULL;
}

static inline void rio_region_build(struct rio_region *wire, const struct rio_remote *r)
{
	wire->addr = __cpu_to_le64(r->addr);
	wire->rkey = __cpu_to_le32(r->rkey);
	wire->len = __cpu_to_le32(r->len);
}

/*
 * Write all of @f but its header and payload to @buf, which is aligned to 8
 * bytes, and set @f->header and @f->payload to where the caller puts those.
 */
static inline void rio_frame_build(void *buf, struct rio_frame_info *f)
{
	struct rio_frame *wire = buf;
	struct rio_region *region = (struct rio_region *)(wire + 1);

	wire->type = f->type;
	wire->flags = f->flags;
	wire->credits = __cpu_to_le16(f->credits);
	wire->header_len = __cpu_to_le16(f->header_len);
	wire->status = __cpu_to_le16(f->status);
	wire->payload_len = __cpu_to_le32(f->payload_len);
	wire->reserved = 0;
	wire->ends = __cpu_to_le64(f->ends);
	if (f->flags & RIO_FRAME_F_ADVERT)
		rio_region_build(region++, &f->advert);
	if (f->flags & RIO_FRAME_F_OFFER)
		rio_region_build(region, &f->offer);
	if (f->header_len)
		memset((char *)buf + rio_frame_payload_offset(f) - 8, 0, 8);
	rio_frame_locate(f, buf);
}

static inline bool rio_region_parse(const struct rio_region *wire, __u32 max_payload,
				    struct rio_remote *r)
{
	r->addr = __le64_to_cpu(wire->addr);
	r->rkey = __le32_to_cpu(wire->rkey);
	r->len = __le32_to_cpu(wire->len);
	return r->len > RIO_INLINE_MAX && r->len <= max_payload && r->addr <= ~0ULL - r->len;
}

static inline const char *rio_frame_check_message(const struct rio_frame_info *f,
						  __u32 max_payload, __u32 max_inline)
{
	const __u8 regions = RIO_FRAME_F_ADVERT | RIO_FRAME_F_OFFER;

	if (f->flags & ~(regions | RIO_FRAME_F_ENDS | RIO_FRAME_F_WRITTEN))
		return "unknown frame flags";
	if ((f->flags & regions) && (f->flags & ~regions))
		return "a frame both names and ends a region";
	if ((f->flags & RIO_FRAME_F_WRITTEN) && !(f->flags & RIO_FRAME_F_ENDS))
		return "a written payload without the end of an offer";
	if (!f->header_len || f->header_len > RIO_HEADER_MAX)
		return "header length out of range";
	if (f->payload_len > (rio_frame_is_inline(f) ? max_inline : max_payload))
		return "payload length over the limit";
	return NULL;
}

static inline const char *rio_frame_check_type(const struct rio_frame_info *f, __u32 max_payload,
					       __u32 max_inline)
{
	switch (f->type) {
	case RIO_FRAME_MESSAGE:
		return rio_frame_check_message(f, max_payload, max_inline);
	case RIO_FRAME_READ_ACK:
		if (f->flags != RIO_FRAME_F_ENDS)
			return "a READ_ACK with the wrong flags";
		break;
	case RIO_FRAME_CREDIT:
		if (f->flags & ~RIO_FRAME_F_PING)
			return "unknown frame flags";
		break;
	default:
		return "unknown frame type";
	}
	return f->header_len || f->payload_len ? "a control frame with a body" : NULL;
}

static inline void rio_frame_read_start(const struct rio_frame *wire, struct rio_frame_info *f)
{
	*f = (struct rio_frame_info) {
		.type = wire->type,
		.flags = wire->flags,
		.credits = __le16_to_cpu(wire->credits),
		.header_len = __le16_to_cpu(wire->header_len),
		.status = __le16_to_cpu(wire->status),
		.payload_len = __le32_to_cpu(wire->payload_len),
		.ends = __le64_to_cpu(wire->ends),
	};
}

/* The start of the frame has passed its checks, and all of it is at @buf. */
static inline const char *rio_frame_read_rest(void *buf, __u32 max_payload,
					      struct rio_frame_info *f)
{
	const struct rio_frame *wire = buf;
	const struct rio_region *region;

	region = (const struct rio_region *)(wire + 1);
	if ((f->flags & RIO_FRAME_F_ADVERT) &&
	    (!rio_region_parse(region++, max_payload, &f->advert) ||
	     f->advert.len != f->payload_len))
		return "advert length out of range";
	if ((f->flags & RIO_FRAME_F_OFFER) && !rio_region_parse(region, max_payload, &f->offer))
		return "offer length out of range";
	rio_frame_locate(f, buf);
	return NULL;
}

/*
 * Validate the @len bytes received at @buf, which is aligned to 8 bytes.
 * Return: NULL with @f filled in, or what is wrong with the frame.
 */
static inline const char *rio_frame_parse_up_to(void *buf, size_t len, __u32 max_payload,
						__u32 max_inline, struct rio_frame_info *f)
{
	const char *cause;

	if (len < sizeof(struct rio_frame))
		return "short frame";
	rio_frame_read_start(buf, f);
	cause = rio_frame_check_type(f, max_payload, max_inline);
	if (cause)
		return cause;
	if (len != rio_frame_len(f))
		return len < rio_frame_len(f) ? "short frame" : "oversized frame";
	return rio_frame_read_rest(buf, max_payload, f);
}

/* The same, for a frame that RIO_FEATURE_LARGE_INLINE does not cover. */
static inline const char *rio_frame_parse(void *buf, size_t len, __u32 max_payload,
					  struct rio_frame_info *f)
{
	return rio_frame_parse_up_to(buf, len, max_payload, RIO_INLINE_MAX, f);
}

#endif /* _RIO_PROTO_FRAME_H */
