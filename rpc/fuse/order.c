// SPDX-License-Identifier: GPL-2.0
/*
 * The order among a file's requests.
 *
 * A request is on one of the inode's two lists from its admission until it
 * retires. The lists are in order of admission, so a drain waits for what came
 * before it and cannot be starved by what comes after.
 *
 * Changes must also pass a gate. It is shut while a truncate or the like runs,
 * and while the server may still run a change that its caller abandoned: old
 * data could otherwise overwrite new.
 */
#include <rio/trace_file.h>

#include "inode.h"

void rio_order_init(struct rio_order *order)
{
	INIT_LIST_HEAD(&order->reads);
	INIT_LIST_HEAD(&order->changes);
}

void rio_order_add(struct rio_inode *ri, struct rio_order_entry *entry, struct list_head *list)
{
	lockdep_assert_held(&ri->lock);
	entry->seq = ri->order.next_seq++;
	list_add_tail(&entry->node, list);
}

void rio_order_remove(struct rio_inode *ri, struct rio_order_entry *entry)
{
	lockdep_assert_held(&ri->lock);
	list_del(&entry->node);
	if (wq_has_sleeper(&ri->wait))
		wake_up_all(&ri->wait);
	if (!ri->users && list_empty(&ri->order.reads) && list_empty(&ri->order.changes))
		rio_inode_kick(ri);
}

static bool rio_drained(struct rio_inode *ri, struct list_head *list, u64 seq)
{
	struct rio_order_entry *oldest;
	bool drained;

	spin_lock_bh(&ri->lock);
	oldest = list_first_entry_or_null(list, struct rio_order_entry, node);
	drained = !oldest || oldest->seq >= seq;
	spin_unlock_bh(&ri->lock);
	return drained;
}

int rio_drain_before(struct rio_inode *ri, struct list_head *list, u64 seq,
		     const struct rio_wait *w)
{
	return rio_wait_event(w, &ri->wait, rio_drained(ri, list, seq));
}

/* Waits for what is now on @list, which is @ri->order.reads or @ri->order.changes. */
int rio_drain(struct rio_inode *ri, struct list_head *list, const struct rio_wait *w)
{
	bool empty;
	u64 seq;

	spin_lock_bh(&ri->lock);
	empty = list_empty(list);
	seq = ri->order.next_seq;
	spin_unlock_bh(&ri->lock);
	return empty ? 0 : rio_drain_before(ri, list, seq, w);
}

/*
 * Return: 0 if a change may start, -EAGAIN if it must wait, or -EIO if it would
 * have to wait for a server that has timed out.
 */
int rio_gate_state(struct rio_inode *ri)
{
	if (READ_ONCE(ri->order.unsettled))
		return READ_ONCE(ri->order.timed_out) ? -EIO : -EAGAIN;
	return READ_ONCE(ri->order.frozen) ? -EAGAIN : 0;
}

/* Shuts the gate until rio_gate_thaw(), for a change that needs the file to itself. */
void rio_gate_freeze(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	ri->order.frozen = true;
}

void rio_gate_thaw(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	ri->order.frozen = false;
	wake_up_all(&ri->wait);
}

/* Shuts the gate for a change that has failed here, but that the server may still run. */
void rio_gate_abandoned(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	ri->order.unsettled++;
	rio_inode_tick(ri);
}

/* The server can no longer run one of the abandoned changes. */
void rio_gate_settled(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	if (!--ri->order.unsettled)
		ri->order.timed_out = false;
	wake_up_all(&ri->wait);
	rio_inode_kick(ri);
}

/* A call on a soft mount has timed out, so those who wait for abandoned changes fail too. */
void rio_gate_timed_out(struct rio_inode *ri)
{
	lockdep_assert_held(&ri->lock);
	if (!ri->order.unsettled)
		return;
	ri->order.timed_out = true;
	wake_up_all(&ri->wait);
}

/* Waits until the server has answered for every change that was given up. */
int rio_wait_settled(struct rio_inode *ri, const struct rio_wait *w)
{
	if (likely(!READ_ONCE(ri->order.unsettled)))
		return 0;
	trace_rio_file_blocked(ri->vfs.i_ino, READ_ONCE(ri->order.unsettled));
	return rio_wait_event(w, &ri->wait,
			      !READ_ONCE(ri->order.unsettled) || READ_ONCE(ri->order.timed_out)) ?:
	       READ_ONCE(ri->order.timed_out) ? -EIO : 0;
}

int rio_wait_gate(struct rio_inode *ri, const struct rio_wait *w)
{
	rio_stat_inc(file_change_waits);
	trace_rio_file_blocked(ri->vfs.i_ino, READ_ONCE(ri->order.unsettled));
	return rio_wait_event(w, &ri->wait, rio_gate_state(ri) != -EAGAIN);
}
