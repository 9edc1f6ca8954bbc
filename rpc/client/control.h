/* SPDX-License-Identifier: GPL-2.0 */
/* A lane's messages that are not calls. */
#ifndef _RIO_RPC_CLIENT_CONTROL_H
#define _RIO_RPC_CLIENT_CONTROL_H

#include "slot.h"

/**
 * struct rio_control - the one control message of a lane. Starts out zeroed.
 * @msg: the message
 * @next: the header to send when the transport gives @msg back, or empty
 * @list: the header of a CANCEL or a FORGET; written only while @msg is idle
 */
struct rio_control {
	struct rio_msg msg;
	struct kvec next;
	union rio_rpc_header list;
};

void rio_control_send(struct rio_control *control, struct rio_conn *conn, const void *header,
		      size_t len);
void rio_control_reported(struct rio_control *control, struct rio_conn *conn, int error);
void rio_control_refill(struct rio_control *control, struct rio_conn *conn,
			struct rio_slot_table *table);
void rio_control_goodbye(struct rio_control *control, struct rio_conn *conn);

#endif /* _RIO_RPC_CLIENT_CONTROL_H */
