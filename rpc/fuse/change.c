// SPDX-License-Identifier: GPL-2.0
/*
 * Truncate, fallocate, copy and other changes of attributes.
 *
 * FUSE sends these to the daemon without waiting for passthrough I/O, so the
 * daemon sends them through here. Earlier writes become stable first: a late
 * one, or one that is repeated after a crash, would undo a truncate, a new
 * mtime or a setuid bit. The changes are stable too, since nothing could repeat
 * them in the right order.
 */
#include <linux/fs.h>
#include <linux/falloc.h>
#include <linux/uaccess.h>

#include "file.h"
#include "ioreq.h"
#include "revalidate.h"
#include "writeback.h"

/* What a change does to the data: @from to @to, exclusive, gets new contents. */
struct rio_effect {
	bool sets_size;
	loff_t from;
	loff_t to;
};

static void rio_effect_range(struct rio_effect *effect, __le64 offset, u64 length)
{
	effect->from = min_t(u64, le64_to_cpu(offset), LLONG_MAX);
	effect->to = effect->from + min_t(u64, length, LLONG_MAX - effect->from);
}

/* Return: the length of the arguments, or a negative errno. */
static int rio_change_parse(struct rio_backing_call *cmd, struct rio_effect *effect)
{
	struct rio_fs_fallocate_args *fallocate = &cmd->args.fallocate;
	const __le32 stable = cpu_to_le32(RIO_FS_IO_DSYNC);
	u32 mode = le32_to_cpu(fallocate->mode);

	switch (cmd->procedure) {
	case RIO_FS_SETATTR:
		effect->sets_size = le32_to_cpu(cmd->args.setattr.set.valid) & RIO_FS_SET_SIZE;
		return sizeof(cmd->args.setattr);
	case RIO_FS_FSETATTR:
		effect->sets_size = le32_to_cpu(cmd->args.fsetattr.set.valid) & RIO_FS_SET_SIZE;
		cmd->args.fsetattr.flags |= stable;
		return sizeof(cmd->args.fsetattr);
	case RIO_FS_FALLOCATE:
		/* FUSE offers no more, and the other modes are not idempotent. */
		if (mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE))
			return -EOPNOTSUPP;
		if (mode & ~FALLOC_FL_KEEP_SIZE)
			rio_effect_range(effect, fallocate->offset, le64_to_cpu(fallocate->length));
		fallocate->flags |= stable;
		return sizeof(*fallocate);
	case RIO_FS_COPY:
		rio_effect_range(effect, cmd->args.copy.offset, le64_to_cpu(cmd->args.copy.length));
		cmd->args.copy.flags |= stable;
		return sizeof(cmd->args.copy);
	default:
		return -EINVAL;
	}
}

static void rio_change_free_payload(struct rio_ioreq *req)
{
	if (req->nr)
		folio_put(rio_ioreq_folio(req, 0));
}

/* Opens the gate after a change whose caller has left without applying its result. */
static void rio_change_thaw_unapplied(struct rio_inode *ri)
{
	rio_attr_maybe_changed(ri, true);
	rio_gate_thaw(ri);
}

static void rio_change_end(struct rio_ioreq *req)
{
	struct rio_inode *ri = req->ri;

	rio_change_free_payload(req);
	spin_lock_bh(&ri->lock);
	/* Pairs with the acquire in rio_ioreq_run(). */
	smp_store_release(&req->answered, true);
	if (req->cancelled)
		rio_change_thaw_unapplied(ri);
	rio_order_remove(ri, &req->order);
	spin_unlock_bh(&ri->lock);
	rio_ioreq_put(req);
}

/* The gate stays shut until the cancelled call has ended, and then settled. */
static void rio_change_abandon(struct rio_ioreq *req)
{
	spin_lock_bh(&req->ri->lock);
	req->cancelled = true;
	if (req->answered)
		rio_change_thaw_unapplied(req->ri);
	spin_unlock_bh(&req->ri->lock);
}

static int rio_change_copy_payload(struct rio_ioreq *req, const struct rio_backing_call *cmd)
{
	struct folio *folio;

	if (!cmd->payload_len)
		return 0;
	if (cmd->payload_len > RIO_FS_GROUPS_MAX * sizeof(__le32))
		return -EMSGSIZE;
	folio = folio_alloc(GFP_KERNEL | __GFP_NOWARN, get_order(cmd->payload_len));
	if (!folio)
		return -ENOMEM;
	bvec_set_folio(&req->vec[req->nr++], folio, cmd->payload_len, 0);
	req->call.payload = (struct rio_buf){ .vec = req->vec, .nr = 1, .len = cmd->payload_len };
	return copy_from_user(folio_address(folio), u64_to_user_ptr(cmd->payload),
			      cmd->payload_len) ? -EFAULT : 0;
}

/* Brings the size and the cache in line with a change that succeeded. */
static void rio_change_apply(struct rio_inode *ri, const struct rio_fs_change_res *res,
			     const struct rio_effect *effect, const struct rio_wait *w)
{
	loff_t size = le64_to_cpu(res->attr.size), keep;

	spin_lock_bh(&ri->lock);
	keep = min(size, i_size_read(&ri->vfs));
	rio_attr_changed(ri, res, effect->sets_size);
	rio_cache_mark_stale(ri, effect->from, effect->to);
	spin_unlock_bh(&ri->lock);
	if (!effect->sets_size)
		return;

	/* Truncation would wait for reads, and could not be interrupted. */
	if (!rio_drain(ri, &ri->order.reads, w)) {
		truncate_pagecache(&ri->vfs, keep);
	} else {
		spin_lock_bh(&ri->lock);
		rio_cache_mark_stale(ri, keep, LLONG_MAX);
		spin_unlock_bh(&ri->lock);
	}
}

/* Runs the daemon's CALL ioctl. The caller must be one of @ri's users. */
int rio_change(struct rio_inode *ri, struct rio_backing_call *cmd, const struct rio_wait *w)
{
	struct rio_effect effect = {};
	int args_len = rio_change_parse(cmd, &effect);
	struct rio_ioreq *req;
	int err;

	if (args_len < 0)
		return args_len;
	req = rio_ioreq_alloc(ri, 1, GFP_KERNEL);
	if (!req)
		return -ENOMEM;
	rio_ioreq_prepare(req, cmd->procedure, rio_change_end);
	memcpy(req->args.change, &cmd->args, args_len);
	req->call.args_len = args_len;

	err = rio_change_copy_payload(req, cmd) ?:
	      rio_sync(ri, 0, LLONG_MAX, RIO_SYNC_COMMIT, w) ?: rio_ioreq_admit(req, w);
	if (err) {
		rio_change_free_payload(req);
		goto put;
	}

	err = rio_drain_before(ri, &ri->order.changes, req->order.seq, w) ?: rio_wait_settled(ri,
											      w);
	if (err) {
		rio_change_free_payload(req);
		rio_ioreq_retire(req);
		goto thaw;
	}

	err = rio_ioreq_run(req, w);
	if (!err) {
		cmd->res = req->res.change;
		rio_change_apply(ri, &cmd->res, &effect, w);
	} else if (err == -EINTR || err == -ETIME) {
		rio_change_abandon(req);
		goto put;
	}
thaw:
	spin_lock_bh(&ri->lock);
	rio_gate_thaw(ri);
	spin_unlock_bh(&ri->lock);
	/* If this fails, the range stays marked as stale for the next user. */
	if (!err && mapping_mapped(&ri->vfs.i_data))
		rio_cache_drop_stale(ri, w);
put:
	rio_ioreq_put(req);
	return err;
}
