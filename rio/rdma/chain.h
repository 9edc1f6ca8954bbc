/* SPDX-License-Identifier: GPL-2.0 */
/* Work requests on their way to one ib_post_send(), and so to one doorbell. */
#ifndef _RIO_CHAIN_H
#define _RIO_CHAIN_H

#include <rdma/ib_verbs.h>

/* Starts out with @tail pointing to @first. */
struct rio_chain {
	struct ib_send_wr *first;
	struct ib_send_wr **tail;
};

static inline void rio_chain_add(struct rio_chain *chain, struct ib_send_wr *wr)
{
	wr->next = NULL;
	*chain->tail = wr;
	chain->tail = &wr->next;
}

#endif /* _RIO_CHAIN_H */
