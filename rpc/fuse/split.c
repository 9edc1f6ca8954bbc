// SPDX-License-Identifier: GPL-2.0
/*
 * Reads and writes that are too long for the connection.
 *
 * An op is sized for the payload limit of its time, and a reconnect can lower
 * that. Such an op then goes in parts, one after another and each within one
 * segment, and its owner sees a single result. An append is only made shorter,
 * since the server chooses where each call's bytes go.
 */
#include "internal.h"

static struct rio_buf *rio_split_buf(struct rio_op *op)
{
	return op->call.procedure == RIO_FS_READ ? &op->call.reply : &op->call.payload;
}

static void rio_split_next_part(struct rio_op *op, u32 limit)
{
	struct rio_split *split = &op->split;
	const struct bio_vec *bv = split->whole.vec;
	u32 skip = split->done, len;

	for (; skip >= bv->bv_len; bv++)
		skip -= bv->bv_len;
	len = min3(bv->bv_len - skip, split->whole.len - split->done, limit);
	bvec_set_folio(&split->part, page_folio(bv->bv_page), len, rio_bvec_start(bv) + skip);
	rio_op_set_io(op, split->pos + split->done, &split->part, 1, len);
}

/* The call was refused for its length. Return: whether it is shorter now. */
bool rio_split_shorten(struct rio_op *op)
{
	u32 limit = rio_rpc_max_payload(op->ri->mount->session);
	struct rio_buf *buf = rio_split_buf(op);

	if (!rio_op_moves_data(op) || buf->len <= RIO_INLINE_MAX)
		return false;
	/* The limit may have risen again since the refusal. */
	if (limit >= buf->len)
		limit = buf->len / 2;

	if (op->call.procedure == RIO_FS_APPEND) {
		rio_op_set_io(op, 0, buf->vec, buf->nr, limit);
		return true;
	}
	if (!op->split.whole.len)
		op->split = (struct rio_split) {
			.whole = *buf,
			.pos = le64_to_cpu(op->args.io.offset),
		};
	rio_split_next_part(op, limit);
	return true;
}

/*
 * A call of @op has ended. Return: true if the next part is ready to be sent.
 * Otherwise the op describes all of its parts together.
 */
bool rio_split_advance(struct rio_op *op)
{
	struct rio_split *split = &op->split;
	bool writes = op->call.procedure == RIO_FS_WRITE;

	if (likely(!split->whole.len))
		return false;
	/* If the server restarted between two parts, the earlier one decides. */
	if (writes && !split->done)
		split->verifier = op->res.change.verifier;
	split->done += op->count;
	if (op->count == split->part.bv_len && split->done < split->whole.len) {
		rio_split_next_part(op, U32_MAX);
		return true;
	}

	if (writes)
		op->res.change.verifier = split->verifier;
	op->count = op->error ? 0 : split->done;
	/* A call that has failed may not have settled, and so is still rio's. */
	if (!op->error)
		rio_op_set_io(op, split->pos, split->whole.vec, split->whole.nr, split->whole.len);
	split->whole.len = 0;
	return false;
}
