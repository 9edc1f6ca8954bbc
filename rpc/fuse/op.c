// SPDX-License-Identifier: GPL-2.0
/*
 * One call about a file, and its order among that file's other calls.
 *
 * An op is admitted to one of the inode's two lists, sent once or several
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

static struct rio_op *rio_op_init(struct rio_op *op, struct rio_inode *ri)
{
	memset(op, 0, sizeof(*op));
	op->ri = ri;
	refcount_set(&op->ref, 1);
	return op;
}

struct rio_op *rio_op_alloc(struct rio_inode *ri, unsigned int nr_vecs, gfp_t gfp)
{
	struct rio_op *op = kmalloc(struct_size(op, vec, nr_vecs), gfp);

	return op ? rio_op_init(op, ri) : NULL;
}

/*
 * Returns a full-size op without entering reclaim. The reserve refills as the
 * server answers, and mempool_alloc() could not be interrupted meanwhile.
 */
struct rio_op *rio_op_reserve(struct rio_inode *ri, const struct rio_wait *w)
{
	struct rio_op *op;
	int err;

	while (!(op = mempool_alloc(&ri->mount->reserve, GFP_NOWAIT))) {
		set_current_state(w->state);
		err = rio_sleep(w, RIO_RESERVE_POLL);
		__set_current_state(TASK_RUNNING);
		if (err)
			return ERR_PTR(err);
	}
	rio_op_init(op, ri);
	op->mount = ri->mount;
	op->reserved = true;
	atomic_inc(&ri->mount->busy);
	return op;
}

void rio_op_put(struct rio_op *op)
{
	struct rio_mount *mount = op->mount;

	if (!refcount_dec_and_test(&op->ref))
		return;
	if (op->reserved)
		mempool_free(op, &mount->reserve);
	else
		kfree(op);
	if (mount)
		rio_mount_unbusy(mount);
}

static bool rio_op_changes_file(const struct rio_op *op)
{
	return rio_fs_form_of(op->call.procedure)->effect != RIO_FS_CHANGES_NONE;
}

static bool rio_op_is_io(const struct rio_op *op)
{
	return rio_op_moves_data(op) || op->call.procedure == RIO_FS_COMMIT;
}

static bool rio_op_results_valid(struct rio_op *op)
{
	const struct rio_fs_change_res *res = &op->res.change;
	const struct rio_rpc_call *call = &op->call;
	u64 count = le64_to_cpu(res->count);

	if (call->results_len != call->results_max)
		return false;

	switch (call->procedure) {
	case RIO_FS_READ:
		op->count = le32_to_cpu(op->res.read.count);
		return op->count == call->reply_len &&
		       le64_to_cpu(op->res.read.attr.size) <= MAX_LFS_FILESIZE;
	case RIO_FS_WRITE:
	case RIO_FS_APPEND:
		if (!count || count > call->payload.len ||
		    le64_to_cpu(res->offset) > MAX_LFS_FILESIZE - count)
			return false;
		op->count = count;
		fallthrough;
	default:
		return le64_to_cpu(res->attr.size) <= MAX_LFS_FILESIZE;
	}
}

static int rio_op_verdict(struct rio_op *op)
{
	const struct rio_rpc_call *call = &op->call;

	/* The mount's watcher hears of the session's end only later. */
	if (call->error == -ESHUTDOWN)
		WRITE_ONCE(op->ri->mount->aborted, true);
	if (call->error == -EKEYREJECTED)
		return -EACCES;
	if (call->error)
		return call->error == -ENOMEM ? -ENOMEM : -EIO;
	if (call->status)
		return call->status < RIO_ERRNO_LIMIT ? -(int)call->status : -EIO;
	if (rio_op_results_valid(op))
		return 0;
	pr_warn_ratelimited("%s: the server's reply to procedure %u is malformed\n",
			    op->ri->mount->name, call->procedure);
	return -EIO;
}

/* Whether its failure would lose data that an application has been told is written. */
static bool rio_op_holds_data(const struct rio_op *op)
{
	return !op->dio &&
	       (op->call.procedure == RIO_FS_WRITE || op->call.procedure == RIO_FS_COMMIT);
}

/* Return: in how many jiffies to send the call again, or -1 if its result stands. */
static long rio_op_retry_delay(const struct rio_op *op)
{
	const struct rio_rpc_call *call = &op->call;
	bool patient = op->refusals < RIO_REFUSALS_MAX;

	switch (call->error) {
	case 0:
		return call->status == RIO_FS_EGRACE ? RIO_GRACE_POLL : -1;
	case -ENOMEM:
		/* Its turn came where no bounce buffer could be waited for. */
		return call->outcome == RIO_RPC_DID_NOT_RUN ? RIO_GRACE_POLL : -1;
	case -ENOBUFS:
		return patient && rio_op_holds_data(op) ? HZ : -1;
	case -EKEYREJECTED:
		return rio_op_holds_data(op) ? HZ : -1;
	case -EMSGSIZE:
		/* It waited for a connection, and got one with a lower limit. */
		if (call->outcome == RIO_RPC_RAN || !patient || !rio_op_moves_data(op))
			return -1;
		return call->outcome == RIO_RPC_DID_NOT_RUN || call->flags & RIO_RPC_IDEMPOTENT ?
		       0 : -1;
	default:
		return -1;
	}
}

static int rio_op_submit(struct rio_op *op, gfp_t gfp)
{
	struct rio_rpc_call *call = &op->call;
	int err;

	call->args = &op->args;
	call->results = &op->res;
	do {
		trace_rio_file_send(op->ri->vfs.i_ino, call,
				    rio_op_is_io(op) ? &op->args.io : NULL);
		err = rio_share_submit(op, gfp);
	} while (unlikely(err == -EMSGSIZE) && rio_split_shorten(op));
	return err;
}

static void rio_op_fail_unsent(struct rio_op *op, int err);
static void rio_op_send_later(struct rio_op *op, unsigned long delay);

/* Under the lock, a cancel either is seen here or finds the call submitted. */
static void rio_op_retry(struct work_struct *work)
{
	struct rio_op *op = container_of(to_delayed_work(work), struct rio_op, retry);
	struct rio_inode *ri = op->ri;
	int err = -ECANCELED;

	spin_lock_bh(&ri->lock);
	if (!op->cancelled && !op->given_up)
		err = rio_op_submit(op, GFP_NOWAIT);
	spin_unlock_bh(&ri->lock);
	if (err == -ENOMEM)
		rio_op_send_later(op, RIO_GRACE_POLL);
	else if (err)
		rio_op_fail_unsent(op, err);
}

/* Not left to the inode's work, which may be waiting for this very write. */
static void rio_op_send_later(struct rio_op *op, unsigned long delay)
{
	INIT_DELAYED_WORK(&op->retry, rio_op_retry);
	queue_delayed_work(rio_fuse_wq, &op->retry, delay);
}

static void rio_op_conclude(struct rio_op *op)
{
	u16 procedure = op->call.procedure;

	op->error = rio_op_verdict(op);
	if (op->error) {
		op->count = 0;
	} else if (procedure == RIO_FS_READ) {
		rio_stat_add(kernel_read_bytes, op->count);
	} else if (procedure == RIO_FS_WRITE || procedure == RIO_FS_APPEND) {
		rio_stat_add(kernel_write_bytes, op->count);
		rio_attr_written(op);
	}
	trace_rio_file_done(op->ri->vfs.i_ino, &op->call, op->count, op->error);
	if (unlikely(rio_split_advance(op)))
		rio_op_send_later(op, 0);
	else
		op->end(op);
}

static void rio_op_fail_unsent(struct rio_op *op, int err)
{
	/* A direct read may stay on its list for a while, and has no call to cancel. */
	if (op->dio) {
		spin_lock_bh(&op->ri->lock);
		op->cancelled = true;
		spin_unlock_bh(&op->ri->lock);
	}
	op->call.error = err;
	op->call.outcome = RIO_RPC_DID_NOT_RUN;
	rio_op_conclude(op);
}

static void rio_op_finish(struct rio_op *op)
{
	long delay = rio_op_retry_delay(op);

	if (likely(delay < 0)) {
		rio_op_conclude(op);
		return;
	}
	op->refusals += op->call.error == -ENOBUFS || op->call.error == -EMSGSIZE;
	rio_op_send_later(op, delay);
}

static void rio_op_done(struct rio_rpc_call *call)
{
	struct rio_op *op = container_of(call, struct rio_op, call);
	struct rio_inode *ri = op->ri;

	rio_share_done(op);
	/* @end may send the op again, so it runs from the call's last callback. */
	if (call->settled && (!call->error || rio_op_retry_delay(op) >= 0))
		return;

	if (call->error) {
		spin_lock(&ri->lock);
		if (call->settled) {
			op->abandoned = true;
			refcount_inc(&op->ref);
			ri->unsettled++;
			rio_inode_tick(ri);
		}
		if (ri->unsettled && call->error == -ETIMEDOUT) {
			ri->away = true;
			wake_up_all(&ri->wait);
		}
		spin_unlock(&ri->lock);
	}
	rio_op_finish(op);
}

static void rio_op_settled(struct rio_rpc_call *call)
{
	struct rio_op *op = container_of(call, struct rio_op, call);
	struct rio_inode *ri = op->ri;

	if (!op->abandoned) {
		rio_op_finish(op);
		return;
	}

	trace_rio_file_settled(ri->vfs.i_ino, call, 0, op->error);
	spin_lock(&ri->lock);
	if (call->outcome != RIO_RPC_DID_NOT_RUN) {
		ri->changed_ns = ktime_get_ns();
		rio_attr_doubt(ri);
	}
	if (!--ri->unsettled)
		ri->away = false;
	wake_up_all(&ri->wait);
	rio_inode_kick(ri);
	spin_unlock(&ri->lock);
	rio_op_put(op);
}

void rio_op_prepare(struct rio_op *op, u16 procedure, void (*end)(struct rio_op *op))
{
	const struct rio_fs_form *form = rio_fs_form_of(procedure);
	struct rio_rpc_call *call = &op->call;

	call->service = RIO_FS_SERVICE;
	call->version = RIO_FS_VERSION;
	call->procedure = procedure;
	call->flags = form->idempotent ? RIO_RPC_IDEMPOTENT : 0;
	call->args_len = form->args_len;
	call->results_max = form->res_len;
	call->done = rio_op_done;
	call->settled = rio_op_changes_file(op) ? rio_op_settled : NULL;
	op->end = end;
}

void rio_op_set_io(struct rio_op *op, loff_t pos, const struct bio_vec *vec, unsigned int nr,
		   u32 len)
{
	struct rio_buf buf = { .vec = vec, .nr = nr, .len = len };

	op->args.io.offset = cpu_to_le64(pos);
	op->args.io.count = cpu_to_le32(len);
	if (op->call.procedure == RIO_FS_READ)
		op->call.reply = buf;
	else
		op->call.payload = buf;
}

/* Return: 0 if a change may start, -EAGAIN if later, -EIO if not in good time. */
static int rio_gate(struct rio_inode *ri)
{
	if (READ_ONCE(ri->unsettled))
		return READ_ONCE(ri->away) ? -EIO : -EAGAIN;
	return READ_ONCE(ri->frozen) ? -EAGAIN : 0;
}

/* Waits until the server has answered for every change that was given up. */
int rio_wait_settled(struct rio_inode *ri, const struct rio_wait *w)
{
	if (likely(!READ_ONCE(ri->unsettled)))
		return 0;
	trace_rio_file_blocked(ri->vfs.i_ino, READ_ONCE(ri->unsettled));
	return rio_wait_event(w, &ri->wait, !READ_ONCE(ri->unsettled) || READ_ONCE(ri->away)) ?:
	       READ_ONCE(ri->away) ? -EIO : 0;
}

int rio_wait_gate(struct rio_inode *ri, const struct rio_wait *w)
{
	rio_stat_inc(file_change_waits);
	trace_rio_file_blocked(ri->vfs.i_ino, READ_ONCE(ri->unsettled));
	return rio_wait_event(w, &ri->wait, rio_gate(ri) != -EAGAIN);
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
 * Gives a prepared op its place and its grant. A change other than a write
 * shuts the gate behind it. Return: as rio_gate().
 */
int rio_op_try_admit(struct rio_op *op)
{
	bool read = op->call.procedure == RIO_FS_READ;
	struct rio_inode *ri = op->ri;
	int err = 0;

	spin_lock_bh(&ri->lock);
	if (!ri->active)
		err = -EIO;
	else if (rio_op_changes_file(op))
		err = rio_gate(ri);
	if (err)
		goto unlock;

	op->seq = ri->next_seq++;
	list_add_tail(&op->node, read ? &ri->reads : &ri->changes);
	if (rio_op_is_io(op)) {
		op->args.io.file.grant = read ? ri->read_grant : *rio_write_grant(ri);
		op->args.io.file.open_id = cpu_to_le64(ri->open_id);
	} else {
		ri->frozen = true;
	}
	if (op->dio)
		rio_inode_tick(ri);
unlock:
	spin_unlock_bh(&ri->lock);
	return err;
}

int rio_op_admit(struct rio_op *op, const struct rio_wait *w)
{
	int err;

	while ((err = rio_op_try_admit(op)) == -EAGAIN) {
		err = rio_wait_gate(op->ri, w);
		if (err)
			break;
	}
	return err;
}

/* @op->end may have run by the time this returns. @gfp is for bouncing. */
void rio_op_send(struct rio_op *op, gfp_t gfp)
{
	int err = rio_op_submit(op, gfp);

	if (unlikely(err))
		rio_op_fail_unsent(op, err);
}

void rio_op_retire_locked(struct rio_op *op)
{
	struct rio_inode *ri = op->ri;

	lockdep_assert_held(&ri->lock);
	list_del(&op->node);
	if (wq_has_sleeper(&ri->wait))
		wake_up_all(&ri->wait);
	if (!ri->users && list_empty(&ri->reads) && list_empty(&ri->changes))
		rio_inode_kick(ri);
}

/* Unless the caller keeps the inode otherwise, it may be gone afterwards. */
void rio_op_retire(struct rio_op *op)
{
	struct rio_inode *ri = op->ri;

	spin_lock_bh(&ri->lock);
	rio_op_retire_locked(op);
	spin_unlock_bh(&ri->lock);
}

/*
 * Sends an admitted op whose @end sets @answered before it retires the op, and
 * waits. A wait that is cut short cancels the call and does not see it end, so
 * the op must own whatever the call points to. The caller keeps a reference.
 */
int rio_op_run(struct rio_op *op, const struct rio_wait *w)
{
	int err;

	refcount_inc(&op->ref);
	rio_op_send(op, GFP_KERNEL);
	/* Pairs with the release in @end, which publishes the results. */
	err = rio_wait_event(w, &op->ri->wait, smp_load_acquire(&op->answered));
	if (!err)
		return op->error;
	spin_lock_bh(&op->ri->lock);
	op->given_up = true;
	spin_unlock_bh(&op->ri->lock);
	rio_share_cancel(op);
	return err;
}

static bool rio_drained(struct rio_inode *ri, struct list_head *ops, u64 seq)
{
	struct rio_op *oldest;
	bool drained;

	spin_lock_bh(&ri->lock);
	oldest = list_first_entry_or_null(ops, struct rio_op, node);
	drained = !oldest || oldest->seq >= seq;
	spin_unlock_bh(&ri->lock);
	return drained;
}

int rio_drain_before(struct rio_inode *ri, struct list_head *ops, u64 seq,
		     const struct rio_wait *w)
{
	return rio_wait_event(w, &ri->wait, rio_drained(ri, ops, seq));
}

/* Waits for what is now on @ops, which is @ri->reads or @ri->changes. */
int rio_drain(struct rio_inode *ri, struct list_head *ops, const struct rio_wait *w)
{
	bool empty;
	u64 seq;

	spin_lock_bh(&ri->lock);
	empty = list_empty(ops);
	seq = ri->next_seq;
	spin_unlock_bh(&ri->lock);
	return empty ? 0 : rio_drain_before(ri, ops, seq, w);
}
