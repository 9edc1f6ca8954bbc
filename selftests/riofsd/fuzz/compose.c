// SPDX-License-Identifier: GPL-2.0
/*
 * Random bytes would never get past a handle's MAC. So the input chooses a
 * sound call, with handles from earlier replies, and then says how to damage it.
 */
#include <string.h>
#include <sys/param.h>

#include "fuzz.h"

#define PAYLOAD_MAX	8192

static const char *const texts[] = {
	"file", "dir", "link", "out", "fifo", "new", "other", "secret", "user.a", "trusted.a",
	"system.posix_acl_access", "security.capability", "..", "../outside", "../outside/secret",
};

static struct rio_fs_handle handles[HANDLES_MAX];
static unsigned int nr_handles;

static struct request req;
static char payload[PAYLOAD_MAX];
static size_t payload_len;

void handles_forget(void)
{
	nr_handles = 0;
}

static bool is_known(const struct rio_fs_handle *fh)
{
	for (unsigned int i = 0; i < nr_handles; i++)
		if (!memcmp(&handles[i], fh, sizeof(*fh)))
			return true;
	return false;
}

void handles_learn(const struct rio_fs_handle *fh)
{
	if (nr_handles < HANDLES_MAX && !is_known(fh))
		handles[nr_handles++] = *fh;
}

/* Zeroes follow the end of the input. */
static unsigned int next(struct input *in)
{
	return in->at < in->end ? *in->at++ : 0;
}

static struct rio_fs_handle some_handle(struct input *in)
{
	return handles[next(in) % nr_handles];
}

/* Each handle has an id of its own, which damage can still mix up. */
static struct rio_fs_file some_file(struct input *in)
{
	unsigned int i = next(in) % nr_handles;

	return (struct rio_fs_file){ handles[i], htole64(i + 1) };
}

static __le32 add_bytes(struct input *in, size_t len)
{
	for (size_t i = 0; i < len; i++)
		payload[payload_len++] = (char)next(in);
	return htole32(len);
}

static __le32 add_text(struct input *in, const char *prefix)
{
	unsigned int choice = next(in);
	int len;

	if (choice >= 240)
		return add_bytes(in, next(in) + choice - 240);
	len = sprintf(payload + payload_len, "%s%s%s", prefix, *prefix ? "/" : "",
		      texts[choice % (sizeof(texts) / sizeof(*texts))]);
	payload_len += len;
	return htole32(len);
}

static void compose_user(struct input *in, unsigned int proc)
{
	struct rio_fs_user *user = &req.args.user;
	unsigned int who = next(in);

	user->fh = some_handle(in);
	user->uid = htole32(who % 3);
	user->gid = htole32(who / 3 % 3);
	user->ngroups = htole32(who / 128);
	add_bytes(in, who / 128 * sizeof(__le32));
	if (proc == RIO_FS_LOOKUP || (proc >= RIO_FS_CREATE && proc <= RIO_FS_REMOVEXATTR &&
				      proc != RIO_FS_LISTXATTR))
		user->name_len = add_text(in, "");
	if (proc == RIO_FS_MOUNT)
		user->data_len = add_text(in, exports[who % 2]->path);
	if (proc == RIO_FS_SYMLINK || proc == RIO_FS_RENAME || proc == RIO_FS_SETXATTR)
		user->data_len = add_text(in, "");
}

/* Both return the length of the arguments. */
static size_t compose_by_user(struct input *in, unsigned int proc)
{
	typeof(req.args) *a = &req.args;

	compose_user(in, proc);
	switch (proc) {
	case RIO_FS_SETATTR:
		a->setattr.set.valid = htole32(next(in));
		a->setattr.set.mode = htole32(next(in) << 4);
		return sizeof(a->setattr);
	case RIO_FS_FEATURES:
		a->features.features = htole64(next(in));
		return sizeof(a->features);
	case RIO_FS_SYNC:
		a->sync.flags = htole32(next(in) % 2);
		return sizeof(a->sync);
	case RIO_FS_ACCESS:
		return sizeof(a->access);
	case RIO_FS_READDIR:
		a->readdir.size = htole32(512);
		a->readdir.flags = htole32(next(in) % 2);
		return sizeof(a->readdir);
	case RIO_FS_OPEN:
	case RIO_FS_CREATE:
		a->open.open_id = htole64(nr_handles + 1);
		a->open.flags = htole32(next(in) % 32);
		return sizeof(a->open);
	case RIO_FS_MKNOD ... RIO_FS_SYMLINK:
		a->make.mode = htole32(next(in) << 8 | 0377);
		return sizeof(a->make);
	case RIO_FS_LINK:
		a->link.file = some_handle(in);
		return sizeof(a->link);
	case RIO_FS_RENAME:
		a->rename.new_dir = some_handle(in);
		return sizeof(a->rename);
	case RIO_FS_GETXATTR ... RIO_FS_REMOVEXATTR:
		a->xattr.size = htole32(next(in));
		return sizeof(a->xattr);
	default:
		return sizeof(a->user);
	}
}

static size_t compose_on_file(struct input *in, unsigned int proc, unsigned int session)
{
	typeof(req.args) *a = &req.args;
	unsigned int n = next(in);

	a->file = some_file(in);
	switch (proc) {
	case RIO_FS_READ ... RIO_FS_COMMIT:
		a->io.count = proc == RIO_FS_READ ? htole32(n) : add_bytes(in, n % 4);
		return sizeof(a->io);
	case RIO_FS_FSETATTR:
		a->fsetattr.set.valid = htole32(n & ~7U);
		return sizeof(a->fsetattr);
	case RIO_FS_FALLOCATE:
		a->fallocate.length = htole64(n);
		return sizeof(a->fallocate);
	case RIO_FS_COPY:
		a->copy.src = some_file(in);
		a->copy.offset = htole64(n);
		a->copy.length = htole64(n);
		return sizeof(a->copy);
	case RIO_FS_SEEK:
		a->seek.whence = htole32(RIO_FS_SEEK_DATA + n % 2);
		return sizeof(a->seek);
	case RIO_FS_CLOSE:
		a->close.open_id = a->file.open_id;
		return sizeof(a->close);
	case RIO_FS_LOCK:
	case RIO_FS_GETLK:
		a->lock.lock = (struct rio_fs_lock){ htole64(n % 16), htole64(n % 16 + n / 16),
						     htole32(next(in) % 3), 0 };
		a->lock.client = htole64(session + 1);
		a->lock.owner = htole64(next(in) % 2);
		a->lock.flags = htole32(next(in) % 11);
		return sizeof(a->lock);
	case RIO_FS_RECLAIM_DONE:
		return sizeof(a->reclaim);
	case RIO_FS_RECOVER:
		a->recover = (struct rio_fs_recover_args){ .client = htole64(session + 1) };
		return sizeof(a->recover);
	case RIO_FS_LOCK_WAKEUPS:
		return 0;
	case RIO_FS_CLOSE_MANY:
		for (unsigned int i = 0; i < n % (RIO_FS_CLOSE_MAX + 1); i++)
			a->close_many.open_ids[i] = htole64(i + 1);
		return sizeof(a->close_many);
	case RIO_FS_RENEW:
		a->renew = (struct rio_fs_renew_args){ htole64(session + 1),
						       n % 2 ? lease_stamps[session] : 0 };
		return sizeof(a->renew);
	case RIO_FS_RECALLS:
		a->recalls = (struct rio_fs_recalls_args){ lease_stamps[session], htole64(n / 2),
							   htole32(n % 2 * 1000), 0 };
		return sizeof(a->recalls);
	case RIO_FS_EXPORTS:
		a->exports = (struct rio_fs_exports_args){ .first = htole32(n % 4) };
		return sizeof(a->exports);
	case RIO_FS_LOCK_WITHDRAW:
		a->withdraw.ticket = a->file.open_id;
		return sizeof(a->withdraw);
	default:
		return sizeof(a->file);
	}
}

static void *exact_copy(const void *data, size_t len)
{
	void *copy = len ? malloc(len) : NULL;

	return copy ? memcpy(copy, data, len) : NULL;
}

static void damage(struct input *in, struct message *m, unsigned int times)
{
	uint8_t *args = (uint8_t *)&req.args;

	while (times--) {
		unsigned int where = next(in), value = next(in);

		if (where == 255)
			m->args_len = MIN(value, sizeof(req.args));
		else if (where == 254)
			payload_len = value * 32;
		else if (where == 253)
			m->reply_max = value;
		else if (m->args_len)
			args[m->args_len - 1 - where % m->args_len] = value;
	}
}

void compose(struct input *in, struct message *m)
{
	unsigned int proc = next(in) % RIO_FS_NR_PROCS, how = next(in);

	memset(&req, 0, sizeof(req));
	memset(payload, 'x', sizeof(payload));
	payload_len = 0;
	*m = (struct message){
		.proc = proc,
		.session = how & 1,
		.rights = { (how & 6) == 6, (how & 24) == 24 ? SQUASH_ROOT + how / 32 % 2 : 0,
			    NOBODY, NOBODY },
		.reply_max = 4096,
	};
	if (rio_fs_form_of(proc)->family == RIO_FS_FAMILY_USER)
		m->args_len = compose_by_user(in, proc);
	else
		m->args_len = compose_on_file(in, proc, m->session);
	damage(in, m, how < 128 ? 0 : how / 32 - 3);

	m->args = exact_copy(&req.args, m->args_len);
	m->payload = exact_copy(payload, payload_len);
	m->payload_len = payload_len;
	m->forged = proc != RIO_FS_MOUNT && rio_fs_form_of(proc)->family != RIO_FS_FAMILY_SESSION &&
		    proc != RIO_FS_FEATURES && nr_handles < HANDLES_MAX &&
		    !is_known(&req.args.user.fh);
}
