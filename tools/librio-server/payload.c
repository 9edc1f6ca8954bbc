// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Payloads, as far as they are alike in every transport. Their sizes are powers of two. */
#include "transport.h"

uint32_t rio_payload_size(uint32_t len)
{
	return len <= RS_PAYLOAD_MIN ? RS_PAYLOAD_MIN : 1U << (32 - __builtin_clz(len - 1));
}

void rio_payload_write(struct rio_payload *payload, const void *from, uint32_t len)
{
	memcpy(payload->data, from, len);
}

void *rio_payload_at(struct rio_payload *payload, uint32_t offset, uint32_t *len)
{
	(void)len;
	return (char *)payload->data + offset;
}

void rio_payload_get(struct rio_payload *payload)
{
	payload->refs++;
}

void rio_payload_put(struct rio_payload *payload)
{
	if (!payload || --payload->refs)
		return;
	if (payload->freed)
		payload->freed(payload->payer, payload->size);
	payload->freed = NULL;
	payload->release(payload);
}
