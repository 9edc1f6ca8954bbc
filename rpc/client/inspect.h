/* SPDX-License-Identifier: GPL-2.0 */
/* Looking at every session and call in the module, for administration. */
#ifndef _RIO_INSPECT_H
#define _RIO_INSPECT_H

#include <rio/client.h>

/**
 * struct rio_rpc_call_info - a snapshot of a call, or of the slot that it left
 * @xid: 0 while it has no slot
 * @service: what was called
 * @version: of the service
 * @procedure: within that version
 * @age_ms: since submission
 * @payload_len: bytes to send
 * @reply_max: room for the reply
 * @abandoned: the caller has given up
 * @awaits: a constant string, such as "a reply" or "a credit"
 */
struct rio_rpc_call_info {
	u64 xid;
	u32 service;
	u16 version;
	u16 procedure;
	u32 age_ms;
	u32 payload_len;
	u32 reply_max;
	bool abandoned;
	const char *awaits;
};

/**
 * struct rio_stall_log - the last long wait that a lane has logged
 * @call: what it was about
 * @logged: when, in jiffies
 */
struct rio_stall_log {
	struct rio_rpc_call_info call;
	unsigned long logged;
};

void rio_lane_log_stall(struct rio_rpc_lane *lane);

/* Return: the session with the lowest id not below @id, referenced, or NULL. */
struct rio_rpc_session *rio_rpc_session_find_from(u64 id);
/* Return: how many calls there are. The first @max go to @calls. */
unsigned int rio_rpc_session_calls(struct rio_rpc_session *session,
				   struct rio_rpc_call_info *calls, unsigned int max);

#endif /* _RIO_INSPECT_H */
