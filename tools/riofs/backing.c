// SPDX-License-Identifier: GPL-2.0
/* The kernel's data path. <rio/backing.h> says what each request has to do. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "caller.h"
#include "clock.h"
#include "data.h"
#include "mount.h"
#include "session.h"

#define HEAD(arg, handle, bits) \
	((struct rio_backing_file){ .size = sizeof(arg), .flags = (bits), .fh = (handle) })

#ifdef FUSE_CAP_PASSTHROUGH

static int mount_fd = -1;
static bool module_has_close;

/* Stopping or tracing the daemon interrupts a wait too. Every request can be repeated. */
static int ask(unsigned long request, void *arg)
{
	int ret;

	do {
		ret = ioctl(mount_fd, request, arg);
	} while (ret < 0 && errno == EINTR && !caller_gave_up());
	if (ret < 0 && errno == ETIME && caller_gave_up())
		return -EINTR;
	return ret < 0 ? -errno : ret;
}

static void backing_release(struct file *file)
{
	struct rio_backing_file arg = HEAD(arg, file->node->fh, 0);

	ask(RIO_BACKING_RELEASE, &arg);
}

static void backing_recount(struct node *node, unsigned int opens)
{
	struct rio_backing_recount arg = { .file = HEAD(arg, node->fh, 0), .opens = opens };

	ask(RIO_BACKING_RECOUNT, &arg);
}

/* Takes over @fd. Another open may have been quicker. */
static int register_backing(fuse_req_t req, struct node *node, int fd)
{
	int id;

	pthread_mutex_lock(&node->lock);
	id = node->backing_id ?: fuse_passthrough_open(req, fd);
	if (id > 0) {
		STORE_SET(node->stored->backing_id, id);
		node->backing_id = id;
	}
	pthread_mutex_unlock(&node->lock);
	close(fd);
	return id > 0 ? 0 : -EIO;
}

/* If this fails, the data is read as usual. */
static void fill_cache(struct file *file, const struct rio_backing_seen *seen)
{
	struct rio_backing_fill arg = {
		.file = HEAD(arg, file->node->fh, 0),
		.seen = *seen,
		.data = (uintptr_t)file->data,
	};

	ask(RIO_BACKING_FILL, &arg);
	free(atomic_exchange(&file->data, NULL));
}

static int backing_open(fuse_req_t req, struct file *file, const struct rio_backing_seen *seen,
			struct fuse_file_info *fi)
{
	struct node *node = file->node;
	bool has_id = node->backing_id;
	unsigned int flags = (file->reads ? RIO_BACKING_OPEN_READ : 0) |
			     (file->writes ? RIO_BACKING_OPEN_WRITE : 0) |
			     (file->opener || mnt.squashed ? 0 : RIO_BACKING_OPEN_ROOT) |
			     (file->cached ? RIO_BACKING_OPEN_LENT : 0) |
			     (has_id ? 0 : RIO_BACKING_OPEN_FD);
	struct rio_backing_open arg = {
		.file = HEAD(arg, node->fh, flags),
		.grant = file->remote.grant,
		.seen = *seen,
		.open_id = le64toh(file->remote.open_id),
	};
	int fd = ask(RIO_BACKING_OPEN, &arg);

	if (fd < 0)
		return fd;
	if (!has_id && register_backing(req, node, fd)) {
		backing_release(file);
		return -EIO;
	}
	if (file->data)
		fill_cache(file, seen);
	file->remote.open_id = htole64(arg.open_id);
	file->errors = arg.errors;
	fi->backing_id = node->backing_id;
	return 0;
}

/* The kernel keeps or drops the file's cache by itself. */
static void backing_forget(fuse_req_t req, struct node *node)
{
	if (node->backing_id)
		fuse_passthrough_close(req, node->backing_id);
}

static void backing_correct(struct node *node, struct rio_backing_seen *seen)
{
	struct rio_backing_attr arg = { .file = HEAD(arg, node->fh, 0), .seen = *seen };

	if (node->backing_id && !ask(RIO_BACKING_ATTR, &arg))
		seen->attr = arg.seen.attr;
}

/* If this fails, as it does with an older module, the times stay a guess. */
static void backing_send_dirty(struct node *node)
{
	struct rio_backing_sync arg = { .file = HEAD(arg, node->fh, RIO_BACKING_SYNC_TIMES) };

	if (node->backing_id)
		ask(RIO_BACKING_SYNC, &arg);
}

/*
 * A caller that has already given up is not signalled again until the next tick of
 * caller.c, so its request gets a timeout instead.
 */
static uint32_t patience_ms(void)
{
	return caller_gave_up() ? 1 : 0;
}

static int backing_sync(struct file *file, unsigned int flags)
{
	struct rio_backing_sync arg = {
		.file = HEAD(arg, file->node->fh, flags),
		.timeout_ms = patience_ms(),
		.errors = file->errors,
	};
	int err = ask(RIO_BACKING_SYNC, &arg);

	if (flags & RIO_BACKING_SYNC_LOSSES)
		file->errors = arg.errors;
	return err;
}

static int backing_commit_writes(const struct rio_fs_handle *fh)
{
	struct rio_backing_sync arg = {
		.file = HEAD(arg, *fh, RIO_BACKING_SYNC_SETTLE),
		.timeout_ms = patience_ms(),
	};
	int err = ask(RIO_BACKING_SYNC, &arg);

	return err == -ENOENT ? 0 : err;
}

static int backing_change(struct node *node, struct call *c)
{
	struct rio_backing_call arg = { .file = HEAD(arg, node->fh, 0), .procedure = c->proc };
	char *payload = NULL;
	ssize_t len = 0;
	int err;

	if (c->proc == RIO_FS_SETATTR) {
		if (!node->backing_id && !(le32toh(c->args.setattr.set.valid) & RIO_FS_SET_SIZE))
			return call_run(c);
		len = call_pack(c, &payload);
		if (len < 0)
			return (int)len;
	}
	arg.payload = (uintptr_t)payload;
	arg.payload_len = len;
	memcpy(&arg.args, &c->args, sizeof(arg.args));

	c->asked_ns = now_ns();
	err = ask(RIO_BACKING_CALL, &arg);
	c->res.change = arg.res;
	free(payload);
	return err;
}

static const struct data_path backing_path = {
	.open = backing_open,
	.release = backing_release,
	.recount = backing_recount,
	.forget = backing_forget,
	.correct = backing_correct,
	.send_dirty = backing_send_dirty,
	.sync = backing_sync,
	.commit_writes = backing_commit_writes,
	.change = backing_change,
};

/* An older module refuses them, and then a write past the limit fails only when it is sent. */
int backing_apply_rules(void)
{
	bool close_many = store->features & RIO_FS_FEATURE_CLOSE_MANY;
	struct rio_backing_rules arg = {
		.size = sizeof(arg),
		.flags = RIO_BACKING_RULES_TIMEOUT | (mnt.sync ? RIO_BACKING_RULES_SYNC : 0) |
			 (store->features & RIO_FS_FEATURE_DIRECT ? RIO_BACKING_RULES_DIRECT : 0) |
			 (close_many && module_has_close ? RIO_BACKING_RULES_CLOSE_MANY : 0),
		.max_size = store->max_size ?: INT64_MAX,
		.attr_timeout_ms = mnt.file_cache_ns / NS_PER_MS,
	};

	return mount_fd < 0 ? 0 : ask(RIO_BACKING_RULES, &arg);
}

int backing_fd(void)
{
	return mount_fd;
}

bool backing_can_lend(void)
{
	return mount_fd < 0 || module_has_close;
}

static int ask_close(const struct rio_fs_handle *fh, uint64_t open_id)
{
	struct rio_backing_close arg = { .file = HEAD(arg, *fh, 0), .open_id = open_id };

	return ask(RIO_BACKING_CLOSE, &arg);
}

bool backing_close(const struct rio_fs_handle *fh, __le64 open_id)
{
	return mount_fd >= 0 && !ask_close(fh, le64toh(open_id));
}

static void use_backing_path(void)
{
	module_has_close = ask_close(&node_of(FUSE_ROOT_ID)->fh, 0) == -EINVAL;
	data_path = &backing_path;
}

int backing_resume(void)
{
	if (store->passthrough) {
		mount_fd = FD_BACKING;
		use_backing_path();
	}
	return 0;
}

const char *backing_start(void)
{
	struct rio_backing_mount arg = {
		.size = sizeof(arg),
		.session = session.handle,
		.attr_timeout_ms = mnt.file_cache_ns / NS_PER_MS,
	};

	mount_fd = ioctl(rio_fd(session.rio), RIO_BACKING_MOUNT, &arg);
	if (mount_fd >= 0 && mnt.sync && backing_apply_rules()) {
		close(mount_fd);
		mount_fd = -1;
		return "this rio.ko is too old for the option sync";
	}
	if (mount_fd >= 0) {
		use_backing_path();
		return NULL;
	}
	if (errno == EOPNOTSUPP)
		return "rio.ko was built without CONFIG_RIO_FUSE";
	return errno == EPERM ? "it needs CAP_SYS_ADMIN" : strerror(errno);
}

void backing_negotiate(struct fuse_conn_info *conn)
{
	if (mount_fd < 0)
		return;
	if (conn->capable & FUSE_CAP_PASSTHROUGH) {
		conn->want |= FUSE_CAP_PASSTHROUGH;
		return;
	}
	close(mount_fd);
	mount_fd = -1;
	data_path = &daemon_path;
}

#else

const char *backing_start(void)
{
	return "riofs was built with a libfuse older than 3.17";
}

void backing_negotiate(struct fuse_conn_info *conn)
{
	(void)conn;
}

int backing_resume(void)
{
	return store->passthrough ? -EOPNOTSUPP : 0;
}

int backing_apply_rules(void)
{
	return 0;
}

int backing_fd(void)
{
	return -1;
}

bool backing_can_lend(void)
{
	return true;
}

bool backing_close(const struct rio_fs_handle *fh, __le64 open_id)
{
	(void)fh;
	(void)open_id;
	return false;
}

#endif
