// SPDX-License-Identifier: GPL-2.0
/*
 * Direct I/O and appends, on the caller's own pages.
 *
 * The caller's buffer is cut into requests wherever one memory region could not
 * map it, and these go out together. Any alignment works. A direct write is
 * always stable: the caller reuses its pages, so nobody could write them again
 * after the server has crashed.
 *
 * An append must be atomic, so it is cut only at the payload limit. If its
 * buffer has gaps, it is copied to a bounce buffer.
 */
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "rpc/poll.h"
#include "file.h"
#include "ioreq.h"
#include "revalidate.h"
#include "writeback.h"

/* Requests in flight for one direct I/O. This bounds the pages that are pinned. */
#define RIO_DIO_DEPTH		16
#define RIO_DIO_PIN_BATCH	32
/* How long a process that exits by itself waits for its asynchronous I/O. */
#define RIO_DIO_EXIT_WAIT_NS	(4ULL * NSEC_PER_SEC)

/**
 * struct rio_dio - one direct I/O or append; on its caller's stack unless it has a @task
 * @ri: the file, which @iocb keeps
 * @iocb: the caller's
 * @task: who submitted it, if it is asynchronous
 * @procedure: READ, WRITE or APPEND
 * @stable: RIO_FS_IO_*
 * @pinned: the pages are pinned by us
 * @submitted: every request has been sent, so that others may cancel them
 * @exiting_ns: unless 0, when @task was first seen exiting; under @ri->lock
 * @wait: its lock guards the rest
 * @pending: requests in flight, and one for the submitter
 * @end: where the transfer ends: after the last request, or at the first shortfall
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

/*
 * Drops one pending count. If @end is the earliest shortfall so far, the
 * transfer ends there with @error. Return: whether that was the last count.
 */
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

static void rio_dio_unpin(struct rio_ioreq *req, unsigned int first)
{
	while (req->dio->pinned && req->nr > first)
		unpin_user_page(req->vec[--req->nr].bv_page);
	req->nr = first;
}

static void rio_dio_req_complete(struct rio_ioreq *req)
{
	loff_t end = req->count < req->len ? req->pos + req->count : LLONG_MAX;
	struct rio_dio *dio = req->dio;
	struct kiocb *iocb = dio->iocb;
	bool async = dio->task;
	int error = req->error;

	rio_dio_unpin(req, 0);
	if (dio->procedure == RIO_FS_APPEND && !error)
		dio->appended_at = le64_to_cpu(req->res.change.offset);
	if (dio->procedure == RIO_FS_APPEND && !error && !dio->stable) {
		req->pos = dio->appended_at;
		req->len = req->count;
		req->verifier = req->res.change.verifier;
		rio_commit_later(req);
	} else {
		rio_ioreq_retire(req);
		rio_ioreq_put(req);
	}
	if (rio_dio_put(dio, end, error) && async) {
		ssize_t ret = rio_dio_free(dio);

		iocb->ki_complete(iocb, ret);
	}
}

static void rio_dio_dirty_work(struct work_struct *work)
{
	struct rio_ioreq *req = container_of(work, struct rio_ioreq, work);

	while (req->nr)
		unpin_user_pages_dirty_lock(&req->vec[--req->nr].bv_page, 1, true);
	rio_dio_req_complete(req);
}

/*
 * The pages of a read must be marked dirty, which may sleep and so needs a work
 * item. A buffer that is used again is dirty already, and skips that.
 */
static void rio_dio_req_end(struct rio_ioreq *req)
{
	unsigned int i;

	if (req->dio->procedure == RIO_FS_READ && req->dio->pinned) {
		for (i = 0; i < req->nr; i++) {
			if (!folio_test_dirty(rio_ioreq_folio(req, i))) {
				INIT_WORK(&req->work, rio_dio_dirty_work);
				queue_work(rio_fuse_wq, &req->work);
				return;
			}
		}
	}
	rio_dio_req_complete(req);
}

static bool rio_dio_leaves_gap(const struct rio_ioreq *req, size_t next_offset)
{
	const struct bio_vec *last = &req->vec[req->nr - 1];

	return next_offset || last->bv_offset + last->bv_len != PAGE_SIZE;
}

/* Fills @req, which has room for @max_vecs pages, with at most @max_len bytes. */
static int rio_dio_pin(struct rio_ioreq *req, struct iov_iter *iter, unsigned int max_vecs,
		       size_t max_len)
{
	bool gapped = false;

	while (iov_iter_count(iter) && req->nr < max_vecs && req->len < max_len) {
		struct page *batch[RIO_DIO_PIN_BATCH], **pages = batch;
		unsigned int first = req->nr;
		size_t offset, left, part;
		ssize_t len;

		len = iov_iter_extract_pages(iter, &pages, max_len - req->len,
					     min_t(u32, max_vecs - first, RIO_DIO_PIN_BATCH), 0,
					     &offset);
		if (len <= 0)
			return first ? 0 : len ?: -EFAULT;

		gapped |= first && rio_dio_leaves_gap(req, offset);
		for (left = len; left; left -= part, offset = 0) {
			part = min(left, PAGE_SIZE - offset);
			bvec_set_page(&req->vec[req->nr++], *pages++, part, offset);
		}
		/* Gaps do no harm in a payload that travels inside the frame. */
		if (gapped && req->len + len > RIO_INLINE_MAX &&
		    req->dio->procedure != RIO_FS_APPEND) {
			rio_dio_unpin(req, first);
			iov_iter_revert(iter, len);
			break;
		}
		req->len += len;
	}
	return 0;
}

/* Return: how many bytes of @iter are on their way. */
static ssize_t rio_dio_send_one(struct rio_dio *dio, struct iov_iter *iter, loff_t pos)
{
	bool append = dio->procedure == RIO_FS_APPEND;
	size_t max_len = append ? iov_iter_count(iter) : READ_ONCE(dio->ri->mount->io_max);
	unsigned int max_vecs = iov_iter_npages(iter, append ? INT_MAX : max_len / PAGE_SIZE);
	struct rio_ioreq *req = rio_ioreq_alloc(dio->ri, max_vecs, GFP_KERNEL);
	ssize_t ret;

	if (!req)
		return -ENOMEM;
	req->dio = dio;
	req->pos = pos;
	rio_ioreq_prepare(req, dio->procedure, rio_dio_req_end);
	ret = rio_dio_pin(req, iter, max_vecs, max_len);
	/* An append that is only partly readable must not be partly made. */
	if (!ret && append && iov_iter_count(iter))
		ret = -EFAULT;
	ret = ret ?: rio_ioreq_admit(req, RIO_WAIT_KILLABLE);
	if (ret) {
		iov_iter_revert(iter, req->len);
		rio_dio_unpin(req, 0);
		rio_ioreq_put(req);
		return ret;
	}

	ret = req->len;
	rio_ioreq_set_io(req, append ? 0 : pos, req->vec, req->nr, req->len);
	req->args.io.flags = cpu_to_le32(dio->stable);
	if (!append && READ_ONCE(dio->ri->mount->direct))
		req->args.io.flags |= cpu_to_le32(RIO_FS_IO_DIRECT);
	spin_lock_bh(&dio->wait.lock);
	dio->pending++;
	spin_unlock_bh(&dio->wait.lock);
	rio_ioreq_send(req, GFP_KERNEL);
	return ret;
}

/*
 * Whether an asynchronous I/O should be cancelled because its process is
 * exiting. If the process was killed, that is at once. Otherwise it gets a few
 * seconds, renewed while the file's writes advance. It must not wait for ever,
 * because the kernel drops every signal to an exiting process, even SIGKILL.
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
		since = max(since, dio->ri->attr.changed_ns);
	return now >= since + RIO_DIO_EXIT_WAIT_NS;
}

static struct rio_ioreq *rio_dio_next_to_cancel(struct rio_inode *ri, struct list_head *list,
						const struct rio_dio *dio)
{
	struct rio_ioreq *req, *found = NULL;

	spin_lock_bh(&ri->lock);
	list_for_each_entry(req, list, order.node) {
		if (!req->dio || req->cancelled ||
		    !(dio ? req->dio == dio : rio_dio_is_orphan(req->dio)))
			continue;
		req->cancelled = true;
		refcount_inc(&req->ref);
		found = req;
		break;
	}
	spin_unlock_bh(&ri->lock);
	return found;
}

/* Cancels the requests of @dio, or without one those of processes that are dying. */
static void rio_dio_cancel(struct rio_inode *ri, const struct rio_dio *dio)
{
	struct rio_ioreq *req;

	while ((req = rio_dio_next_to_cancel(ri, &ri->order.reads, dio) ?:
		rio_dio_next_to_cancel(ri, &ri->order.changes, dio))) {
		rio_share_cancel(&req->share);
		rio_ioreq_put(req);
	}
}

/* An exiting process waits for its asynchronous I/O without cancelling it, so the work polls. */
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

	rio_poll_for(READ_ONCE(dio->pending) == 1);
	if (wait_event_killable(dio->wait, READ_ONCE(dio->pending) == 1)) {
		/* A cancel returns the pages in bounded time, if need be by disconnecting. */
		rio_dio_cancel(dio->ri, dio);
		wait_event(dio->wait, READ_ONCE(dio->pending) == 1);
	}
	/* This takes the lock, so the last request has finished with @dio on our stack. */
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
 * The reply to a direct write marks its range of the cache stale, which read()
 * and write() check. Access through a mapping does not, so if the file is
 * mapped this marks @from to @to as well, and drops all that is stale.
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
