// SPDX-License-Identifier: GPL-2.0
/*
 * Reads and writes that are too long for the connection.
 *
 * A request is sized for the current payload limit, and a reconnect can lower
 * that. Such a request then goes in parts, one after another and each within
 * one segment, and its owner sees a single result. An append is only made
 * shorter, since the server chooses where each call's bytes go.
 */
#include "ioreq.h"

static struct rio_buf *rio_split_buf(struct rio_ioreq *req)
{
	return req->call.procedure == RIO_FS_READ ? &req->call.reply : &req->call.payload;
}

static void rio_split_next_part(struct rio_ioreq *req, u32 limit)
{
	struct rio_split *split = &req->split;
	const struct bio_vec *bv = split->whole.vec;
	u32 skip = split->done, len;

	for (; skip >= bv->bv_len; bv++)
		skip -= bv->bv_len;
	len = min3(bv->bv_len - skip, split->whole.len - split->done, limit);
	bvec_set_folio(&split->part, page_folio(bv->bv_page), len, rio_bvec_start(bv) + skip);
	rio_ioreq_set_io(req, split->pos + split->done, &split->part, 1, len);
}

/* The call was refused for its length. Return: whether it is shorter now. */
bool rio_split_shorten(struct rio_ioreq *req)
{
	u32 limit = rio_rpc_max_payload(req->ri->mount->session);
	struct rio_buf *buf = rio_split_buf(req);

	if (!rio_ioreq_moves_data(req) || buf->len <= RIO_INLINE_MAX)
		return false;
	/* The limit may have risen again since the refusal. */
	if (limit >= buf->len)
		limit = buf->len / 2;

	if (req->call.procedure == RIO_FS_APPEND) {
		rio_ioreq_set_io(req, 0, buf->vec, buf->nr, limit);
		return true;
	}
	if (!req->split.whole.len)
		req->split = (struct rio_split) {
			.whole = *buf,
			.pos = le64_to_cpu(req->args.io.offset),
		};
	rio_split_next_part(req, limit);
	return true;
}

/*
 * A call of @req has ended. Return: true if the next part is ready to be sent.
 * Otherwise the request describes all of its parts together.
 */
bool rio_split_advance(struct rio_ioreq *req)
{
	struct rio_split *split = &req->split;
	bool writes = req->call.procedure == RIO_FS_WRITE;

	if (likely(!split->whole.len))
		return false;
	/* Keep the first verifier, so that a restart between two parts counts as a loss. */
	if (writes && !split->done)
		split->verifier = req->res.change.verifier;
	split->done += req->count;
	if (req->count == split->part.bv_len && split->done < split->whole.len) {
		rio_split_next_part(req, U32_MAX);
		return true;
	}

	if (writes)
		req->res.change.verifier = split->verifier;
	req->count = req->error ? 0 : split->done;
	/* A failed call may not have settled, and until then it belongs to the RPC layer. */
	if (!req->error)
		rio_ioreq_set_io(req, split->pos, split->whole.vec, split->whole.nr,
				 split->whole.len);
	split->whole.len = 0;
	return false;
}
