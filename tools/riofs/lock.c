// SPDX-License-Identifier: GPL-2.0
/* FUSE's requests for fcntl() and flock() locks. */
#include <fcntl.h>
#include <sys/file.h>

#include "caller.h"
#include "holder.h"
#include "ops.h"

static const struct range no_lock = { .end = RIO_FS_LOCK_EOF, .type = RIO_FS_LOCK_UNLOCK };

static struct range range_of(const struct flock *lock)
{
	return (struct range){
		.start = lock->l_start,
		.end = lock->l_len ? (uint64_t)lock->l_start + lock->l_len - 1 : RIO_FS_LOCK_EOF,
		.type = lock->l_type == F_RDLCK ? RIO_FS_LOCK_READ :
			lock->l_type == F_WRLCK ? RIO_FS_LOCK_WRITE : RIO_FS_LOCK_UNLOCK,
		.pid = lock->l_pid,
	};
}

static int unlock(struct file *file, struct owner owner, const struct range *range)
{
	return holder_has_locks(file->node, owner) ? holder_set(file, owner, range, false) : 0;
}

static int take(fuse_req_t req, struct file *file, struct owner owner, const struct range *range,
		bool wait)
{
	int err;

	if (wait) {
		caller_heed_signals(req, true);
		err = holder_set(file, owner, range, true);
		caller_heed_signals(req, false);
		return err;
	}

	/* close() does not wait for the RELEASE that drops an open file's locks. */
	holders_await_release(file);
	return holder_set(file, owner, range, false);
}

static void set(fuse_req_t req, struct file *file, struct owner owner, struct range range,
		bool wait)
{
	int err;

	if (range.type == RIO_FS_LOCK_UNLOCK)
		return reply_status(req, unlock(file, owner, &range));
	err = take(req, file, owner, &range, wait);
	if (!err) {
		/* The lock is held, so a signal that came too late must not make this fail. */
		caller_forgive();
		node_expire(file->node);
		node_refresh_in_kernel(file->node, false);
	}
	reply_status(req, err);
}

void op_setlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi, struct flock *lock,
	      int wait)
{
	(void)id;
	set(req, file_of(fi), (struct owner){ .id = fi->lock_owner }, range_of(lock), wait);
}

void op_flock(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi, int operation)
{
	struct range range = no_lock;

	(void)id;
	if (!(operation & LOCK_UN))
		range.type = operation & LOCK_EX ? RIO_FS_LOCK_WRITE : RIO_FS_LOCK_READ;
	range.pid = fuse_req_ctx(req)->pid;
	set(req, file_of(fi), (struct owner){ fi->lock_owner, true }, range, !(operation & LOCK_NB));
}

void op_getlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *fi, struct flock *lock)
{
	struct range range = range_of(lock);
	struct call c;
	uint64_t start, end;
	int err;

	(void)id;
	lock_prepare(&c, &file_of(fi)->remote.grant, (struct owner){ .id = fi->lock_owner }, &range);
	c.proc = RIO_FS_GETLK;
	err = call_run(&c);
	if (err)
		return reply_status(req, err);

	start = le64toh(c.res.lock.start);
	end = le64toh(c.res.lock.end);
	lock->l_type = c.res.lock.type == htole32(RIO_FS_LOCK_READ) ? F_RDLCK :
		       c.res.lock.type == htole32(RIO_FS_LOCK_WRITE) ? F_WRLCK : F_UNLCK;
	lock->l_start = (off_t)start;
	lock->l_len = end == RIO_FS_LOCK_EOF ? 0 : (off_t)(end - start + 1);
	lock->l_pid = (pid_t)le32toh(c.res.lock.pid);
	fuse_reply_lock(req, lock);
}

void locks_flush(struct file *file, uint64_t owner)
{
	unlock(file, (struct owner){ .id = owner }, &no_lock);
	holders_expect_release(file);
}

/* These are flock() and open file description locks. FUSE names neither's owner reliably. */
void locks_release(struct file *file)
{
	struct owner owner;

	while (holder_find_through(file, &owner))
		holder_set(file, owner, &no_lock, false);
}
