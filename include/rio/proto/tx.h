/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The life of a tx, which is one posted SEND and its buffer.
 *
 * A tx that advertises a payload waits for its own send completion and for the
 * peer's READ_ACK, and they come in either order: an adapter may delay its
 * acknowledgment until long after the peer has read the payload and replied.
 * So the ack alone reports the message sent, and only both release the tx.
 *
 * A message whose payload was copied into the tx is reported when it is posted.
 */
#ifndef _RIO_PROTO_TX_H
#define _RIO_PROTO_TX_H

#include <rio/proto/base.h>

enum rio_tx_state {
	RIO_TX_FREE,
	RIO_TX_WAIT_BOTH,
	RIO_TX_WAIT_ACK,
	RIO_TX_WAIT_COMPLETION,
	RIO_TX_NR_STATES
};

enum rio_tx_event {
	RIO_TX_POST_INLINE,
	RIO_TX_POST_ADVERT,
	RIO_TX_COMPLETION,
	RIO_TX_ACK,
	RIO_TX_DRAINED,
	RIO_TX_NR_EVENTS
};

/*
 * What the caller does, in this order. An event with no action cannot happen
 * in that state: the peer's fault for an ack, and a bug otherwise.
 */
#define RIO_TX_DO_VALID		0x01
#define RIO_TX_DO_REPORT_SENT	0x02	/* with the ack's status; drop the message */
#define RIO_TX_DO_REPORT_FAILED	0x04
#define RIO_TX_DO_RELEASE	0x08

struct rio_tx_step {
	__u8 next;		/* enum rio_tx_state */
	__u8 actions;
};

static inline struct rio_tx_step rio_tx_step(enum rio_tx_state state, enum rio_tx_event event)
{
#define TO(next, actions) { RIO_TX_##next, RIO_TX_DO_VALID | (actions) }
	static const struct rio_tx_step table[RIO_TX_NR_STATES][RIO_TX_NR_EVENTS] = {
		[RIO_TX_FREE] = {
			[RIO_TX_POST_INLINE] = TO(WAIT_COMPLETION, RIO_TX_DO_REPORT_SENT),
			[RIO_TX_POST_ADVERT] = TO(WAIT_BOTH, 0),
		},
		[RIO_TX_WAIT_BOTH] = {
			[RIO_TX_COMPLETION] = TO(WAIT_ACK, 0),
			[RIO_TX_ACK] = TO(WAIT_COMPLETION, RIO_TX_DO_REPORT_SENT),
			[RIO_TX_DRAINED] = TO(FREE, RIO_TX_DO_REPORT_FAILED | RIO_TX_DO_RELEASE),
		},
		[RIO_TX_WAIT_ACK] = {
			[RIO_TX_ACK] = TO(FREE, RIO_TX_DO_REPORT_SENT | RIO_TX_DO_RELEASE),
			[RIO_TX_DRAINED] = TO(FREE, RIO_TX_DO_REPORT_FAILED | RIO_TX_DO_RELEASE),
		},
		[RIO_TX_WAIT_COMPLETION] = {
			[RIO_TX_COMPLETION] = TO(FREE, RIO_TX_DO_RELEASE),
			[RIO_TX_DRAINED] = TO(FREE, RIO_TX_DO_RELEASE),
		},
	};
#undef TO

	return table[state][event];
}

#endif /* _RIO_PROTO_TX_H */
