// SPDX-License-Identifier: GPL-2.0
/*
 * Messages that are not calls. A lane has one at a time, so however many calls
 * are cancelled they fit the transport's reserve: what waits is a bit for each
 * slot, and the next message takes as many as it can.
 */
#include "session.h"

/* Queue @header in the place of any control message that is still waiting. */
void rio_control_send(struct rio_rpc_lane *lane, void *header, size_t len)
{
	rio_msg_withdraw(&lane->control);
	lane->control.header[0] = (struct kvec) { header, len };
	/* Only a message with a region can be refused. */
	rio_conn_queue(lane->conn, &lane->control);
}

/* Move the first slots of @bitmap into a message. Return: how many. */
static unsigned int rio_control_list(struct rio_rpc_lane *lane, u8 type, unsigned long *bitmap)
{
	union rio_rpc_header *header = &lane->control_header;
	unsigned int index, count = 0;

	for_each_set_bit(index, bitmap, lane->nr_slots) {
		__clear_bit(index, bitmap);
		header->xids[count++] = cpu_to_le64(lane->slots[index].xid);
		if (count == RIO_RPC_XIDS_MAX)
			break;
	}
	if (!count)
		return 0;
	header->list = (struct rio_rpc_list) { .type = type, .count = cpu_to_le16(count) };
	rio_control_send(lane, header, rio_rpc_control_len(&header->list));
	return count;
}

void rio_control_refill(struct rio_rpc_lane *lane)
{
	unsigned int cancels;

	if ((lane->state != RIO_LANE_UP && lane->state != RIO_LANE_DRAINING) ||
	    lane->control.state != RIO_MSG_IDLE || !rio_conn_is_open(lane->conn))
		return;
	cancels = rio_control_list(lane, RIO_RPC_CANCEL, lane->cancels);
	if (cancels)
		rio_stat_add(cancels, cancels);
	else
		rio_control_list(lane, RIO_RPC_FORGET, lane->forgets);
}

/* This stands for every CANCEL and FORGET that has not gone yet. */
void rio_control_goodbye(struct rio_rpc_lane *lane)
{
	struct rio_rpc_notice *notice = &lane->control_header.notice;

	*notice = (struct rio_rpc_notice) { .type = RIO_RPC_GOODBYE };
	rio_control_send(lane, notice, sizeof(*notice));
}
