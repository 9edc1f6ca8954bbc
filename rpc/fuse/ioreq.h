/* SPDX-License-Identifier: GPL-2.0 */
/* An I/O request: one call about a file, with its pages and its retries. */
#ifndef _RIO_FUSE_IOREQ_H
#define _RIO_FUSE_IOREQ_H

#include "dirty.h"
#include "inode.h"
#include "split.h"

struct rio_dio;

/**
 * struct rio_ioreq - one call about a file, and the pages that go with it
 * @call: belongs to the RPC layer from rio_ioreq_send() until @end
 * @ri: the file, which stays active while the request is on one of its lists
 * @node: for commit.c, in a list of writes that are not stable yet
 * @order: its place among the file's requests, from admission until it retires
 * @share: its claim on the session's slots
 * @ref: @end drops one reference
 * @end: runs once for each rio_ioreq_send(), possibly in softirq context
 * @error: for @end: 0 or a negative errno for the application
 * @count: for @end: bytes read or written
 * @mount: if set, the request counts as keeping it busy
 * @reserved: came from that mount's reserve
 * @abandoned: @end ran before the call settled
 * @cancelled: it must not be sent again; under @ri->lock
 * @given_up: rio_ioreq_run() has stopped waiting; under @ri->lock
 * @refusals: how often it has met a lack of memory or a lower payload limit
 * @retry: sends it again, or sends its next part
 * @split: see split.c
 * @answered: @end has run; rio_ioreq_run() waits for this
 * @verified: @verifier is set
 * @verifier: what a commit must return for this write to be safe
 * @args: of the call
 * @res: of the call
 * @dio: the direct I/O that this is part of, or NULL
 * @work: finishes a direct read
 * @batch: the writes that a commit covers
 * @ranges: writeback of a single folio: which of its bytes; NULL means all of @vec
 * @piece: what writeback is sending, when that is less than @vec
 * @pos: where in the file @vec starts
 * @len: bytes in @vec, or appended bytes that await a commit
 * @nr: entries in @vec
 * @vec: the pages
 */
struct rio_ioreq {
	struct rio_rpc_call call;
	struct rio_inode *ri;
	struct list_head node;
	struct rio_order_entry order;
	struct rio_share_entry share;
	refcount_t ref;
	void (*end)(struct rio_ioreq *req);
	int error;
	u32 count;
	struct rio_mount *mount;
	bool reserved;
	bool abandoned;
	bool cancelled;
	bool given_up;
	u8 refusals;
	bool answered;
	bool verified;
	struct delayed_work retry;
	struct rio_split split;
	__le64 verifier;
	union {
		struct rio_fs_io_args io;
		u8 change[sizeof_field(struct rio_backing_call, args)];
	} args;
	union {
		struct rio_fs_read_res read;
		struct rio_fs_change_res change;
	} res;
	struct rio_dio *dio;
	union {
		struct work_struct work;
		struct list_head batch;
		struct {
			struct rio_dirty *ranges;
			struct bio_vec piece;
		};
	};
	loff_t pos;
	u64 len;
	unsigned int nr;
	struct bio_vec vec[];
};

static inline struct folio *rio_ioreq_folio(const struct rio_ioreq *req, unsigned int i)
{
	return page_folio(req->vec[i].bv_page);
}

static inline bool rio_ioreq_moves_data(const struct rio_ioreq *req)
{
	return req->call.procedure == RIO_FS_READ ||
	       rio_fs_form_of(req->call.procedure)->data == RIO_FS_TEXT_DATA;
}

/* Where in its folio a segment starts. Its page need not be the first. */
static inline size_t rio_bvec_start(const struct bio_vec *bv)
{
	return folio_page_idx(page_folio(bv->bv_page), bv->bv_page) * PAGE_SIZE + bv->bv_offset;
}

static inline void rio_ioreq_set_io(struct rio_ioreq *req, loff_t pos, const struct bio_vec *vec,
				    unsigned int nr, u32 len)
{
	struct rio_buf buf = { .vec = vec, .nr = nr, .len = len };

	req->args.io.offset = cpu_to_le64(pos);
	req->args.io.count = cpu_to_le32(len);
	if (req->call.procedure == RIO_FS_READ)
		req->call.reply = buf;
	else
		req->call.payload = buf;
}

struct rio_ioreq *rio_ioreq_alloc(struct rio_inode *ri, unsigned int nr_vecs, gfp_t gfp);
struct rio_ioreq *rio_ioreq_reserve(struct rio_inode *ri, const struct rio_wait *w);
void rio_ioreq_put(struct rio_ioreq *req);
void rio_ioreq_put_write(struct rio_ioreq *req);
struct rio_ioreq *rio_ioreq_shrink(struct rio_ioreq *req);
bool rio_ioreq_next_extent(const struct rio_ioreq *req, loff_t pos, struct bio_vec *extent);
void rio_ioreq_prepare(struct rio_ioreq *req, u16 procedure, void (*end)(struct rio_ioreq *req));
int rio_ioreq_try_admit(struct rio_ioreq *req);
int rio_ioreq_admit(struct rio_ioreq *req, const struct rio_wait *w);
void rio_ioreq_send(struct rio_ioreq *req, gfp_t gfp);
void rio_ioreq_retire(struct rio_ioreq *req);
int rio_ioreq_run(struct rio_ioreq *req, const struct rio_wait *w);

#endif /* _RIO_FUSE_IOREQ_H */
