// SPDX-License-Identifier: GPL-2.0
/*
 * One call about a file, and its order among that file's other calls.
 *
 * A request is admitted to one of the inode's two lists, sent once or several
 * times, and retired. The lists are in order of admission, so a drain waits for
 * what came before it and cannot be starved by what comes after.
 *
 * Changes also pass a gate. It is shut while a truncate or the like runs, and
 * while the server may still run a change that its caller gave up: old data
 * could otherwise land on new.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <rio/trace_file.h>

#include "internal.h"

/* Errors from here up are the kernel's own, and must not come from a peer. */
#define RIO_ERRNO_LIMIT		ERESTARTSYS
#define RIO_RESERVE_POLL	(HZ / 100)
#define RIO_REFUSALS_MAX	60
#define RIO_GRACE_POLL		(HZ / 10)

/* Sleeps once, in the state that the caller has set, for at most @longest. */
int rio_sleep(const struct rio_wait *w, long longest)
{
	if (signal_pending_state(w->state, current))
		return -EINTR;
	if (w->timed) {
		longest = min(longest, (long)(w->deadline - jiffies));
		if (longest <= 0)
			return -ETIME;
	}
	schedule_timeout(longest);
	return 0;
}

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
 * Returns a full-size request without entering reclaim. The reserve refills as the
 * server answers, and mempool_alloc() could not be interrupted meanwhile.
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
	atomic_inc(&ri->mount->busy);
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

/* Whether its failure would lose data that an application has been told is written. */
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
		/* Its turn came where no bounce buffer could be waited for. */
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
		err = rio_share_submit(req, gfp);
	} while (unlikely(err == -EMSGSIZE) && rio_split_shorten(req));
	return err;
}

static void rio_ioreq_fail_unsent(struct rio_ioreq *req, int err);
static void rio_ioreq_send_later(struct rio_ioreq *req, unsigned long delay);

/* Under the lock, a cancel either is seen here or finds the call submitted. */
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

/* Not left to the inode's work, which may be waiting for this very write. */
static void rio_ioreq_send_later(struct rio_ioreq *req, unsigned long delay)
{
	INIT_DELAYED_WORK(&req->retry, rio_ioreq_retry);
	queue_delayed_work(rio_fuse_wq, &req->retry, delay);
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
		rio_attr_written(req);
	}
	trace_rio_file_done(req->ri->vfs.i_ino, &req->call, req->count, req->error);
	if (unlikely(rio_split_advance(req)))
		rio_ioreq_send_later(req, 0);
	else
		req->end(req);
}

static void rio_ioreq_fail_unsent(struct rio_ioreq *req, int err)
{
	/* A direct read may stay on its list for a while, and has no call to cancel. */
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

	rio_share_done(req);
	/* @end may send the request again, so it runs from the call's last callback. */
	if (call->settled && (!call->error || rio_ioreq_retry_delay(req) >= 0))
		return;

	if (call->error) {
		spin_lock(&ri->lock);
		if (call->settled) {
			req->abandoned = true;
			refcount_inc(&req->ref);
			ri->unsettled++;
			rio_inode_tick(ri);
		}
		if (ri->unsettled && call->error == -ETIMEDOUT) {
			ri->timed_out = true;
			wake_up_all(&ri->wait);
		}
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
	if (call->outcome != RIO_RPC_DID_NOT_RUN) {
		ri->changed_ns = ktime_get_ns();
		rio_attr_invalidate(ri);
	}
	if (!--ri->unsettled)
		ri->timed_out = false;
	wake_up_all(&ri->wait);
	rio_inode_kick(ri);
	spin_unlock(&ri->lock);
	rio_ioreq_put(req);
}

void rio_ioreq_prepare(struct rio_ioreq *req, u16 procedure, void (*end)(struct rio_ioreq *req))
{
	const struct rio_fs_form *form = rio_fs_form_of(procedure);
	struct rio_rpc_call *call = &req->call;

	call->service = RIO_FS_SERVICE;
	call->version = RIO_FS_VERSION;
	call->procedure = procedure;
	call->flags = form->idempotent ? RIO_RPC_IDEMPOTENT : 0;
	call->args_len = form->args_len;
	call->results_max = form->res_len;
	call->done = rio_ioreq_done;
	call->settled = rio_ioreq_changes_file(req) ? rio_ioreq_settled : NULL;
	req->end = end;
}

void rio_ioreq_set_io(struct rio_ioreq *req, loff_t pos, const struct bio_vec *vec, unsigned int nr,
		      u32 len)
{
	struct rio_buf buf = { .vec = vec, .nr = nr, .len = len };

	req->args.io.offset = cpu_to_le64(pos);
	req->args.io.count = cpu_to_le32(len);
	if (req->call.procedure == RIO_FS_READ)
		req->call.reply = buf;
	else
		req->call.payload = buf;
}

/* Return: 0 if a change may start, -EAGAIN if later, -EIO if not in good time. */
static int rio_gate_state(struct rio_inode *ri)
{
	if (READ_ONCE(ri->unsettled))
		return READ_ONCE(ri->timed_out) ? -EIO : -EAGAIN;
	return READ_ONCE(ri->frozen) ? -EAGAIN : 0;
}

/* Waits until the server has answered for every change that was given up. */
int rio_wait_settled(struct rio_inode *ri, const struct rio_wait *w)
{
	if (likely(!READ_ONCE(ri->unsettled)))
		return 0;
	trace_rio_file_blocked(ri->vfs.i_ino, READ_ONCE(ri->unsettled));
	return rio_wait_event(w, &ri->wait,
			      !READ_ONCE(ri->unsettled) || READ_ONCE(ri->timed_out)) ?:
	       READ_ONCE(ri->timed_out) ? -EIO : 0;
}

int rio_wait_gate(struct rio_inode *ri, const struct rio_wait *w)
{
	rio_stat_inc(file_change_waits);
	trace_rio_file_blocked(ri->vfs.i_ino, READ_ONCE(ri->unsettled));
	return rio_wait_event(w, &ri->wait, rio_gate_state(ri) != -EAGAIN);
}

/*
 * The cache does not know who wrote a page. Root's grant would spare a user's
 * bytes the quota and the clearing of set-ID bits, so it is the second choice.
 */
static const struct rio_fs_handle *rio_write_grant(const struct rio_inode *ri)
{
	bool as_root = !ri->user_writes || (ri->setid && !READ_ONCE(ri->user_wrote));

	return as_root && ri->root_writes ? &ri->root_grant : &ri->user_grant;
}

/*
 * Gives a prepared request its place and its grant. A change other than a write
 * shuts the gate behind it. Return: as rio_gate_state().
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

	req->seq = ri->next_seq++;
	list_add_tail(&req->node, read ? &ri->reads : &ri->changes);
	if (rio_ioreq_is_io(req)) {
		req->args.io.file.grant = read ? ri->read_grant : *rio_write_grant(ri);
		req->args.io.file.open_id = cpu_to_le64(ri->open_id);
	} else {
		ri->frozen = true;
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

/* @req->end may have run by the time this returns. @gfp is for bouncing. */
void rio_ioreq_send(struct rio_ioreq *req, gfp_t gfp)
{
	int err = rio_ioreq_submit(req, gfp);

	if (unlikely(err))
		rio_ioreq_fail_unsent(req, err);
}

void rio_ioreq_retire_locked(struct rio_ioreq *req)
{
	struct rio_inode *ri = req->ri;

	lockdep_assert_held(&ri->lock);
	list_del(&req->node);
	if (wq_has_sleeper(&ri->wait))
		wake_up_all(&ri->wait);
	if (!ri->users && list_empty(&ri->reads) && list_empty(&ri->changes))
		rio_inode_kick(ri);
}

/* Unless the caller keeps the inode otherwise, it may be gone afterwards. */
void rio_ioreq_retire(struct rio_ioreq *req)
{
	struct rio_inode *ri = req->ri;

	spin_lock_bh(&ri->lock);
	rio_ioreq_retire_locked(req);
	spin_unlock_bh(&ri->lock);
}

/*
 * Sends an admitted request whose @end sets @answered before it retires the request, and
 * waits. A wait that is cut short cancels the call and does not see it end, so
 * the request must own whatever the call points to. The caller keeps a reference.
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
	rio_share_cancel(req);
	return err;
}

static bool rio_drained(struct rio_inode *ri, struct list_head *list, u64 seq)
{
	struct rio_ioreq *oldest;
	bool drained;

	spin_lock_bh(&ri->lock);
	oldest = list_first_entry_or_null(list, struct rio_ioreq, node);
	drained = !oldest || oldest->seq >= seq;
	spin_unlock_bh(&ri->lock);
	return drained;
}

int rio_drain_before(struct rio_inode *ri, struct list_head *list, u64 seq,
		     const struct rio_wait *w)
{
	return rio_wait_event(w, &ri->wait, rio_drained(ri, list, seq));
}

/* Waits for what is now on @list, which is @ri->reads or @ri->changes. */
int rio_drain(struct rio_inode *ri, struct list_head *list, const struct rio_wait *w)
{
	bool empty;
	u64 seq;

	spin_lock_bh(&ri->lock);
	empty = list_empty(list);
	seq = ri->next_seq;
	spin_unlock_bh(&ri->lock);
	return empty ? 0 : rio_drain_before(ri, list, seq, w);
}
