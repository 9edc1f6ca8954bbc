// SPDX-License-Identifier: GPL-2.0
/*
 * Shares of the session's slots, so that calls which hang leave room for others.
 *
 * A file's reads may have a quarter of the slots, and so may its changes. The
 * changes of all files may have three eighths, since a frozen file system hangs
 * them all, and the reads a half. A large call counts twice, which bounds the
 * regions and the server's memory that such calls hold.
 *
 * A request that is past a share waits here, and files take turns. To its owner that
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

static int rio_share_dir(const struct rio_ioreq *req)
{
	return req->call.procedure == RIO_FS_READ ? READ : WRITE;
}

static struct rio_share *rio_share_of(const struct rio_ioreq *req)
{
	return &req->ri->shares[rio_share_dir(req)];
}

static u32 rio_share_len(const struct rio_ioreq *req)
{
	return max(req->call.payload.len, req->call.reply.len);
}

/* A file waits for a turn while it has requests that only the mount's share holds back. */
static void rio_share_requeue(struct rio_shares *shares, struct rio_share *share, int dir)
{
	if (list_empty(&share->waiting) || (share->used >= shares->file_max && !shares->lifted))
		list_del_init(&share->turn);
	else if (list_empty(&share->turn))
		list_add_tail(&share->turn, &shares->turns[dir]);
}

static void rio_share_charge(struct rio_shares *shares, struct rio_ioreq *req)
{
	req->cost = 1 + (rio_share_len(req) > RIO_SHARE_LARGE);
	rio_share_of(req)->used += req->cost;
	shares->used[rio_share_dir(req)] += req->cost;
}

static void rio_share_refund(struct rio_shares *shares, struct rio_ioreq *req)
{
	rio_share_of(req)->used -= req->cost;
	shares->used[rio_share_dir(req)] -= req->cost;
	req->cost = 0;
}

/* Ends a call that the RPC layer does not have, as that would. */
static void rio_share_end_unsent(struct rio_ioreq *req)
{
	struct rio_rpc_call *call = &req->call;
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
	rio_share_end_unsent(container_of(to_delayed_work(work), struct rio_ioreq, retry));
}

/* Under the lock, so that a cancel finds the request either waiting or submitted. */
static void rio_share_start(struct rio_shares *shares, struct rio_ioreq *req)
{
	int err;

	list_del(&req->share_node);
	req->waits = false;
	req->unsent = false;
	rio_share_charge(shares, req);
	err = rio_rpc_submit(req->ri->mount->session, &req->call, GFP_ATOMIC | __GFP_NOWARN);
	if (likely(!err))
		return;

	req->unsent = true;
	rio_share_refund(shares, req);
	req->call.error = err;
	INIT_DELAYED_WORK(&req->retry, rio_share_refused);
	queue_delayed_work(rio_fuse_wq, &req->retry, 0);
}

/* No request can end, nor its inode go, while we have the lock: rio_share_done() comes first. */
static void rio_shares_advance(struct rio_shares *shares, int dir)
{
	struct rio_share *share;
	struct rio_ioreq *req;

	while (!list_empty(&shares->turns[dir]) &&
	       (shares->used[dir] < shares->total_max[dir] || shares->lifted)) {
		share = list_first_entry(&shares->turns[dir], struct rio_share, turn);
		req = list_first_entry(&share->waiting, struct rio_ioreq, share_node);
		list_del_init(&share->turn);
		rio_share_start(shares, req);
		rio_share_requeue(shares, share, dir);
	}
}

/* The call of @req has ended, or was refused. Context: BH disabled. */
void rio_share_done(struct rio_ioreq *req)
{
	struct rio_shares *shares = &req->ri->mount->shares;
	int dir = rio_share_dir(req);

	spin_lock(&shares->lock);
	rio_share_refund(shares, req);
	/* A soft mount's time is up, and those who wait need not learn it a share at a time. */
	shares->lifted = req->call.error == -ETIMEDOUT;
	rio_share_requeue(shares, rio_share_of(req), dir);
	rio_shares_advance(shares, dir);
	shares->lifted = false;
	spin_unlock(&shares->lock);
}

/* As rio_rpc_submit(), for the call of an admitted request. */
int rio_share_submit(struct rio_ioreq *req, gfp_t gfp)
{
	struct rio_mount *mount = req->ri->mount;
	struct rio_shares *shares = &mount->shares;
	struct rio_share *share = rio_share_of(req);
	int dir = rio_share_dir(req), err;
	bool waits;

	if (rio_share_len(req) > rio_rpc_max_payload(mount->session))
		return -EMSGSIZE;

	spin_lock_bh(&shares->lock);
	waits = share->used >= shares->file_max || shares->used[dir] >= shares->total_max[dir];
	req->waits = waits;
	req->unsent = waits;
	if (waits) {
		list_add_tail(&req->share_node, &share->waiting);
		rio_share_requeue(shares, share, dir);
	} else {
		rio_share_charge(shares, req);
	}
	spin_unlock_bh(&shares->lock);
	if (waits)
		return 0;

	err = rio_rpc_submit(mount->session, &req->call, gfp);
	if (unlikely(err)) {
		req->call.error = err;
		local_bh_disable();
		spin_lock(&shares->lock);
		req->unsent = true;
		spin_unlock(&shares->lock);
		rio_share_done(req);
		local_bh_enable();
	}
	return err;
}

/* As rio_rpc_cancel(). The caller keeps the request and its inode. */
void rio_share_cancel(struct rio_ioreq *req)
{
	struct rio_shares *shares = &req->ri->mount->shares;
	bool waits, unsent;

	spin_lock_bh(&shares->lock);
	waits = req->waits;
	unsent = req->unsent;
	if (waits) {
		list_del(&req->share_node);
		req->waits = false;
		rio_share_requeue(shares, rio_share_of(req), rio_share_dir(req));
	}
	spin_unlock_bh(&shares->lock);

	if (waits) {
		req->call.error = -ECANCELED;
		rio_share_end_unsent(req);
	} else if (!unsent) {
		rio_rpc_cancel(&req->call);
	}
}
