// SPDX-License-Identifier: GPL-2.0
/*
 * Takes a call from its handle to its handler: the key's rights, the MAC, the
 * export's bounds, the user's identity, and the choice of thread.
 *
 * Waking a worker costs more than a small operation, so a call that cannot wait
 * for a disk is first tried on the event loop. Whatever finds that it would
 * wait after all returns NEED_WORKER before it has changed anything, and a
 * worker starts again from the top.
 */
#include <string.h>
#include <unistd.h>

#include "access.h"
#include "change.h"
#include "claim.h"
#include "creds.h"
#include "desc.h"
#include "dispatch.h"
#include "folder.h"
#include "handlers.h"
#include "held.h"
#include "open.h"
#include "stable.h"

enum {
	AS_USER		= 1 << 0,	/* the handler starts as the calling user */
	NO_FILE		= 1 << 1,	/* a call by a user whose handle is not opened */
	LOOP_MEMORY	= 1 << 2,	/* tried on the loop if the export is in memory */
	LOOP_LOCAL	= 1 << 3,	/* ... if it is a local file system */
	LOOP_ALWAYS	= 1 << 4,
	SYNCS		= 1 << 5,	/* it changes nothing, but waits for what was changed */
};

#define ASKS		(AS_USER | LOOP_MEMORY)
#define R		RIO_FS_OPEN_READ
#define W		RIO_FS_OPEN_WRITE

/* How a procedure is served. One that lacks its line here does not compile. */
struct proc {
	int (*handler)(struct op *op);
	unsigned int flags;
	unsigned int needs;	/* the rights that the grant must have */
};

static const struct proc
	serve_MOUNT		= { do_mount, NO_FILE, 0 },
	serve_LOOKUP		= { do_lookup, AS_USER | LOOP_LOCAL, 0 },
	serve_GETATTR		= { do_getattr, LOOP_MEMORY, 0 },
	serve_SETATTR		= { do_setattr, LOOP_MEMORY, 0 },
	serve_ACCESS		= { do_access, ASKS, 0 },
	serve_READLINK		= { do_readlink, LOOP_MEMORY, 0 },
	serve_STATFS		= { do_statfs, LOOP_MEMORY, 0 },
	serve_READDIR		= { do_readdir, AS_USER, 0 },
	serve_OPEN		= { do_open, ASKS, 0 },
	serve_CREATE		= { do_create, ASKS, 0 },
	serve_MKNOD		= { do_make, ASKS, 0 },
	serve_MKDIR		= { do_make, ASKS, 0 },
	serve_SYMLINK		= { do_make, ASKS, 0 },
	serve_LINK		= { do_link, 0, 0 },
	serve_UNLINK		= { do_remove, ASKS, 0 },
	serve_RMDIR		= { do_remove, ASKS, 0 },
	serve_RENAME		= { do_rename, LOOP_MEMORY, 0 },
	serve_GETXATTR		= { do_getxattr, ASKS, 0 },
	serve_LISTXATTR		= { do_getxattr, ASKS, 0 },
	serve_SETXATTR		= { do_setxattr, AS_USER, 0 },
	serve_REMOVEXATTR	= { do_setxattr, AS_USER, 0 },
	serve_FSYNCDIR		= { do_fsyncdir, LOOP_MEMORY | SYNCS, 0 },
	serve_FEATURES		= { do_features, NO_FILE | LOOP_ALWAYS, 0 },
	serve_SYNC		= { do_sync, LOOP_MEMORY | SYNCS, 0 },
	serve_READ		= { do_read, LOOP_LOCAL, R },
	serve_WRITE		= { do_write, LOOP_MEMORY, W },
	serve_APPEND		= { do_write, LOOP_MEMORY, W },
	serve_COMMIT		= { do_commit, LOOP_MEMORY | SYNCS, 0 },
	serve_FGETATTR		= { do_getattr, LOOP_LOCAL, 0 },
	serve_FSETATTR		= { do_fsetattr, 0, W },
	serve_FALLOCATE		= { do_fallocate, 0, W },
	serve_COPY		= { do_copy, 0, W },
	serve_SEEK		= { do_seek, 0, 0 },
	serve_CLOSE		= { do_close, LOOP_ALWAYS, 0 },
	serve_LOCK		= { do_lock, LOOP_ALWAYS, 0 },
	serve_GETLK		= { do_getlk, LOOP_ALWAYS, 0 },
	serve_RECLAIM_DONE	= { do_reclaim_done, LOOP_ALWAYS, 0 },
	serve_RECOVER		= { do_recover, LOOP_ALWAYS, 0 },
	serve_LOCK_WAKEUPS	= { do_lock_wakeups, LOOP_ALWAYS, 0 },
	serve_LOCK_WITHDRAW	= { do_lock_withdraw, LOOP_ALWAYS, 0 },
	serve_CLOSE_MANY	= { do_close_many, LOOP_ALWAYS, 0 },
	serve_RENEW		= { do_renew, LOOP_ALWAYS, 0 },
	serve_RECALLS		= { do_recalls, LOOP_ALWAYS, 0 },
	serve_EXPORTS		= { do_exports, LOOP_ALWAYS, 0 };

#define SERVE(name, number, ...)	[number] = &serve_##name,

static const struct proc *const procs[] = { RIO_FS_PROCEDURES(SERVE) };

static bool changes(const struct op *op)
{
	return op->req.form->effect != RIO_FS_CHANGES_NONE;
}

static int run_handler(struct op *op, const struct proc *proc)
{
	struct claim claim;
	int err;

	if (op->req.form->effect != RIO_FS_CHANGES_NAMES || !op->export->watched)
		return proc->handler(op);
	err = claim_names(&claim, op);
	if (err)
		return err;
	err = proc->handler(op);
	claim_release(&claim);
	return err;
}

/* Any credentials will do here, since a failure only sends the call the long way. */
static struct desc *find_folder(struct op *op)
{
	struct desc *folder = folder_find(op);

	if (folder && !fstat(folder->fd, &op->st) && op->st.st_nlink &&
	    export_contains(op->export, folder->fd, &op->st, &op->fid))
		return folder;
	desc_put(folder);
	return NULL;
}

static int run_by_user(struct op *op, const struct proc *proc)
{
	struct desc *folder;
	int err;

	if (!on_worker() && op->req.proc == RIO_FS_LOOKUP && (op->uid || op->gid ||
							      !op->export->in_memory))
		return lookup_on_loop(op);
	/* The loop cannot act as anyone else, so save it the trouble of trying. */
	if (!on_worker() && (proc->flags & AS_USER || changes(op)) && (op->uid || op->gid))
		return NEED_WORKER;

	folder = proc->flags & AS_USER ? find_folder(op) : NULL;
	op->fd = folder ? folder->fd : op_open_handle(op, &op->handle, &op->st);
	if (op->fd < 0)
		return op->fd;
	if (!folder && proc->flags & AS_USER && S_ISDIR(op->st.st_mode) && op->export->local)
		folder_offer(op);

	err = proc->flags & AS_USER ? op_become(op) : 0;
	err = err ?: run_handler(op, proc);
	if (folder)
		desc_put(folder);
	else
		close(op->fd);
	return err;
}

static int run_on_file(struct op *op, const struct proc *proc)
{
	unsigned int needs = proc->needs;
	int err = 0;

	if (!op->node)
		err = open_use(op->client, le64toh(op->req.args.file.open_id), op->export,
			       &op->handle, &op->node);
	if (err)
		return err;
	if (op->req.proc == RIO_FS_READ && !op->req.args.io.count)
		needs = 0;
	if (needs & ~op->handle.rights)
		return -EBADF;
	if (!op->desc)
		err = desc_get(op->node, op->export, needs, &op->desc);
	if (err)
		return err;
	op->fd = op->desc->fd;
	return proc->handler(op);
}

static int run_on_node(struct op *op, const struct proc *proc)
{
	int err;

	if (!op->node) {
		if (!op->handle.rights)
			return -EBADF;
		err = handle_verify(op->export, &op->handle, op->client->key_name);
		if (err)
			return err;
		op->node = node_get(&op->fid);
	}
	return op->node ? proc->handler(op) : -ENOMEM;
}

static int run(struct op *op)
{
	const struct proc *proc = procs[op->req.proc];

	changes_note_start();
	switch (op->req.form->family) {
	case RIO_FS_FAMILY_USER:
		return proc->flags & NO_FILE ? proc->handler(op) : run_by_user(op, proc);
	case RIO_FS_FAMILY_OPEN:
		return run_on_file(op, proc);
	case RIO_FS_FAMILY_GRANT:
		return run_on_node(op, proc);
	default:
		return proc->handler(op);
	}
}

static void run_on_worker(struct job *job)
{
	struct op *op = container_of(job, struct op, job);
	int err = run(op);

	if (err != OP_WAITS)
		op_finish(op, err);
}

static bool is_unlock(const struct op *op)
{
	return op->req.proc == RIO_FS_LOCK &&
	       le32toh(op->req.args.lock.lock.type) == RIO_FS_LOCK_UNLOCK;
}

static int judge_or_hold(struct op *op)
{
	for (;;) {
		unsigned int generation = access_generation();
		int err = access_handle(op, le32toh(op->handle.export_id));

		if (err != LEFT_OUT)
			return err;
		/* An unlock needs no rights, only the export's key. */
		if (op->export && is_unlock(op))
			return -EACCES;
		if (held_add(op, generation))
			return OP_WAITS;
	}
}

/* Makes the checks that need no verified handle. The args of all such calls start with one. */
static int admit(struct op *op)
{
	int err;

	handle_decode(&op->handle, &op->req.args.user.fh);
	err = judge_or_hold(op);
	if (err && err != -EACCES)
		return err;
	handle_fid(op->export, &op->handle, &op->fid);
	op->verifier = verifier_of(op);
	op_identify(op);

	/* Always allow an unlock, or a key that has lost its rights would block other clients. */
	if (is_unlock(op))
		return 0;
	if (err)
		return err;
	if (changes(op) && op->rights.read_only)
		return -EROFS;
	return op_outranked_by(op, &op->handle) ? -EACCES : 0;
}

static bool try_on_loop(const struct op *op, const struct proc *proc)
{
	return proc->flags & LOOP_ALWAYS ||
	       (proc->flags & LOOP_LOCAL && op->export->local) ||
	       (proc->flags & LOOP_MEMORY && op->export->in_memory);
}

static bool only_reads(const struct op *op, const struct proc *proc)
{
	if (op->req.proc == RIO_FS_OPEN)
		return !(le32toh(op->req.args.open.flags) & RIO_FS_OPEN_TRUNC);
	return !changes(op) && !(proc->flags & SYNCS);
}

/* On the event loop, with op->req parsed. */
void dispatch_start(struct op *op)
{
	const struct proc *proc = procs[op->req.proc];
	int err;

	/* Before the rights are copied, so that a reload which changes them denies it a lease. */
	op->lease_clock = lease_clock();
	if (op->req.proc == RIO_FS_MOUNT) {
		err = run(op);
	} else {
		err = op->req.form->family == RIO_FS_FAMILY_SESSION ? 0 : admit(op);
		err = err ?: try_on_loop(op, proc) ? run(op) : NEED_WORKER;
	}

	if (err == NEED_WORKER) {
		op->job.run = run_on_worker;
		op->job.key = fid_hash(&op->fid);
		op->job.owner = op->client;
		op->job.only_reads = only_reads(op, proc);
		pool_submit(export_pool(op->export), &op->job);
	} else if (err != OP_WAITS) {
		op_finish(op, err);
	}
}

/*
 * Cancels a call that is still waiting for a worker, which on a hung disk could take for ever. A
 * call that has a worker runs to its end. Returns whether it has answered the call.
 */
bool dispatch_cancel(struct op *op)
{
	if (op->job.run != run_on_worker || !pool_withdraw(export_pool(op->export), &op->job))
		return false;
	op->waiter.cancelled = true;
	op_finish(op, -EINTR);
	return true;
}

/* Returns a hash of the file that a call's unchecked @args name, or 0. */
uint64_t dispatch_file_key(const void *args, size_t args_len)
{
	struct handle handle;
	struct fid fid = {};

	if (args_len < sizeof(struct rio_fs_handle))
		return 0;
	handle_decode(&handle, args);
	fid.dev = handle.export_id;
	memcpy(fid.bytes, handle.bytes, FID_MAX);
	return fid_hash(&fid);
}
