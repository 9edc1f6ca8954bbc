// SPDX-License-Identifier: GPL-2.0
/*
 * The life of an I/O request.
 *
 * Its owner allocates and prepares it, has it admitted to the file's order, and
 * sends it. If the server or the RPC layer turns the call away for the time
 * being, it is sent again from here. Otherwise the reply is checked, and the
 * owner's @end callback gets a byte count or an errno. That callback either
 * sends the request again or retires it.
 */
#include <linux/slab.h>
#include <rio/trace_file.h>

#include "ioreq.h"

/* Errors from here up are the kernel's own, and must not come from a peer. */
#define RIO_ERRNO_LIMIT		ERESTARTSYS
#define RIO_RESERVE_POLL	(HZ / 100)
#define RIO_REFUSALS_MAX	60
#define RIO_GRACE_POLL		(HZ / 10)

static struct rio_ioreq *rio_ioreq_init(struct rio_ioreq *req, struct rio_inode *ri)
{
	memset(req, 0, sizeof(*req));
	req->ri = ri;
	refcount_set(&req->ref, 1);
	return req;
}

struct rio_ioreq *rio_ioreq_alloc(struct rio_inode *ri, unsigned int nr_vecs, gfp_t gfp)
{
	struct rio_ioreq *req = kmalloc(struct_size(req, vec, nr_vecs), gfp);

	return req ? rio_ioreq_init(req, ri) : NULL;
}

/*
 * Returns a full-size request without entering reclaim. The reserve refills as
 * the server answers. This polls for that, because a wait in mempool_alloc()
 * could not be interrupted.
 */
struct rio_ioreq *rio_ioreq_reserve(struct rio_inode *ri, const struct rio_wait *w)
{
	struct rio_ioreq *req;
	int err;

	while (!(req = mempool_alloc(&ri->mount->reserve, GFP_NOWAIT))) {
		set_current_state(w->state);
		err = rio_sleep(w, RIO_RESERVE_POLL);
		__set_current_state(TASK_RUNNING);
		if (err)
			return ERR_PTR(err);
	}
	rio_ioreq_init(req, ri);
	req->mount = ri->mount;
	req->reserved = true;
	rio_mount_busy(ri->mount);
	return req;
}

void rio_ioreq_put(struct rio_ioreq *req)
{
	struct rio_mount *mount = req->mount;

	if (!refcount_dec_and_test(&req->ref))
		return;
	if (req->reserved)
		mempool_free(req, &mount->reserve);
	else
		kfree(req);
	if (mount)
		rio_mount_unbusy(mount);
}

/* Drops a write, with its references to its folios. */
void rio_ioreq_put_write(struct rio_ioreq *req)
{
	unsigned int i;

	for (i = 0; i < req->nr; i++)
		folio_put(rio_ioreq_folio(req, i));
	rio_dirty_free(req->ranges);
	rio_ioreq_put(req);
}

/*
 * Moves an admitted request that is not sent yet out of the reserve, into
 * memory of just the right size. Return: the new request, or NULL if memory is
 * short.
 */
struct rio_ioreq *rio_ioreq_shrink(struct rio_ioreq *req)
{
	struct rio_ioreq *copy = kmemdup(req, struct_size(req, vec, req->nr), GFP_NOWAIT);

	if (!copy)
		return NULL;
	copy->share.call = &copy->call;
	copy->mount = NULL;
	copy->reserved = false;
	spin_lock_bh(&req->ri->lock);
	list_replace(&req->order.node, &copy->order.node);
	spin_unlock_bh(&req->ri->lock);
	rio_ioreq_put(req);
	return copy;
}

/* Finds the first bytes at or after @pos that @req has to write, in one folio. */
bool rio_ioreq_next_extent(const struct rio_ioreq *req, loff_t pos, struct bio_vec *extent)
{
	u64 skip = pos - req->pos;
	size_t from, to;
	unsigned int i;

	for (i = 0; i < req->nr && skip >= req->vec[i].bv_len; i++)
		skip -= req->vec[i].bv_len;
	if (i == req->nr)
		return false;

	from = rio_bvec_start(&req->vec[i]) + skip;
	to = rio_bvec_start(&req->vec[i]) + req->vec[i].bv_len;
	rio_dirty_first_run(req->ranges, &from, &to);
	if (from == to)
		return false;
	bvec_set_folio(extent, rio_ioreq_folio(req, i), to - from, from);
	return true;
}

static bool rio_ioreq_changes_file(const struct rio_ioreq *req)
{
	return rio_fs_form_of(req->call.procedure)->effect != RIO_FS_CHANGES_NONE;
}

static bool rio_ioreq_is_io(const struct rio_ioreq *req)
{
	return rio_ioreq_moves_data(req) || req->call.procedure == RIO_FS_COMMIT;
}

static bool rio_ioreq_results_valid(struct rio_ioreq *req)
{
	const struct rio_fs_change_res *res = &req->res.change;
	const struct rio_rpc_call *call = &req->call;
	u64 count = le64_to_cpu(res->count);

	if (call->results_len != call->results_max)
		return false;

	switch (call->procedure) {
	case RIO_FS_READ:
		req->count = le32_to_cpu(req->res.read.count);
		return req->count == call->reply_len &&
		       le64_to_cpu(req->res.read.attr.size) <= MAX_LFS_FILESIZE;
	case RIO_FS_WRITE:
	case RIO_FS_APPEND:
		if (!count || count > call->payload.len ||
		    le64_to_cpu(res->offset) > MAX_LFS_FILESIZE - count)
			return false;
		req->count = count;
		fallthrough;
	default:
		return le64_to_cpu(res->attr.size) <= MAX_LFS_FILESIZE;
	}
}

static int rio_ioreq_errno(struct rio_ioreq *req)
{
	const struct rio_rpc_call *call = &req->call;

	/* The mount's watcher hears of the session's end only later. */
	if (call->error == -ESHUTDOWN)
		WRITE_ONCE(req->ri->mount->aborted, true);
	if (call->error == -EKEYREJECTED)
		return -EACCES;
	if (call->error)
		return call->error == -ENOMEM ? -ENOMEM : -EIO;
	if (call->status)
		return call->status < RIO_ERRNO_LIMIT ? -(int)call->status : -EIO;
	if (rio_ioreq_results_valid(req))
		return 0;
	pr_warn_ratelimited("%s: the server's reply to procedure %u is malformed\n",
			    req->ri->mount->name, call->procedure);
	return -EIO;
}

/* Whether a failure would lose data that write() has already accepted. */
static bool rio_ioreq_holds_data(const struct rio_ioreq *req)
{
	return !req->dio &&
	       (req->call.procedure == RIO_FS_WRITE || req->call.procedure == RIO_FS_COMMIT);
}

/* Return: in how many jiffies to send the call again, or -1 if its result stands. */
static long rio_ioreq_retry_delay(const struct rio_ioreq *req)
{
	const struct rio_rpc_call *call = &req->call;
	bool may_retry = req->refusals < RIO_REFUSALS_MAX;

	switch (call->error) {
	case 0:
		return call->status == RIO_FS_EGRACE ? RIO_GRACE_POLL : -1;
	case -ENOMEM:
		/* It needed a bounce buffer, in a context that could not wait for memory. */
		return call->outcome == RIO_RPC_DID_NOT_RUN ? RIO_GRACE_POLL : -1;
	case -ENOBUFS:
		return may_retry && rio_ioreq_holds_data(req) ? HZ : -1;
	case -EKEYREJECTED:
		return rio_ioreq_holds_data(req) ? HZ : -1;
	case -EMSGSIZE:
		/* It waited for a connection, and got one with a lower limit. */
		if (call->outcome == RIO_RPC_RAN || !may_retry || !rio_ioreq_moves_data(req))
			return -1;
		return call->outcome == RIO_RPC_DID_NOT_RUN || call->flags & RIO_RPC_IDEMPOTENT ?
		       0 : -1;
	default:
		return -1;
	}
}

static int rio_ioreq_submit(struct rio_ioreq *req, gfp_t gfp)
{
	struct rio_rpc_call *call = &req->call;
	int err;

	call->args = &req->args;
	call->results = &req->res;
	do {
		trace_rio_file_send(req->ri->vfs.i_ino, call,
				    rio_ioreq_is_io(req) ? &req->args.io : NULL);
		err = rio_share_submit(&req->share, gfp);
	} while (unlikely(err == -EMSGSIZE) && rio_split_shorten(req));
	return err;
}

static void rio_ioreq_fail_unsent(struct rio_ioreq *req, int err);
static void rio_ioreq_send_later(struct rio_ioreq *req, unsigned long delay);

/* The lock is held while submitting, so a cancel is either seen here or finds the call. */
static void rio_ioreq_retry(struct work_struct *work)
{
	struct rio_ioreq *req = container_of(to_delayed_work(work), struct rio_ioreq, retry);
	struct rio_inode *ri = req->ri;
	int err = -ECANCELED;

	spin_lock_bh(&ri->lock);
	if (!req->cancelled && !req->given_up)
		err = rio_ioreq_submit(req, GFP_NOWAIT);
	spin_unlock_bh(&ri->lock);
	if (err == -ENOMEM)
		rio_ioreq_send_later(req, RIO_GRACE_POLL);
	else if (err)
		rio_ioreq_fail_unsent(req, err);
}

/* The request has its own work for this, since the inode's may be waiting for it. */
static void rio_ioreq_send_later(struct rio_ioreq *req, unsigned long delay)
{
	INIT_DELAYED_WORK(&req->retry, rio_ioreq_retry);
	queue_delayed_work(rio_fuse_wq, &req->retry, delay);
}

/* The server has taken a write or an append. */
static void rio_ioreq_written(struct rio_ioreq *req)
{
	bool append = req->call.procedure == RIO_FS_APPEND;
	loff_t pos = le64_to_cpu(append ? req->res.change.offset : req->args.io.offset);
	struct rio_inode *ri = req->ri;

	spin_lock_bh(&ri->lock);
	rio_attr_written(ri);
	rio_loss_write_succeeded(&ri->loss);
	if (req->dio)
		rio_attr_written_direct(ri, pos, req->count, &req->res.change.attr);
	spin_unlock_bh(&ri->lock);
}

static void rio_ioreq_complete(struct rio_ioreq *req)
{
	u16 procedure = req->call.procedure;

	req->error = rio_ioreq_errno(req);
	if (req->error) {
		req->count = 0;
	} else if (procedure == RIO_FS_READ) {
		rio_stat_add(kernel_read_bytes, req->count);
	} else if (procedure == RIO_FS_WRITE || procedure == RIO_FS_APPEND) {
		rio_stat_add(kernel_write_bytes, req->count);
		rio_ioreq_written(req);
	}
	trace_rio_file_done(req->ri->vfs.i_ino, &req->call, req->count, req->error);
	if (unlikely(rio_split_advance(req)))
		rio_ioreq_send_later(req, 0);
	else
		req->end(req);
}

static void rio_ioreq_fail_unsent(struct rio_ioreq *req, int err)
{
	/*
	 * A direct read may stay on its list until its pages are dirtied. Mark
	 * it, so that nobody cancels a call that was never submitted.
	 */
	if (req->dio) {
		spin_lock_bh(&req->ri->lock);
		req->cancelled = true;
		spin_unlock_bh(&req->ri->lock);
	}
	req->call.error = err;
	req->call.outcome = RIO_RPC_DID_NOT_RUN;
	rio_ioreq_complete(req);
}

static void rio_ioreq_retry_or_complete(struct rio_ioreq *req)
{
	long delay = rio_ioreq_retry_delay(req);

	if (likely(delay < 0)) {
		rio_ioreq_complete(req);
		return;
	}
	req->refusals += req->call.error == -ENOBUFS || req->call.error == -EMSGSIZE;
	rio_ioreq_send_later(req, delay);
}

static void rio_ioreq_done(struct rio_rpc_call *call)
{
	struct rio_ioreq *req = container_of(call, struct rio_ioreq, call);
	struct rio_inode *ri = req->ri;

	rio_share_done(&req->share);
	/* @end may send the request again, so it runs from the call's last callback. */
	if (call->settled && (!call->error || rio_ioreq_retry_delay(req) >= 0))
		return;

	if (call->error) {
		spin_lock(&ri->lock);
		if (call->settled) {
			req->abandoned = true;
			refcount_inc(&req->ref);
			rio_gate_abandoned(ri);
		}
		if (call->error == -ETIMEDOUT)
			rio_gate_timed_out(ri);
		spin_unlock(&ri->lock);
	}
	rio_ioreq_retry_or_complete(req);
}

static void rio_ioreq_settled(struct rio_rpc_call *call)
{
	struct rio_ioreq *req = container_of(call, struct rio_ioreq, call);
	struct rio_inode *ri = req->ri;

	if (!req->abandoned) {
		rio_ioreq_retry_or_complete(req);
		return;
	}

	trace_rio_file_settled(ri->vfs.i_ino, call, 0, req->error);
	spin_lock(&ri->lock);
	if (call->outcome != RIO_RPC_DID_NOT_RUN)
		rio_attr_maybe_changed(ri, false);
	rio_gate_settled(ri);
	spin_unlock(&ri->lock);
	rio_ioreq_put(req);
}

void rio_ioreq_prepare(struct rio_ioreq *req, u16 procedure, void (*end)(struct rio_ioreq *req))
{
	struct rio_rpc_call *call = &req->call;

	rio_fs_call_init(call, procedure);
	call->done = rio_ioreq_done;
	call->settled = rio_ioreq_changes_file(req) ? rio_ioreq_settled : NULL;
	/* Giving up a change would shut the gate until the server is back in any case. */
	if (call->settled)
		call->flags |= RIO_RPC_PATIENT;
	req->end = end;
	req->share.call = call;
	req->share.share = &req->ri->shares[procedure == RIO_FS_READ ? READ : WRITE];
}

/*
 * Adds a prepared request to the file's order, and fills in its grant. A change
 * other than a write shuts the gate behind it.
 *
 * Return: as rio_gate_state(), or -EIO if the inode is inactive.
 */
int rio_ioreq_try_admit(struct rio_ioreq *req)
{
	bool read = req->call.procedure == RIO_FS_READ;
	struct rio_inode *ri = req->ri;
	int err = 0;

	spin_lock_bh(&ri->lock);
	if (!ri->active)
		err = -EIO;
	else if (rio_ioreq_changes_file(req))
		err = rio_gate_state(ri);
	if (err)
		goto unlock;

	rio_order_add(ri, &req->order, read ? &ri->order.reads : &ri->order.changes);
	if (rio_ioreq_is_io(req)) {
		req->args.io.file.grant = read ? ri->open.read_grant : *rio_open_write_grant(ri);
		req->args.io.file.open_id = cpu_to_le64(ri->open.id);
	} else {
		rio_gate_freeze(ri);
	}
	if (req->dio)
		rio_inode_tick(ri);
unlock:
	spin_unlock_bh(&ri->lock);
	return err;
}

int rio_ioreq_admit(struct rio_ioreq *req, const struct rio_wait *w)
{
	int err;

	while ((err = rio_ioreq_try_admit(req)) == -EAGAIN) {
		err = rio_wait_gate(req->ri, w);
		if (err)
			break;
	}
	return err;
}

/* @req->end may have run by the time this returns. @gfp is for a bounce buffer. */
void rio_ioreq_send(struct rio_ioreq *req, gfp_t gfp)
{
	int err = rio_ioreq_submit(req, gfp);

	if (unlikely(err))
		rio_ioreq_fail_unsent(req, err);
}

/* Takes @req out of the file's order. The inode may then be freed, unless the caller holds it. */
void rio_ioreq_retire(struct rio_ioreq *req)
{
	struct rio_inode *ri = req->ri;

	spin_lock_bh(&ri->lock);
	rio_order_remove(ri, &req->order);
	spin_unlock_bh(&ri->lock);
}

/*
 * Sends an admitted request and waits for it. Its @end must set @answered
 * before it retires the request. A wait that is cut short cancels the call and
 * does not see it end, so the request must own whatever the call points to. The
 * caller keeps a reference.
 */
int rio_ioreq_run(struct rio_ioreq *req, const struct rio_wait *w)
{
	int err;

	refcount_inc(&req->ref);
	rio_ioreq_send(req, GFP_KERNEL);
	/* Pairs with the release in @end, which publishes the results. */
	err = rio_wait_event(w, &req->ri->wait, smp_load_acquire(&req->answered));
	if (!err)
		return req->error;
	spin_lock_bh(&req->ri->lock);
	req->given_up = true;
	spin_unlock_bh(&req->ri->lock);
	rio_share_cancel(&req->share);
	return err;
}
