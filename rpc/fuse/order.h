/* SPDX-License-Identifier: GPL-2.0 */
/* The order among a file's requests. */
#ifndef _RIO_FUSE_ORDER_H
#define _RIO_FUSE_ORDER_H

#include <linux/types.h>

struct rio_inode;
struct rio_wait;

/**
 * struct rio_order - a file's requests in flight; under the inode's lock
 * @next_seq: numbers the requests as they are admitted
 * @reads: the READ requests, oldest first
 * @changes: all other requests, oldest first
 * @unsettled: counts abandoned changes that the server may still run
 * @timed_out: a soft mount's time has run out, so nobody waits for those any more
 * @frozen: a truncate or the like has the file to itself
 */
struct rio_order {
	u64 next_seq;
	struct list_head reads;
	struct list_head changes;
	unsigned int unsettled;
	bool timed_out;
	bool frozen;
};

/**
 * struct rio_order_entry - one request's place
 * @node: in the reads or the changes
 * @seq: its number
 */
struct rio_order_entry {
	struct list_head node;
	u64 seq;
};

void rio_order_init(struct rio_order *order);
void rio_order_add(struct rio_inode *ri, struct rio_order_entry *entry, struct list_head *list);
void rio_order_remove(struct rio_inode *ri, struct rio_order_entry *entry);
int rio_drain_before(struct rio_inode *ri, struct list_head *list, u64 seq,
		     const struct rio_wait *w);
int rio_drain(struct rio_inode *ri, struct list_head *list, const struct rio_wait *w);
int rio_gate_state(struct rio_inode *ri);
void rio_gate_freeze(struct rio_inode *ri);
void rio_gate_thaw(struct rio_inode *ri);
void rio_gate_abandoned(struct rio_inode *ri);
void rio_gate_settled(struct rio_inode *ri);
void rio_gate_timed_out(struct rio_inode *ri);
int rio_wait_settled(struct rio_inode *ri, const struct rio_wait *w);
int rio_wait_gate(struct rio_inode *ri, const struct rio_wait *w);

#endif /* _RIO_FUSE_ORDER_H */
