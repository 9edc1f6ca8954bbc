// SPDX-License-Identifier: GPL-2.0
/* The transport's frames. */
#include "target.h"

static void check_region(const struct rio_remote *region, bool named)
{
	if (!named) {
		promise(!region->len);
		return;
	}
	promise(region->len > RIO_INLINE_MAX && region->len <= AGREED_PAYLOAD);
	promise(region->addr + region->len > region->addr);
}

static void check_kind(const struct rio_frame_info *f)
{
	bool names = f->advert.len || f->offer.len;

	if (f->type == RIO_FRAME_MESSAGE) {
		promise(f->header_len && f->header_len <= RIO_HEADER_MAX);
		promise(f->flags < RIO_FRAME_F_PING);
		promise(!names || !(f->flags & RIO_FRAME_F_ENDS));
		promise(!(f->flags & RIO_FRAME_F_WRITTEN) || (f->flags & RIO_FRAME_F_ENDS));
		return;
	}
	promise(!names && !f->header_len && !f->payload_len);
	if (f->type == RIO_FRAME_READ_ACK)
		promise(f->flags == RIO_FRAME_F_ENDS);
	else
		promise(f->type == RIO_FRAME_CREDIT && (!f->flags || f->flags == RIO_FRAME_F_PING));
}

static void check_bounds(const struct rio_frame_info *f, const char *start, size_t len)
{
	const char *header = f->header, *payload = f->payload;

	promise(len <= RIO_FRAME_MAX);
	promise(header >= start + sizeof(struct rio_frame) && (header - start) % 8 == 0);
	promise(header + f->header_len <= start + len);
	promise(f->payload_len <= (payload ? RIO_INLINE_MAX : AGREED_PAYLOAD));
	promise(!payload == !!(f->flags & (RIO_FRAME_F_ADVERT | RIO_FRAME_F_WRITTEN)));
	if (payload)
		promise(payload >= header + f->header_len &&
			payload + f->payload_len == start + len);
	if (f->advert.len)
		promise(f->advert.len == f->payload_len);
}

/* Building gives the frame back, and leaves none of the buffer's old bytes in it. */
static void check_rebuild(const struct rio_frame_info *f, struct rio_frame *wire, size_t len)
{
	char *copy = exact_copy(NULL, 0, len);
	struct rio_frame_info again = *f;

	memset(copy, 0xa5, len);
	rio_frame_build(copy, &again);
	memcpy(again.header, f->header, f->header_len);
	if (f->payload)
		memcpy(again.payload, f->payload, f->payload_len);

	wire->reserved = 0;
	memset((char *)f->header + f->header_len, 0, -f->header_len & 7);
	promise(!memcmp(copy, wire, len));
	free(copy);
}

/* Frees @buf. */
static bool check_frame(void *buf, size_t len)
{
	struct rio_frame_info f;
	bool accepted = !rio_frame_parse(buf, len, AGREED_PAYLOAD, &f);

	if (accepted) {
		check_region(&f.advert, f.flags & RIO_FRAME_F_ADVERT);
		check_region(&f.offer, f.flags & RIO_FRAME_F_OFFER);
		check_kind(&f);
		check_bounds(&f, buf, len);
		check_rebuild(&f, buf, len);
	}
	free(buf);
	return accepted;
}

bool target_check(const uint8_t *data, size_t len)
{
	size_t claimed = len;
	void *fitted = frame_of_claimed_length(data, &claimed);

	check_frame(fitted, claimed);
	return check_frame(exact_copy(data, len, len), len);
}

static void pick_message(struct rio_frame_info *f)
{
	static const uint8_t flags[] = {
		0, RIO_FRAME_F_ADVERT, RIO_FRAME_F_OFFER, RIO_FRAME_F_ADVERT | RIO_FRAME_F_OFFER,
		RIO_FRAME_F_ENDS, RIO_FRAME_F_ENDS | RIO_FRAME_F_WRITTEN,
	};

	f->flags = flags[pick(0, sizeof(flags) - 1)];
	f->header_len = pick(1, RIO_HEADER_MAX);
	pick_region(&f->advert);
	pick_region(&f->offer);
	f->payload_len = rio_frame_is_inline(f) ? pick(0, RIO_INLINE_MAX) : f->advert.len;
}

size_t target_sample(uint8_t data[SAMPLE_MAX])
{
	_Alignas(8) static uint8_t buf[RIO_FRAME_MAX];
	struct rio_frame_info f = {};

	f.type = pick(0, 1) ? RIO_FRAME_MESSAGE : pick(RIO_FRAME_READ_ACK, RIO_FRAME_CREDIT);
	f.credits = pick(0, UINT16_MAX);
	f.ends = pick(0, UINT64_MAX);
	if (f.type == RIO_FRAME_MESSAGE)
		pick_message(&f);
	else if (f.type == RIO_FRAME_READ_ACK)
		f.flags = RIO_FRAME_F_ENDS;
	else
		f.flags = pick(0, 1) ? RIO_FRAME_F_PING : 0;
	rio_frame_build(buf, &f);
	memcpy(data, buf, rio_frame_len(&f));
	return rio_frame_len(&f);
}
