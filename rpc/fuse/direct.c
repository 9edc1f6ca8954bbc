// SPDX-License-Identifier: GPL-2.0
/*
 * Direct I/O and appends, on the caller's own pages.
 *
 * A request is cut wherever one memory region could not map it, and the pieces
 * go out together. Any alignment works. A direct write is always stable: the
 * caller reuses its pages, so nobody could write them again after a crash.
 *
 * An append is never cut below the payload limit, at the price of a bounce.
 */
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "internal.h"

/* Calls in flight for one request. It bounds the pages that are pinned. */
#define RIO_DIO_DEPTH		16
#define RIO_DIO_PIN_BATCH	32
/* How long a process that exits by itself waits for its asynchronous I/O. */
#define RIO_DIO_EXIT_WAIT_NS	(4ULL * NSEC_PER_SEC)

/**
 * struct rio_dio - one request; on its caller's stack unless it has a @task
 * @ri: the file, which @iocb keeps
 * @iocb: the request
 * @task: who submitted an asynchronous request
 * @procedure: READ, WRITE or APPEND
 * @stable: RIO_FS_IO_*
 * @pinned: the pages are pinned by us
 * @submitted: every op has been sent, so that others may cancel them
 * @exiting_ns: unless 0, when @task was first seen exiting; under @ri->lock
 * @wait: its lock guards the rest
 * @pending: ops in flight, and one for the submitter
 * @end: where the transfer ends: after the last op, or at the first shortfall
 * @error: of that shortfall
 * @appended_at: the server's offset for an append
 */
struct rio_dio {
	struct rio_inode *ri;
	struct kiocb *iocb;
	struct task_struct *task;
	u16 procedure;
	u32 stable;
	bool pinned;
	bool submitted;
	u64 exiting_ns;
	wait_queue_head_t wait;
	unsigned int pending;
	loff_t end;
	int error;
	loff_t appended_at;
};

static ssize_t rio_dio_result(struct rio_dio *dio)
{
	ssize_t done = dio->end - dio->iocb->ki_pos;

	dio->iocb->ki_pos = dio->end;
	return done ?: dio->error;
}

static ssize_t rio_dio_free(struct rio_dio *dio)
{
	ssize_t ret = rio_dio_result(dio);

	put_task_struct(dio->task);
	kfree(dio);
	return ret;
}

/* Nothing at or past @end counts. Return: whether the request is complete. */
static bool rio_dio_put(struct rio_dio *dio, loff_t end, int error)
{
	bool last;

	spin_lock_bh(&dio->wait.lock);
	if (end < dio->end) {
		dio->end = end;
		dio->error = error;
	}
	last = !--dio->pending;
	wake_up_locked(&dio->wait);
	spin_unlock_bh(&dio->wait.lock);
	return last;
}

static void rio_dio_unpin(struct rio_op *op, unsigned int first)
{
	while (op->dio->pinned && op->nr > first)
		unpin_user_page(op->vec[--op->nr].bv_page);
	op->nr = first;
}

static void rio_dio_op_complete(struct rio_op *op)
{
	loff_t end = op->count < op->len ? op->pos + op->count : LLONG_MAX;
	struct rio_dio *dio = op->dio;
	struct kiocb *iocb = dio->iocb;
	bool async = dio->task;
	int error = op->error;

	rio_dio_unpin(op, 0);
	if (dio->procedure == RIO_FS_APPEND && !error)
		dio->appended_at = le64_to_cpu(op->res.change.offset);
	if (dio->procedure == RIO_FS_APPEND && !error && !dio->stable) {
		op->pos = dio->appended_at;
		op->len = op->count;
		op->verifier = op->res.change.verifier;
		rio_commit_later(op);
	} else {
		rio_op_retire(op);
		rio_op_put(op);
	}
	if (rio_dio_put(dio, end, error) && async) {
		ssize_t ret = rio_dio_free(dio);

		iocb->ki_complete(iocb, ret);
	}
}

static void rio_dio_dirty_work(struct work_struct *work)
{
	struct rio_op *op = container_of(work, struct rio_op, work);

	while (op->nr)
		unpin_user_pages_dirty_lock(&op->vec[--op->nr].bv_page, 1, true);
	rio_dio_op_complete(op);
}

/* Dirtying a page may sleep. A buffer that is used again is dirty already. */
static void rio_dio_op_end(struct rio_op *op)
{
	unsigned int i;

	if (op->dio->procedure == RIO_FS_READ && op->dio->pinned) {
		for (i = 0; i < op->nr; i++) {
			if (!folio_test_dirty(rio_op_folio(op, i))) {
				INIT_WORK(&op->work, rio_dio_dirty_work);
				queue_work(rio_fuse_wq, &op->work);
				return;
			}
		}
	}
	rio_dio_op_complete(op);
}

static bool rio_dio_leaves_gap(const struct rio_op *op, size_t next_offset)
{
	const struct bio_vec *last = &op->vec[op->nr - 1];

	return next_offset || last->bv_offset + last->bv_len != PAGE_SIZE;
}

/* Fills @op, which has room for @max_vecs pages, with at most @max_len bytes. */
static int rio_dio_pin(struct rio_op *op, struct iov_iter *iter, unsigned int max_vecs,
		       size_t max_len)
{
	bool gapped = false;

	while (iov_iter_count(iter) && op->nr < max_vecs && op->len < max_len) {
		struct page *batch[RIO_DIO_PIN_BATCH], **pages = batch;
		unsigned int first = op->nr;
		size_t offset, left, part;
		ssize_t len;

		len = iov_iter_extract_pages(iter, &pages, max_len - op->len,
					     min_t(u32, max_vecs - first, RIO_DIO_PIN_BATCH), 0,
					     &offset);
		if (len <= 0)
			return first ? 0 : len ?: -EFAULT;

		gapped |= first && rio_dio_leaves_gap(op, offset);
		for (left = len; left; left -= part, offset = 0) {
			part = min(left, PAGE_SIZE - offset);
			bvec_set_page(&op->vec[op->nr++], *pages++, part, offset);
		}
		/* Gaps do no harm in a payload that travels inside the frame. */
		if (gapped && op->len + len > RIO_INLINE_MAX &&
		    op->dio->procedure != RIO_FS_APPEND) {
			rio_dio_unpin(op, first);
			iov_iter_revert(iter, len);
			break;
		}
		op->len += len;
	}
	return 0;
}

/* Return: how many bytes of @iter are on their way. */
static ssize_t rio_dio_send_one(struct rio_dio *dio, struct iov_iter *iter, loff_t pos)
{
	bool append = dio->procedure == RIO_FS_APPEND;
	size_t max_len = append ? iov_iter_count(iter) : READ_ONCE(dio->ri->mount->io_max);
	unsigned int max_vecs = iov_iter_npages(iter, append ? INT_MAX : max_len / PAGE_SIZE);
	struct rio_op *op = rio_op_alloc(dio->ri, max_vecs, GFP_KERNEL);
	ssize_t ret;

	if (!op)
		return -ENOMEM;
	op->dio = dio;
	op->pos = pos;
	rio_op_prepare(op, dio->procedure, rio_dio_op_end);
	ret = rio_dio_pin(op, iter, max_vecs, max_len);
	/* An append that is only partly readable must not be partly made. */
	if (!ret && append && iov_iter_count(iter))
		ret = -EFAULT;
	ret = ret ?: rio_op_admit(op, RIO_WAIT_KILLABLE);
	if (ret) {
		iov_iter_revert(iter, op->len);
		rio_dio_unpin(op, 0);
		rio_op_put(op);
		return ret;
	}

	ret = op->len;
	rio_op_set_io(op, append ? 0 : pos, op->vec, op->nr, op->len);
	op->args.io.flags = cpu_to_le32(dio->stable);
	spin_lock_bh(&dio->wait.lock);
	dio->pending++;
	spin_unlock_bh(&dio->wait.lock);
	rio_op_send(op, GFP_KERNEL);
	return ret;
}

/*
 * The kernel drops every signal to a process that is exiting, SIGKILL too. So one
 * that was not killed cannot wait for ever either, only while its writes advance.
 */
static bool rio_dio_is_orphan(struct rio_dio *dio)
{
	u64 now, since;

	/* Pairs with the release in rio_dio_async(). */
	if (!dio->task || !smp_load_acquire(&dio->submitted) ||
	    !(READ_ONCE(dio->task->signal->flags) & SIGNAL_GROUP_EXIT))
		return false;
	if (READ_ONCE(dio->task->signal->group_exit_code) & 0x7f)
		return true;

	now = ktime_get_ns();
	if (!dio->exiting_ns)
		dio->exiting_ns = now;
	since = dio->exiting_ns;
	if (dio->procedure != RIO_FS_READ)
		since = max(since, dio->ri->changed_ns);
	return now >= since + RIO_DIO_EXIT_WAIT_NS;
}

static struct rio_op *rio_dio_next_to_cancel(struct rio_inode *ri, struct list_head *ops,
					     const struct rio_dio *dio)
{
	struct rio_op *op, *found = NULL;

	spin_lock_bh(&ri->lock);
	list_for_each_entry(op, ops, node) {
		if (!op->dio || op->cancelled ||
		    !(dio ? op->dio == dio : rio_dio_is_orphan(op->dio)))
			continue;
		op->cancelled = true;
		refcount_inc(&op->ref);
		found = op;
		break;
	}
	spin_unlock_bh(&ri->lock);
	return found;
}

/* Cancels the ops of @dio, or without one those of processes that are dying. */
static void rio_dio_cancel(struct rio_inode *ri, const struct rio_dio *dio)
{
	struct rio_op *op;

	while ((op = rio_dio_next_to_cancel(ri, &ri->reads, dio) ?:
		     rio_dio_next_to_cancel(ri, &ri->changes, dio))) {
		rio_share_cancel(op);
		rio_op_put(op);
	}
}

/* A dying process waits for its asynchronous I/O, and nobody tells us. */
void rio_direct_cancel_orphans(struct rio_inode *ri)
{
	rio_dio_cancel(ri, NULL);
}

/* Sends all of @iter. Return: where that ended, and in @error why, if early. */
static loff_t rio_dio_send(struct rio_dio *dio, struct iov_iter *iter, int *error)
{
	loff_t pos = dio->iocb->ki_pos;
	ssize_t ret;

	init_waitqueue_head(&dio->wait);
	dio->pinned = iov_iter_extract_will_pin(iter);
	dio->pending = 1;
	dio->end = LLONG_MAX;
	do {
		ret = rio_dio_send_one(dio, iter, pos);
		if (ret < 0)
			break;
		pos += ret;
		ret = 0;
		if (!iov_iter_count(iter))
			break;
		ret = rio_wait_event(RIO_WAIT_KILLABLE, &dio->wait,
				     READ_ONCE(dio->pending) <= RIO_DIO_DEPTH);
	} while (!ret && READ_ONCE(dio->end) == LLONG_MAX);

	if (ret == -EINTR)
		rio_dio_cancel(dio->ri, dio);
	*error = ret;
	return pos;
}

static ssize_t rio_dio_sync(struct rio_dio *dio, struct iov_iter *iter)
{
	int error;
	loff_t end = rio_dio_send(dio, iter, &error);

	if (wait_event_killable(dio->wait, READ_ONCE(dio->pending) == 1)) {
		/* The pages come back within the cancel's grace, by a fence if need be. */
		rio_dio_cancel(dio->ri, dio);
		wait_event(dio->wait, READ_ONCE(dio->pending) == 1);
	}
	/* Its lock also waits for the last op to let go of our stack. */
	rio_dio_put(dio, end, error);
	iov_iter_revert(iter, end - dio->end);
	return rio_dio_result(dio);
}

static ssize_t rio_dio_async(const struct rio_dio *setup, struct iov_iter *iter)
{
	struct rio_dio *dio = kmemdup(setup, sizeof(*dio), GFP_KERNEL);
	loff_t end;
	int error;

	if (!dio)
		return -ENOMEM;
	dio->task = get_task_struct(current);
	end = rio_dio_send(dio, iter, &error);
	/* Pairs with the acquire in rio_dio_is_orphan(). */
	smp_store_release(&dio->submitted, true);
	return rio_dio_put(dio, end, error) ? rio_dio_free(dio) : -EIOCBQUEUED;
}

static u32 rio_dio_stable(const struct kiocb *iocb)
{
	if (iocb->ki_flags & IOCB_SYNC)
		return RIO_FS_IO_SYNC;
	return iocb->ki_flags & (IOCB_DSYNC | IOCB_DIRECT) ? RIO_FS_IO_DSYNC : 0;
}

ssize_t rio_direct_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct rio_inode *ri = rio_inode(file_inode(iocb->ki_filp));
	struct rio_dio dio = { .ri = ri, .iocb = iocb, .procedure = RIO_FS_READ };

	/* Dirty data further on decides whether this range is a hole or the end. */
	if (unlikely(rio_has_unwritten(ri))) {
		int err = rio_sync_cache(ri, iocb->ki_pos, LLONG_MAX, RIO_WAIT_KILLABLE);

		if (err)
			return err;
	}
	return is_sync_kiocb(iocb) ? rio_dio_sync(&dio, to) : rio_dio_async(&dio, to);
}

/*
 * Each reply marks its range of the cache stale, and reads and writes look at
 * that. Only a mapping does not, and so has its pages dropped here.
 */
static int rio_direct_unmap(struct rio_inode *ri, loff_t from, loff_t to)
{
	if (likely(!mapping_mapped(&ri->vfs.i_data)))
		return 0;
	spin_lock_bh(&ri->lock);
	rio_cache_mark_stale(ri, from, to);
	spin_unlock_bh(&ri->lock);
	return rio_cache_drop_stale(ri, RIO_WAIT_KILLABLE);
}

ssize_t rio_direct_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct rio_inode *ri = rio_inode(file_inode(iocb->ki_filp));
	loff_t pos = iocb->ki_pos, end = pos + iov_iter_count(from);
	struct rio_dio dio = {
		.ri = ri,
		.iocb = iocb,
		.procedure = RIO_FS_WRITE,
		.stable = rio_dio_stable(iocb),
	};
	ssize_t ret;

	/* Older bytes from the cache must never be written, or rewritten, after these. */
	ret = rio_sync_cache(ri, pos, end - 1, RIO_WAIT_KILLABLE);
	if (ret)
		return ret;
	if (!is_sync_kiocb(iocb))
		return rio_direct_unmap(ri, pos, end) ?: rio_dio_async(&dio, from);

	ret = rio_dio_sync(&dio, from);
	if (ret > 0)
		rio_direct_unmap(ri, 0, 0);
	return ret;
}

/* The server chooses the offset, so the pieces of a long append go one by one. */
ssize_t rio_append(struct kiocb *iocb, struct iov_iter *from)
{
	struct rio_inode *ri = rio_inode(file_inode(iocb->ki_filp));
	ssize_t written = 0, ret;

	ret = rio_sync_cache(ri, 0, LLONG_MAX, RIO_WAIT_KILLABLE);
	while (ret >= 0 && iov_iter_count(from)) {
		size_t count = iov_iter_count(from);
		struct rio_dio dio = {
			.ri = ri,
			.iocb = iocb,
			.procedure = RIO_FS_APPEND,
			.stable = rio_dio_stable(iocb),
		};

		iov_iter_truncate(from, READ_ONCE(ri->mount->io_max));
		ret = rio_dio_sync(&dio, from);
		iov_iter_reexpand(from, count - max_t(ssize_t, ret, 0));
		if (ret > 0) {
			iocb->ki_pos = dio.appended_at + ret;
			written += ret;
		}
	}
	if (written)
		rio_direct_unmap(ri, 0, 0);
	return written ?: ret;
}
