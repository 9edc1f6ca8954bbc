// SPDX-License-Identifier: GPL-2.0
/*
 * Messages that are not calls: those of the handshake, CANCEL, FORGET and GOODBYE.
 *
 * A lane sends one at a time, so however many calls are cancelled they fit the
 * transport's reserve. The slot table keeps a bit for each CANCEL and FORGET that
 * is due, and each message takes as many of them as it can.
 */
#include "control.h"

static void rio_control_queue_next(struct rio_control *control, struct rio_conn *conn)
{
	if (!control->next.iov_len || control->msg.state != RIO_MSG_IDLE)
		return;
	control->msg = (struct rio_msg) { .header[0] = control->next, .control = true };
	control->next.iov_len = 0;
	/* Queueing fails only for a message with a payload or an offer. */
	rio_conn_queue(conn, &control->msg);
}

/*
 * Send @header in the place of a control message that is still queued, or after
 * one that the transport holds. @header must not change until it is reported.
 */
void rio_control_send(struct rio_control *control, struct rio_conn *conn, const void *header,
		      size_t len)
{
	rio_msg_withdraw(&control->msg);
	control->next = (struct kvec) { (void *)header, len };
	rio_control_queue_next(control, conn);
}

/* The transport has reported the message. With an @error, the connection is closing. */
void rio_control_reported(struct rio_control *control, struct rio_conn *conn, int error)
{
	if (error)
		control->next.iov_len = 0;
	rio_control_queue_next(control, conn);
}

/* Return: how many xids were sent. */
static unsigned int rio_control_send_list(struct rio_control *control, struct rio_conn *conn,
					  struct rio_slot_table *table, u8 type)
{
	union rio_rpc_header *header = &control->list;
	unsigned int count = rio_slots_take_due(table, type, header->xids);

	if (!count)
		return 0;
	header->list = (struct rio_rpc_list) { .type = type, .count = cpu_to_le16(count) };
	rio_control_send(control, conn, header, rio_rpc_control_len(&header->list));
	return count;
}

/* Send a CANCEL or a FORGET if one is due and the last message has been reported. */
void rio_control_refill(struct rio_control *control, struct rio_conn *conn,
			struct rio_slot_table *table)
{
	unsigned int cancels;

	if (control->msg.state != RIO_MSG_IDLE)
		return;
	cancels = rio_control_send_list(control, conn, table, RIO_RPC_CANCEL);
	if (cancels)
		rio_stat_add(cancels, cancels);
	else
		rio_control_send_list(control, conn, table, RIO_RPC_FORGET);
}

/* A GOODBYE replaces every CANCEL and FORGET that has not gone yet. */
void rio_control_goodbye(struct rio_control *control, struct rio_conn *conn)
{
	static const struct rio_rpc_notice goodbye = { .type = RIO_RPC_GOODBYE };

	rio_control_send(control, conn, &goodbye, sizeof(goodbye));
}
