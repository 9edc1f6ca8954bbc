// SPDX-License-Identifier: GPL-2.0
/*
 * Ending open state on the server. Nobody waits for that, so the ids of a short
 * while are sent together, where the server can take them so.
 */
#include <linux/slab.h>

#include "close.h"
#include "mount.h"
#include "wait.h"

#define RIO_CLOSE_DELAY	msecs_to_jiffies(20)

/**
 * struct rio_close_call - a CLOSE or a CLOSE_MANY
 * @call: its args are the first id, or all
 * @args: under the mount's close_lock, until it is no longer the mount's batch
 * @count: of ids
 * @mount: is kept busy, since the inodes may go before the call ends
 * @work: sends a batch, and sends it again singly if the server has refused it
 */
struct rio_close_call {
	struct rio_rpc_call call;
	struct rio_fs_close_many_args args;
	unsigned int count;
	struct rio_mount *mount;
	struct delayed_work work;
};

static void rio_close_free(struct rio_close_call *close)
{
	struct rio_mount *mount = close->mount;

	kfree(close);
	rio_mount_unbusy(mount);
}

static void rio_close_done(struct rio_rpc_call *call)
{
	struct rio_close_call *close = container_of(call, struct rio_close_call, call);

	/* A server of an earlier release has taken over. */
	if (call->error == -EOPNOTSUPP && call->procedure == RIO_FS_CLOSE_MANY)
		queue_delayed_work(rio_fuse_wq, &close->work, 0);
	else
		rio_close_free(close);
}

static void rio_close_submit(struct rio_close_call *close)
{
	rio_fs_call_init(&close->call, close->count > 1 ? RIO_FS_CLOSE_MANY : RIO_FS_CLOSE);
	close->call.args = &close->args;
	close->call.done = rio_close_done;
	if (rio_rpc_submit(close->mount->session, &close->call, GFP_NOWAIT))
		rio_close_free(close);
}

static struct rio_close_call *rio_close_alloc(struct rio_mount *mount)
{
	struct rio_close_call *close = kzalloc(sizeof(*close), GFP_NOFS | __GFP_NOFAIL);

	close->mount = mount;
	rio_mount_busy(mount);
	return close;
}

/* The caller keeps the mount alive. */
void rio_send_close_now(struct rio_mount *mount, u64 open_id)
{
	struct rio_close_call *close = rio_close_alloc(mount);

	close->args.open_ids[close->count++] = cpu_to_le64(open_id);
	rio_close_submit(close);
}

static void rio_close_work(struct work_struct *work)
{
	struct rio_close_call *close = container_of(to_delayed_work(work), struct rio_close_call,
						    work);
	struct rio_mount *mount = close->mount;
	unsigned int i;

	if (close->call.error) {
		for (i = 0; i < close->count; i++)
			rio_send_close_now(mount, le64_to_cpu(close->args.open_ids[i]));
		rio_close_free(close);
		return;
	}

	mutex_lock(&mount->close_lock);
	if (mount->closing == close)
		mount->closing = NULL;
	mutex_unlock(&mount->close_lock);
	rio_close_submit(close);
}

/* The same, but it may wait for others. */
void rio_send_close(struct rio_mount *mount, u64 open_id)
{
	struct rio_close_call *close;

	if (!READ_ONCE(mount->close_many)) {
		rio_send_close_now(mount, open_id);
		return;
	}

	mutex_lock(&mount->close_lock);
	close = mount->closing;
	if (!close || close->count == RIO_FS_CLOSE_MAX) {
		close = rio_close_alloc(mount);
		mount->closing = close;
		INIT_DELAYED_WORK(&close->work, rio_close_work);
		queue_delayed_work(rio_fuse_wq, &close->work, RIO_CLOSE_DELAY);
	}
	close->args.open_ids[close->count++] = cpu_to_le64(open_id);
	/* Not mod_delayed_work(), which would run a work again that has already begun. */
	if (close->count == RIO_FS_CLOSE_MAX && cancel_delayed_work(&close->work))
		queue_delayed_work(rio_fuse_wq, &close->work, 0);
	mutex_unlock(&mount->close_lock);
}
