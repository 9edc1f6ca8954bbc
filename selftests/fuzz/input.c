// SPDX-License-Identifier: GPL-2.0
/* Making inputs, for all targets. */
#include <sys/param.h>

#include "target.h"

uint64_t pick(uint64_t low, uint64_t high)
{
	uint64_t bits = (uint64_t)lrand48() << 33 ^ (uint64_t)lrand48() << 16 ^ lrand48();

	switch (lrand48() % 8) {
	case 0:
		return low;
	case 1:
		return high;
	default:
		return high - low == UINT64_MAX ? bits : low + bits % (high - low + 1);
	}
}

void *exact_copy(const void *data, size_t len, size_t size)
{
	void *copy = calloc(1, size ?: 1);

	promise(copy);
	if (len)
		memcpy(copy, data, MIN(len, size));
	return copy;
}

void pick_region(struct rio_remote *region)
{
	region->len = pick(RIO_INLINE_MAX + 1, AGREED_PAYLOAD);
	region->addr = pick(0, UINT64_MAX - region->len);
	region->rkey = pick(0, UINT32_MAX);
}

/*
 * Few random frames are as long as they say. Return: a copy that is cut or padded
 * to that length, so that the checks behind the one of the length are reached.
 */
void *frame_of_claimed_length(const uint8_t *data, size_t *len)
{
	struct rio_frame *wire = exact_copy(data, *len, sizeof(*wire));
	struct rio_frame_info claim = {
		.flags = wire->flags,
		.header_len = __le16_to_cpu(wire->header_len),
		.payload_len = __le32_to_cpu(wire->payload_len),
	};
	size_t given = *len;

	free(wire);
	*len = MIN(rio_frame_len(&claim), 2 * RIO_FRAME_MAX);
	return exact_copy(data, given, *len);
}
