// SPDX-License-Identifier: GPL-2.0
/*
 * Shares of the session's slots, so that calls which hang leave room for others.
 *
 * A file's reads may have a quarter of the slots, and so may its changes. The
 * changes of all files may have three eighths, since a frozen file system hangs
 * them all, and the reads a half. A large call counts twice, which bounds the
 * regions and the server's memory that such calls hold.
 *
 * An op that is past a share waits here, and files take turns. To its owner that
 * is no different from waiting for a slot: it hears of the end by the same
 * callbacks.
 */
#include "internal.h"

/* The server rounds anything longer up to a full-size buffer. */
#define RIO_SHARE_LARGE		(RIO_IO_MAX / 2)

void rio_shares_init(struct rio_shares *shares, unsigned int slots)
{
	unsigned int i;

	spin_lock_init(&shares->lock);
	shares->file_max = max(slots / 4, 1U);
	shares->total_max[READ] = max(slots / 2, 1U);
	shares->total_max[WRITE] = max(slots * 3 / 8, 1U);
	for (i = 0; i < ARRAY_SIZE(shares->turns); i++)
		INIT_LIST_HEAD(&shares->turns[i]);
}

void rio_share_init(struct rio_share *share)
{
	INIT_LIST_HEAD(&share->waiting);
	INIT_LIST_HEAD(&share->turn);
}

static int rio_share_dir(const struct rio_op *op)
{
	return op->call.procedure == RIO_FS_READ ? READ : WRITE;
}

static struct rio_share *rio_share_of(const struct rio_op *op)
{
	return &op->ri->shares[rio_share_dir(op)];
}

static u32 rio_share_len(const struct rio_op *op)
{
	return max(op->call.payload.len, op->call.reply.len);
}

/* A file waits for a turn while it has ops that only the mount's share holds back. */
static void rio_share_line_up(struct rio_shares *shares, struct rio_share *share, int dir)
{
	if (list_empty(&share->waiting) || (share->used >= shares->file_max && !shares->lifted))
		list_del_init(&share->turn);
	else if (list_empty(&share->turn))
		list_add_tail(&share->turn, &shares->turns[dir]);
}

static void rio_share_charge(struct rio_shares *shares, struct rio_op *op)
{
	op->cost = 1 + (rio_share_len(op) > RIO_SHARE_LARGE);
	rio_share_of(op)->used += op->cost;
	shares->used[rio_share_dir(op)] += op->cost;
}

static void rio_share_refund(struct rio_shares *shares, struct rio_op *op)
{
	rio_share_of(op)->used -= op->cost;
	shares->used[rio_share_dir(op)] -= op->cost;
	op->cost = 0;
}

/* Ends a call that the RPC layer does not have, as that would. */
static void rio_share_end_unsent(struct rio_op *op)
{
	struct rio_rpc_call *call = &op->call;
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
	rio_share_end_unsent(container_of(to_delayed_work(work), struct rio_op, retry));
}

/* Under the lock, so that a cancel finds the op either waiting or submitted. */
static void rio_share_start(struct rio_shares *shares, struct rio_op *op)
{
	int err;

	list_del(&op->share_node);
	op->waits = false;
	op->unsent = false;
	rio_share_charge(shares, op);
	err = rio_rpc_submit(op->ri->mount->session, &op->call, GFP_ATOMIC | __GFP_NOWARN);
	if (likely(!err))
		return;

	op->unsent = true;
	rio_share_refund(shares, op);
	op->call.error = err;
	INIT_DELAYED_WORK(&op->retry, rio_share_refused);
	queue_delayed_work(rio_fuse_wq, &op->retry, 0);
}

/* No op can end, nor its inode go, while we have the lock: rio_share_done() comes first. */
static void rio_shares_advance(struct rio_shares *shares, int dir)
{
	struct rio_share *share;
	struct rio_op *op;

	while (!list_empty(&shares->turns[dir]) &&
	       (shares->used[dir] < shares->total_max[dir] || shares->lifted)) {
		share = list_first_entry(&shares->turns[dir], struct rio_share, turn);
		op = list_first_entry(&share->waiting, struct rio_op, share_node);
		list_del_init(&share->turn);
		rio_share_start(shares, op);
		rio_share_line_up(shares, share, dir);
	}
}

/* The call of @op has ended, or was refused. Context: BH disabled. */
void rio_share_done(struct rio_op *op)
{
	struct rio_shares *shares = &op->ri->mount->shares;
	int dir = rio_share_dir(op);

	spin_lock(&shares->lock);
	rio_share_refund(shares, op);
	/* A soft mount's time is up, and those who wait need not learn it a share at a time. */
	shares->lifted = op->call.error == -ETIMEDOUT;
	rio_share_line_up(shares, rio_share_of(op), dir);
	rio_shares_advance(shares, dir);
	shares->lifted = false;
	spin_unlock(&shares->lock);
}

/* As rio_rpc_submit(), for the call of an admitted op. */
int rio_share_submit(struct rio_op *op, gfp_t gfp)
{
	struct rio_mount *mount = op->ri->mount;
	struct rio_shares *shares = &mount->shares;
	struct rio_share *share = rio_share_of(op);
	int dir = rio_share_dir(op), err;
	bool waits;

	if (rio_share_len(op) > rio_rpc_max_payload(mount->session))
		return -EMSGSIZE;

	spin_lock_bh(&shares->lock);
	waits = share->used >= shares->file_max || shares->used[dir] >= shares->total_max[dir];
	op->waits = waits;
	op->unsent = waits;
	if (waits) {
		list_add_tail(&op->share_node, &share->waiting);
		rio_share_line_up(shares, share, dir);
	} else {
		rio_share_charge(shares, op);
	}
	spin_unlock_bh(&shares->lock);
	if (waits)
		return 0;

	err = rio_rpc_submit(mount->session, &op->call, gfp);
	if (unlikely(err)) {
		op->call.error = err;
		local_bh_disable();
		spin_lock(&shares->lock);
		op->unsent = true;
		spin_unlock(&shares->lock);
		rio_share_done(op);
		local_bh_enable();
	}
	return err;
}

/* As rio_rpc_cancel(). The caller keeps the op and its inode. */
void rio_share_cancel(struct rio_op *op)
{
	struct rio_shares *shares = &op->ri->mount->shares;
	bool waits, unsent;

	spin_lock_bh(&shares->lock);
	waits = op->waits;
	unsent = op->unsent;
	if (waits) {
		list_del(&op->share_node);
		op->waits = false;
		rio_share_line_up(shares, rio_share_of(op), rio_share_dir(op));
	}
	spin_unlock_bh(&shares->lock);

	if (waits) {
		op->call.error = -ECANCELED;
		rio_share_end_unsent(op);
	} else if (!unsent) {
		rio_rpc_cancel(&op->call);
	}
}
