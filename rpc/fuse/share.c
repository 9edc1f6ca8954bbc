// SPDX-License-Identifier: GPL-2.0
/*
 * Shares of the session's slots, so that calls which hang leave room for
 * others.
 *
 * One file's reads may hold a quarter of the slots, and so may its changes. The
 * reads of all files may hold a half. Their changes may hold only three
 * eighths, since a frozen file system on the server hangs them all. A large
 * call counts twice, which bounds the regions and the server memory that such
 * calls hold.
 *
 * A call that is past a limit waits here, and files take turns. To its owner
 * that is no different from waiting for a slot: the same callbacks report its
 * end.
 */
#include "mount.h"
#include "wait.h"

/* The server rounds anything longer up to a full-size buffer. */
#define RIO_SHARE_LARGE		(RIO_IO_MAX / 2)

void rio_share_pool_init(struct rio_share_pool *pool, struct rio_rpc_session *session,
			 unsigned int slots, int dir)
{
	spin_lock_init(&pool->lock);
	pool->session = session;
	pool->file_max = max(slots / 4, 1U);
	pool->total_max = max(dir == READ ? slots / 2 : slots * 3 / 8, 1U);
	INIT_LIST_HEAD(&pool->turns);
}

void rio_share_init(struct rio_share *share, struct rio_share_pool *pool)
{
	share->pool = pool;
	INIT_LIST_HEAD(&share->waiting);
	INIT_LIST_HEAD(&share->turn);
}

static u32 rio_share_len(const struct rio_share_entry *entry)
{
	return max(entry->call->payload.len, entry->call->reply.len);
}

/* A file is queued for a turn while only the pool's total limit holds its calls back. */
static void rio_share_requeue(struct rio_share_pool *pool, struct rio_share *share)
{
	if (list_empty(&share->waiting) || (share->used >= pool->file_max && !pool->lifted))
		list_del_init(&share->turn);
	else if (list_empty(&share->turn))
		list_add_tail(&share->turn, &pool->turns);
}

static void rio_share_charge(struct rio_share_pool *pool, struct rio_share_entry *entry)
{
	entry->cost = 1 + (rio_share_len(entry) > RIO_SHARE_LARGE);
	entry->share->used += entry->cost;
	pool->used += entry->cost;
}

static void rio_share_refund(struct rio_share_pool *pool, struct rio_share_entry *entry)
{
	entry->share->used -= entry->cost;
	pool->used -= entry->cost;
	entry->cost = 0;
}

/* Runs the callbacks of a call that never reached the RPC layer, as that layer would. */
static void rio_share_end_unsent(struct rio_share_entry *entry)
{
	struct rio_rpc_call *call = entry->call;
	bool settles = call->settled;

	call->outcome = RIO_RPC_DID_NOT_RUN;
	local_bh_disable();
	call->done(call);
	if (settles)
		call->settled(call);
	local_bh_enable();
}

static void rio_share_refused(struct work_struct *work)
{
	rio_share_end_unsent(container_of(work, struct rio_share_entry, work));
}

/* Submits a waiting call. The lock is held, so a cancel finds it waiting or submitted. */
static void rio_share_start(struct rio_share_pool *pool, struct rio_share_entry *entry)
{
	int err;

	list_del(&entry->node);
	entry->waits = false;
	entry->unsent = false;
	rio_share_charge(pool, entry);
	err = rio_rpc_submit(pool->session, entry->call, GFP_ATOMIC | __GFP_NOWARN);
	if (likely(!err))
		return;

	entry->unsent = true;
	rio_share_refund(pool, entry);
	entry->call->error = err;
	INIT_WORK(&entry->work, rio_share_refused);
	queue_work(rio_fuse_wq, &entry->work);
}

/*
 * Starts waiting calls while there is room. Their shares cannot be freed
 * meanwhile, since a call that ends must first take our lock in
 * rio_share_done().
 */
static void rio_share_advance(struct rio_share_pool *pool)
{
	struct rio_share *share;
	struct rio_share_entry *entry;

	while (!list_empty(&pool->turns) && (pool->used < pool->total_max || pool->lifted)) {
		share = list_first_entry(&pool->turns, struct rio_share, turn);
		entry = list_first_entry(&share->waiting, struct rio_share_entry, node);
		list_del_init(&share->turn);
		rio_share_start(pool, entry);
		rio_share_requeue(pool, share);
	}
}

/* The call of @entry has ended, or was refused. Context: BH disabled. */
void rio_share_done(struct rio_share_entry *entry)
{
	struct rio_share_pool *pool = entry->share->pool;

	spin_lock(&pool->lock);
	rio_share_refund(pool, entry);
	/* When a soft mount times out, all waiting calls start, so that they fail together. */
	pool->lifted = entry->call->error == -ETIMEDOUT;
	rio_share_requeue(pool, entry->share);
	rio_share_advance(pool);
	pool->lifted = false;
	spin_unlock(&pool->lock);
}

/* As rio_rpc_submit(), for the call of an admitted request. */
int rio_share_submit(struct rio_share_entry *entry, gfp_t gfp)
{
	struct rio_share *share = entry->share;
	struct rio_share_pool *pool = share->pool;
	bool waits;
	int err;

	if (rio_share_len(entry) > rio_rpc_max_payload(pool->session))
		return -EMSGSIZE;

	spin_lock_bh(&pool->lock);
	waits = share->used >= pool->file_max || pool->used >= pool->total_max;
	entry->waits = waits;
	entry->unsent = waits;
	if (waits) {
		list_add_tail(&entry->node, &share->waiting);
		rio_share_requeue(pool, share);
	} else {
		rio_share_charge(pool, entry);
	}
	spin_unlock_bh(&pool->lock);
	if (waits)
		return 0;

	err = rio_rpc_submit(pool->session, entry->call, gfp);
	if (unlikely(err)) {
		entry->call->error = err;
		local_bh_disable();
		spin_lock(&pool->lock);
		entry->unsent = true;
		spin_unlock(&pool->lock);
		rio_share_done(entry);
		local_bh_enable();
	}
	return err;
}

/* As rio_rpc_cancel(). The caller keeps the request and its inode. */
void rio_share_cancel(struct rio_share_entry *entry)
{
	struct rio_share_pool *pool = entry->share->pool;
	bool waits, unsent;

	spin_lock_bh(&pool->lock);
	waits = entry->waits;
	unsent = entry->unsent;
	if (waits) {
		list_del(&entry->node);
		entry->waits = false;
		rio_share_requeue(pool, entry->share);
	}
	spin_unlock_bh(&pool->lock);

	if (waits) {
		entry->call->error = -ECANCELED;
		rio_share_end_unsent(entry);
	} else if (!unsent) {
		rio_rpc_cancel(entry->call);
	}
}
