/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Backing files for FUSE passthrough, whose I/O becomes calls to riofsd.
 *
 *	ioctl.c		the daemon's requests
 *	super.c		one pseudo file system for each mount
 *	inode.c		a file's life, and its background work
 *	file.c		the entry points that FUSE calls
 *	attr.c		whether the size and the cache are still right
 *	direct.c	direct I/O and appends, on the caller's pages
 *	read.c		filling the page cache
 *	write.c		changing it
 *	mmap.c		mapping it
 *	dirty.c		remembering which bytes changed
 *	writeback.c	sending those bytes
 *	commit.c	making them stable, or writing them again
 *	change.c	truncate and its kin
 *	ioreq.c		one call, and its order among the file's other calls
 *	split.c		calls that the connection has become too small for
 *	share.c		how many calls of one file, and of one kind, are in flight
 */
#ifndef _RIO_FUSE_INTERNAL_H
#define _RIO_FUSE_INTERNAL_H

#include <linux/fs.h>
#include <linux/mempool.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>
#include <linux/workqueue.h>
#include <rio/backing.h>
#include <rio/client.h>

#include "rio/stats.h"

/* The most that one read or write call carries. */
#define RIO_IO_MAX		SZ_1M
#define RIO_IO_MAX_PAGES	(RIO_IO_MAX / PAGE_SIZE)
/* Large enough to make folios cheap, and small enough for a bitmap of bytes. */
#define RIO_FOLIO_MAX		SZ_256K

/**
 * struct rio_shares - what a mount's requests hold of its session; arrays are by READ and WRITE
 * @lock: guards the rest and each struct rio_share. It nests inside an inode's.
 * @file_max: what one file may hold in each direction
 * @total_max: what all of them may
 * @used: what they do
 * @turns: files whose next request waits only for @used to fall
 * @lifted: the limits do not apply just now
 */
struct rio_shares {
	spinlock_t lock; /* taken in softirq context */
	unsigned int file_max;
	unsigned int total_max[2];
	unsigned int used[2];
	struct list_head turns[2];
	bool lifted;
};

/**
 * struct rio_share - what one file's reads, or its other requests, hold of the session
 * @used: the sum of their costs
 * @waiting: requests that are past a limit, oldest first
 * @turn: in the mount's turns
 */
struct rio_share {
	unsigned int used;
	struct list_head waiting;
	struct list_head turn;
};

/**
 * struct rio_mount - the kernel's half of one riofs mount
 * @session: shared with the daemon
 * @watcher: hears of the session's limits and of its end
 * @sb: owns this structure, and lives while any of the mount's files does
 * @mnt: owned by the daemon's descriptor
 * @reserve: full-size requests, for what must go on when memory is short
 * @shares: see share.c
 * @busy: active inodes, and requests that may outlive theirs; @sb outlives them
 * @held: pages kept in memory until a commit
 * @held_max: past this, writeback asks for stable writes
 * @attr_timeout: in jiffies
 * @io_max: bytes in a full-size call; it follows the session's limits
 * @max_size: of a file on the server
 * @sync: every write waits for stable storage
 * @aborted: the session has ended; set once
 * @name: for the log
 */
struct rio_mount {
	struct rio_rpc_session *session;
	struct rio_rpc_watcher watcher;
	struct super_block *sb;
	struct vfsmount *mnt;
	mempool_t reserve;
	struct rio_shares shares;
	atomic_t busy;
	atomic_long_t held;
	long held_max;
	unsigned long attr_timeout;
	u32 io_max;
	atomic64_t max_size;
	bool sync;
	bool aborted;
	char name[RIO_RPC_LABEL_MAX];
};

/**
 * struct rio_inode - one remote file
 * @vfs: its size and times change under @lock too
 * @mount: constant
 * @fh: constant
 * @wait: woken whenever a request leaves a list, settles or thaws the file
 * @work: queued under @lock, and only while @active
 * @shares: by READ and WRITE
 * @recovery_lock: held while requests from @lost turn into dirty folios again
 * @lock: guards all that follows, and is taken in softirq context
 * @active: the inode holds a reference to itself. It does from its first user
 *	until none is left, no call is in flight and all data is stable.
 * @opens: OPEN requests without their RELEASE
 * @users: those, backing files, and CALL requests in progress
 * @open_id: the server's open state, or 0
 * @readable: @read_grant allows reading; otherwise it only names the file
 * @user_writes: a user has opened the file for writing since it became active
 * @root_writes: root has
 * @user_wrote: a user has written since the last change of attributes; not locked
 * @setid: the file has a setuid or setgid bit
 * @read_grant: the newest for reading
 * @user_grant: the newest for writing, if @user_writes; otherwise it only names the file
 * @root_grant: root's newest, if @root_writes
 * @next_seq: numbers requests as they are admitted
 * @reads: requests in flight that change nothing, oldest first
 * @changes: the other requests in flight, oldest first
 * @unsettled: changes that were given up, and that the server may still run
 * @timed_out: a soft mount's time has run out, so waiting for those is pointless
 * @frozen: a truncate or the like has the file to itself
 * @uncommitted: finished writes that the server may yet lose
 * @lost: writes that it did lose
 * @held: pages of requests that are uncommitted, being committed or lost
 * @commits: in flight
 * @needed_until: unless 0, reclaim wants held pages back, and waits until this time
 * @rewrites: counts the commits that added to @lost
 * @failures: counts writes that failed for good
 * @failure: the last one's errno
 * @failing: no write has succeeded since
 * @discarded: bytes that those writes had, and that the log has yet to mention
 * @change: the server's change attribute, if nobody else has written
 * @changed_ns: when our last change finished
 * @stuck_ns: when a stat() last gave up waiting for our writes
 * @truncated_ns: when the last one that may have set the size did
 * @seen_ns: when the attributes last adopted were asked for
 * @invalid_ns: unless 0, attributes asked for after this time are needed
 * @checked: when the attributes were last checked, in jiffies
 * @stale_from: cached bytes from here
 * @stale_to: to here, exclusive, must go before the next use; 0 if none
 * @stale_seq: changes with that range
 */
struct rio_inode {
	struct inode vfs;
	struct rio_mount *mount;
	struct rio_fs_handle fh;
	wait_queue_head_t wait;
	struct delayed_work work;
	struct rio_share shares[2];
	struct mutex recovery_lock; /* outside folio locks */
	spinlock_t lock; /* inside folio locks */

	bool active;
	unsigned int opens;
	unsigned int users;
	u64 open_id;
	bool readable;
	bool user_writes;
	bool root_writes;
	bool user_wrote;
	bool setid;
	struct rio_fs_handle read_grant;
	struct rio_fs_handle user_grant;
	struct rio_fs_handle root_grant;

	u64 next_seq;
	struct list_head reads;
	struct list_head changes;
	unsigned int unsettled;
	bool timed_out;
	bool frozen;

	struct list_head uncommitted;
	struct list_head lost;
	unsigned long held;
	unsigned int commits;
	unsigned long needed_until;
	unsigned int rewrites;
	unsigned int failures;
	int failure;
	bool failing;
	u64 discarded;

	u64 change;
	u64 changed_ns;
	u64 stuck_ns;
	u64 truncated_ns;
	u64 seen_ns;
	u64 invalid_ns;
	unsigned long checked;
	loff_t stale_from;
	loff_t stale_to;
	unsigned int stale_seq;
};

static inline struct rio_inode *rio_inode(struct inode *inode)
{
	return container_of(inode, struct rio_inode, vfs);
}

static inline bool rio_aborted(const struct rio_inode *ri)
{
	return READ_ONCE(ri->mount->aborted);
}

static inline bool rio_is_dirty(struct rio_inode *ri)
{
	return mapping_tagged(&ri->vfs.i_data, PAGECACHE_TAG_DIRTY);
}

/* Whether the cache holds data that the server has not taken yet. */
static inline bool rio_has_unsent(struct rio_inode *ri)
{
	return rio_is_dirty(ri) || mapping_tagged(&ri->vfs.i_data, PAGECACHE_TAG_WRITEBACK);
}

/* Whether the cache holds data that is not yet stable on the server. */
static inline bool rio_has_unwritten(struct rio_inode *ri)
{
	if (rio_has_unsent(ri))
		return true;
	/* A write counts as held before its writeback ends. */
	smp_rmb();
	return READ_ONCE(ri->held);
}

struct rio_dio;
struct rio_dirty;

/**
 * struct rio_split - a read or write that goes in parts
 * @whole: its pages; empty while it goes in one piece
 * @pos: where in the file they start
 * @done: bytes that earlier parts have moved
 * @verifier: of the first part
 * @part: the one in flight
 */
struct rio_split {
	struct rio_buf whole;
	loff_t pos;
	u32 done;
	__le64 verifier;
	struct bio_vec part;
};

/**
 * struct rio_ioreq - one call about a file, and the pages that go with it
 * @call: the RPC layer's from rio_ioreq_send() until @end
 * @ri: stays while the request is on one of its lists
 * @node: in @ri->reads or @ri->changes; later in a list of uncommitted writes
 * @seq: its place there
 * @ref: one is for @end to drop
 * @end: runs once for each rio_ioreq_send(), possibly in softirq context
 * @error: for @end: 0 or a negative errno for the application
 * @count: for @end: bytes read or written
 * @mount: if set, the request counts as keeping it busy
 * @reserved: came from that mount's reserve
 * @abandoned: @end ran before the call settled
 * @cancelled: under @ri->lock
 * @given_up: rio_ioreq_run() has left; under @ri->lock
 * @refusals: how often it has met a lack of memory or a lower payload limit
 * @retry: sends it again, or sends its next part
 * @split: see split.c
 * @answered: for rio_ioreq_run()
 * @verified: @verifier is set
 * @waits: for its share; this and the next three are under the lock of the shares
 * @unsent: it waits, or stopped waiting with no call made
 * @cost: what it holds of its share
 * @share_node: in that share's list, while it waits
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
	u64 seq;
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
	bool waits;
	bool unsent;
	u8 cost;
	struct list_head share_node;
	struct delayed_work retry;
	struct rio_split split;
	__le64 verifier;
	union {
		struct rio_fs_io_args io;
		struct rio_fs_close_args close;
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

/**
 * struct rio_wait - how a task may be made to wait for the server
 * @state: TASK_KILLABLE for applications, TASK_INTERRUPTIBLE for the daemon,
 *	TASK_IDLE for the kernel's own threads
 * @timed: whether @deadline counts
 * @deadline: in jiffies
 */
struct rio_wait {
	unsigned int state;
	bool timed;
	unsigned long deadline;
};

#define RIO_WAIT_KILLABLE	(&(const struct rio_wait){ .state = TASK_KILLABLE })

static inline struct rio_wait rio_wait_for(unsigned int state, unsigned long timeout)
{
	return (struct rio_wait){ .state = state, .timed = true, .deadline = jiffies + timeout };
}

int rio_sleep(const struct rio_wait *w, long longest);

/* Return: 0 once @cond holds, -EINTR or -ETIME. */
#define rio_wait_event(w, wq, cond) ({						\
	const struct rio_wait *__w = (w);					\
	wait_queue_head_t *__wq = (wq);						\
	DEFINE_WAIT(__entry);							\
	int __err = 0;								\
										\
	do {									\
		prepare_to_wait(__wq, &__entry, __w->state);			\
	} while (!(cond) && !(__err = rio_sleep(__w, MAX_SCHEDULE_TIMEOUT)));	\
	finish_wait(__wq, &__entry);						\
	__err;									\
})

/* ioreq.c */
struct rio_ioreq *rio_ioreq_alloc(struct rio_inode *ri, unsigned int nr_vecs, gfp_t gfp);
struct rio_ioreq *rio_ioreq_reserve(struct rio_inode *ri, const struct rio_wait *w);
void rio_ioreq_put(struct rio_ioreq *req);
void rio_ioreq_prepare(struct rio_ioreq *req, u16 procedure, void (*end)(struct rio_ioreq *req));
void rio_ioreq_set_io(struct rio_ioreq *req, loff_t pos, const struct bio_vec *vec, unsigned int nr,
		      u32 len);
int rio_ioreq_try_admit(struct rio_ioreq *req);
int rio_ioreq_admit(struct rio_ioreq *req, const struct rio_wait *w);
void rio_ioreq_send(struct rio_ioreq *req, gfp_t gfp);
int rio_ioreq_run(struct rio_ioreq *req, const struct rio_wait *w);
void rio_ioreq_retire_locked(struct rio_ioreq *req);
void rio_ioreq_retire(struct rio_ioreq *req);
int rio_wait_settled(struct rio_inode *ri, const struct rio_wait *w);
int rio_wait_gate(struct rio_inode *ri, const struct rio_wait *w);
int rio_drain_before(struct rio_inode *ri, struct list_head *list, u64 seq,
		     const struct rio_wait *w);
int rio_drain(struct rio_inode *ri, struct list_head *list, const struct rio_wait *w);

/* split.c */
bool rio_split_shorten(struct rio_ioreq *req);
bool rio_split_advance(struct rio_ioreq *req);

/* super.c */
extern struct workqueue_struct *rio_fuse_wq;
struct rio_mount *rio_mount_create(struct rio_rpc_session *session, u32 attr_timeout_ms);
void rio_mount_sync(struct rio_mount *mount, const struct rio_wait *w);
void rio_mount_close(struct rio_mount *mount);
void rio_mount_unbusy(struct rio_mount *mount);

/* share.c */
void rio_shares_init(struct rio_shares *shares, unsigned int slots);
void rio_share_init(struct rio_share *share);
int rio_share_submit(struct rio_ioreq *req, gfp_t gfp);
void rio_share_done(struct rio_ioreq *req);
void rio_share_cancel(struct rio_ioreq *req);

/* inode.c */
void rio_inode_init(struct rio_inode *ri, struct rio_mount *mount);
struct rio_inode *rio_inode_get(struct rio_mount *mount, struct rio_fs_handle *fh);
struct rio_inode *rio_inode_find(struct rio_mount *mount, struct rio_fs_handle *fh);
void rio_inode_use(struct rio_inode *ri);
void rio_inode_unuse(struct rio_inode *ri);
void rio_open_add(struct rio_inode *ri, struct rio_backing_open *open);
int rio_open_release(struct rio_inode *ri);
void rio_inode_kick(struct rio_inode *ri);
void rio_inode_tick(struct rio_inode *ri);

/* file.c */
extern const struct file_operations rio_file_ops;
extern const struct address_space_operations rio_aops;

/* attr.c */
void rio_attr_merge(struct rio_inode *ri, struct rio_backing_seen *seen, bool opening);
void rio_attr_written(struct rio_ioreq *req);
void rio_attr_changed(struct rio_inode *ri, const struct rio_fs_change_res *res);
void rio_open_note_writer(struct rio_inode *ri);
void rio_attr_dirtied(struct rio_inode *ri, loff_t end);
void rio_attr_invalidate(struct rio_inode *ri);
void rio_attr_probe(struct rio_inode *ri);
void rio_cache_mark_stale(struct rio_inode *ri, loff_t from, loff_t to);
int rio_cache_drop_stale(struct rio_inode *ri, const struct rio_wait *w);
int rio_revalidate(struct rio_inode *ri, const struct rio_wait *w);
int rio_revalidate_for_read(struct rio_inode *ri);

/* direct.c */
ssize_t rio_direct_read(struct kiocb *iocb, struct iov_iter *to);
ssize_t rio_direct_write(struct kiocb *iocb, struct iov_iter *from);
ssize_t rio_append(struct kiocb *iocb, struct iov_iter *from);
void rio_direct_cancel_orphans(struct rio_inode *ri);

/* read.c */
int rio_read_folio(struct file *file, struct folio *folio);
void rio_readahead(struct readahead_control *rac);

/* write.c */
ssize_t rio_buffered_write(struct kiocb *iocb, struct iov_iter *from);

/* mmap.c */
int rio_file_mmap(struct file *file, struct vm_area_struct *vma);
void rio_mmap_release(struct rio_inode *ri);

/* dirty.c */
void rio_dirty_range(struct folio *folio, size_t from, size_t to);
void rio_dirty_first_run(const struct rio_dirty *dirty, size_t *from, size_t *to);
bool rio_dirty_span(struct folio *folio, size_t *from, size_t *to);
struct rio_dirty *rio_dirty_take(struct folio *folio);
void rio_dirty_free(struct rio_dirty *dirty);
void rio_invalidate_folio(struct folio *folio, size_t offset, size_t len);
bool rio_release_folio(struct folio *folio, gfp_t gfp);

/**
 * struct rio_wb_pass - one pass of writeback over a file
 * @from: the first byte wanted
 * @to: the last
 * @wbc: the flusher's budget and mode; NULL to write everything
 * @stable: RIO_FS_IO_* for every call
 * @stable_alone: the same for a call that turns out to be the only one
 * @calls: out: calls sent
 * @stable_calls: out: those of them that need no commit
 */
struct rio_wb_pass {
	loff_t from;
	loff_t to;
	struct writeback_control *wbc;
	u32 stable;
	u32 stable_alone;
	unsigned int calls;
	unsigned int stable_calls;
};

/* writeback.c */
int rio_writeback(struct rio_inode *ri, struct rio_wb_pass *pass, const struct rio_wait *w);
int rio_write_for_stat(struct rio_inode *ri);
int rio_writepages(struct address_space *mapping, struct writeback_control *wbc);
int rio_launder_folio(struct folio *folio);
bool rio_ioreq_next_extent(const struct rio_ioreq *req, loff_t pos, struct bio_vec *extent);
void rio_loss_record(struct rio_ioreq *req, int error);
void rio_ioreq_put_write(struct rio_ioreq *req);

/* commit.c */
#define RIO_SYNC_COMMIT		BIT(0)	/* to stable storage, not just to the server */
#define RIO_SYNC_ALWAYS		BIT(1)	/* even if this client wrote nothing */
#define RIO_SYNC_METADATA	BIT(2)
#define RIO_SYNC_STABLE		BIT(3)	/* by stable writes, however many */

void rio_commit_hold(struct rio_ioreq *req);
void rio_commit_later(struct rio_ioreq *req);
void rio_commit_start(struct rio_inode *ri, const struct rio_wait *w);
void rio_commit_for_reclaim(struct folio *folio, gfp_t gfp);
bool rio_commit_recover(struct rio_inode *ri);
int rio_sync(struct rio_inode *ri, loff_t from, loff_t to, unsigned int flags,
	     const struct rio_wait *w);
int rio_sync_cache(struct rio_inode *ri, loff_t from, loff_t to, const struct rio_wait *w);

/* change.c */
int rio_change(struct rio_inode *ri, struct rio_backing_call *cmd, const struct rio_wait *w);

#endif /* _RIO_FUSE_INTERNAL_H */
