/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of /dev/rio share. */
#ifndef _RIO_DEV_PRIVATE_H
#define _RIO_DEV_PRIVATE_H

#include <linux/completion.h>
#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/xarray.h>
#include <rio/client.h>
#include <rio/dev.h>

#include "rpc/sized.h"

/**
 * struct rio_file - one open of /dev/rio. It outlives its sessions and calls.
 * @ref: held until the final close, and by each call that has yet to settle
 * @sessions: by handle; each entry holds a reference
 * @buffers: likewise
 * @next_session: where the search for a handle starts; under the xarray's lock
 * @next_buffer: likewise
 * @wait: pollers and reapers
 * @lock: guards all that follows. Completions take it in softirq context.
 * @nr_sessions: open or opening
 * @nr_buffers: registered
 * @depth: the limit on @unreaped
 * @unreaped: asynchronous calls whose last event has not been reaped
 * @blocking: blocking calls whose result or settled event has not been collected
 * @running: calls of both kinds that the RPC layer owns
 * @owner: counts the RIO_DEV_DISOWN ioctls
 * @drained: at the final close, completed when @running is 0
 * @closed: nobody will reap another event
 * @ready: calls that have an event to be reaped, oldest first
 * @changed: sessions that have an event to be reaped
 * @calls: by cookie: running calls, and blocking ones until collected
 */
struct rio_file {
	struct kref ref;
	struct xarray sessions;
	struct xarray buffers;
	u32 next_session;
	u32 next_buffer;
	wait_queue_head_t wait;

	spinlock_t lock;	/* see above */
	u32 nr_sessions;
	u32 nr_buffers;
	u32 depth;
	u32 unreaped;
	u32 blocking;
	u32 running;
	u32 owner;
	struct completion *drained;
	bool closed;
	struct list_head ready;
	struct list_head changed;
	DECLARE_HASHTABLE(calls, 8);
};

/**
 * struct rio_file_session - a descriptor's hold on a session
 * @ref: held by the handle, by each call and by each ioctl that uses it
 * @file: the descriptor
 * @rpc: referenced until @ref is gone
 * @watcher: keeps @state, @error and @epoch up to date
 * @decided: the first attempt to connect has succeeded, or failed for good
 * @handle: its index in the file's sessions
 * @visible: between open and close. The file's lock guards this and what follows.
 * @state: as last announced
 * @error: likewise
 * @epoch: likewise
 * @changed: in the file's list while an event waits
 * @calls: running calls that a close has yet to cancel
 */
struct rio_file_session {
	struct kref ref;
	struct rio_file *file;
	struct rio_rpc_session *rpc;
	struct rio_rpc_watcher watcher;
	struct completion decided;
	u32 handle;

	bool visible;
	enum rio_rpc_session_state state;
	int error;
	u64 epoch;
	struct list_head changed;
	struct list_head calls;
};

/* Pinned pages, charged to @mm, which is referenced while there are any. */
struct rio_pins {
	struct page **pages;
	unsigned int nr;
	bool writable;
	struct mm_struct *mm;
};

/**
 * struct rio_file_memory - what backs a payload or a reply. Its call owns it.
 * @copy: a small range's stand-in, or
 * @pins: pages pinned for this call, or
 * @buffer: a registered buffer, referenced
 * @vec: allocated, in the last two cases
 * @copy_vec: describes @copy
 * @user: where @copy came from, or goes to
 */
struct rio_file_memory {
	void *copy;
	struct rio_pins pins;
	struct rio_file_buffer *buffer;
	struct bio_vec *vec;
	struct bio_vec copy_vec;
	void __user *user;
};

/**
 * struct rio_file_call - a program's call
 * @rpc: the call itself
 * @ref: one for whoever collects the result, and one for each thread that is
 *	submitting or cancelling it. The last is dropped in process context.
 * @session: referenced until @ref is gone
 * @file: referenced from submission until @holds is gone; NULL without
 *	RIO_CALL_REPORT_SETTLED
 * @holds: with @file, one for @ref and one for the RPC layer until the call settles
 * @handle: the session's
 * @cookie: the program's name for it
 * @user_results: where the results go
 * @payload: backs @rpc.payload
 * @reply: backs @rpc.reply
 * @finished: wakes a blocking call's thread
 * @blocking: its own thread collects its result
 * @done: it has completed. The file's lock guards this and what follows.
 * @settled: only its settled event is left, and the ready list owns it
 * @parked: a signal took its thread away
 * @owner: the file's, at submission
 * @hash: in the file's calls
 * @node: in the session's calls, and then in the file's ready list
 * @data: the arguments, then room for the results
 */
struct rio_file_call {
	struct rio_rpc_call rpc;
	struct kref ref;
	struct rio_file_session *session;
	struct rio_file *file;
	refcount_t holds;
	u32 handle;
	u64 cookie;
	void __user *user_results;
	struct rio_file_memory payload;
	struct rio_file_memory reply;
	struct completion finished;
	bool blocking;

	bool done;
	bool settled;
	bool parked;
	u32 owner;
	struct hlist_node hash;
	struct list_head node;
	u8 data[];
};

static inline void rio_file_free(struct kref *ref)
{
	kfree(container_of(ref, struct rio_file, ref));
}

static inline void rio_file_put(struct rio_file *file)
{
	kref_put(&file->ref, rio_file_free);
}

/* Counts one more of something, in one of @file's counters, if @limit allows. */
static inline bool rio_file_charge(struct rio_file *file, u32 *count, u32 limit)
{
	bool room;

	spin_lock_bh(&file->lock);
	room = *count < limit;
	if (room)
		++*count;
	spin_unlock_bh(&file->lock);
	return room;
}

static inline void rio_file_uncharge(struct rio_file *file, u32 *count)
{
	spin_lock_bh(&file->lock);
	--*count;
	spin_unlock_bh(&file->lock);
}

/* Whether a settled event follows the result of this completed call. */
static inline bool rio_file_call_owes_event(const struct rio_file_call *call)
{
	return call->file && !call->settled && call->rpc.outcome == RIO_RPC_MAY_HAVE_RUN;
}

/* session.c */
struct rio_file_session *rio_file_session_get(struct rio_file *file, u64 handle);
void rio_file_session_put(struct rio_file_session *session);
int rio_file_session_open(struct rio_file *file, struct rio_dev_open __user *uarg);
int rio_file_session_close(struct rio_file *file, u64 handle);
int rio_file_session_abort(struct rio_file *file, u64 handle);
int rio_file_session_query(struct rio_file *file, struct rio_session_info __user *uarg);
int rio_file_session_away(struct rio_file *file, struct rio_dev_away __user *uarg);

/* memory.c */
int rio_file_memory_get(struct rio_file *file, struct rio_file_memory *memory,
			const struct rio_dev_range *range, bool vector, bool writable,
			struct rio_buf *buf);
void rio_file_memory_put(struct rio_file_memory *memory);
int rio_file_buffer_register(struct rio_file *file, struct rio_dev_register __user *uarg);
int rio_file_buffer_unregister(struct rio_file *file, u64 handle);

/* call.c */
struct rio_file_call *rio_file_call_start(struct rio_file *file,
					  const struct rio_dev_request *request, bool blocking);
void rio_file_call_collect(struct rio_file_call *call, struct rio_dev_event *event);
void rio_file_call_put(struct rio_file_call *call);
int rio_file_call_cancel(struct rio_file *file, u64 cookie);
void rio_file_call_cancel_all(struct rio_file_session *session);
void rio_file_call_drain(struct rio_file *file);
void rio_file_make_room(struct rio_file *file, const struct rio_file_call *call);

/* blocking.c */
int rio_file_call_blocking(struct rio_file *file, struct rio_dev_call __user *uarg);
int rio_file_call_blocking_sized(struct rio_file *file, struct rio_dev_sized_call __user *uarg);
void rio_file_disown(struct rio_file *file);

/* enter.c */
__poll_t rio_file_readiness(struct rio_file *file);
int rio_file_enter(struct rio_file *file, struct rio_dev_enter __user *uarg, bool may_wait);

/* admin.c */
int rio_admin_describe(struct rio_rpc_session *rpc, struct rio_session_info *to);
int rio_admin_counters(struct rio_dev_list __user *uarg);
int rio_admin_next(struct rio_session_info __user *uarg);
int rio_admin_calls(struct rio_dev_list __user *uarg);
int rio_admin_abort(u64 id);

/* daemon.c */
int rio_daemon_groups(struct rio_dev_groups __user *uarg);
int rio_daemon_lease(struct rio_dev_lease __user *uarg);

#endif /* _RIO_DEV_PRIVATE_H */
