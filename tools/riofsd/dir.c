// SPDX-License-Identifier: GPL-2.0
/*
 * Listing folders. Each call opens the folder, seeks to the client's cookie and
 * reads about as many entries as fit, so a whole listing takes linear time and
 * holds nothing between calls.
 */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "describe.h"
#include "handlers.h"

#define BATCH	16384

struct listing {
	struct op *op;
	size_t size;
	uint32_t count;
	bool plus;
};

static bool describe(struct op *op, const char *name, struct rio_fs_entry *entry)
{
	return strcmp(name, ".") && strcmp(name, "..") && !describe_name(op, name, entry);
}

/* For a folder that is a subvolume, btrfs lists an id in place of the inode number. */
static uint64_t inode_number(const struct op *op, const struct dirent64 *d)
{
	uint64_t ino = fid_inode_number(&op->fid, op->st.st_dev, d->d_ino);
	struct stat st;
	struct fid fid;
	int fd;

	if (d->d_type != DT_DIR || !fid_has_subvolume(&op->fid))
		return ino;
	fd = openat(op->fd, d->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return ino;
	if (!fstat(fd, &st) && !fid_of(op->export, fd, &fid))
		ino = fid_inode_number(&fid, st.st_dev, st.st_ino);
	close(fd);
	return ino;
}

static size_t record_len(size_t name_len, bool has_entry)
{
	return sizeof(struct rio_fs_dirent) + (has_entry ? sizeof(struct rio_fs_entry) : 0) +
	       ((name_len + 7) & ~(size_t)7);
}

/* Returns false if the entry does not fit. */
static bool append(struct listing *l, const struct dirent64 *d)
{
	struct op *op = l->op;
	char *out = (char *)op->out + op->out_len;
	size_t name_len = strlen(d->d_name), len;
	struct rio_fs_dirent head = {
		.cookie = htole64(d->d_off),
		.name_len = htole16(name_len),
		.type = d->d_type,
	};
	struct rio_fs_entry entry;

	if (op->out_len + record_len(name_len, l->plus) > l->size)
		return false;
	head.has_entry = l->plus && describe(op, d->d_name, &entry);
	head.ino = head.has_entry ? entry.attr.ino : htole64(inode_number(op, d));
	len = record_len(name_len, head.has_entry);
	head.rec_len = htole16(len);

	memset(out + len - 8, 0, 8);
	out = mempcpy(out, &head, sizeof(head));
	if (head.has_entry)
		out = mempcpy(out, &entry, sizeof(entry));
	mempcpy(out, d->d_name, name_len);
	op->out_len += len;
	l->count++;
	return true;
}

/* Returns 1 at the end of the folder, 0 if the reply is full, or -errno. */
static int list(struct listing *l, int dir)
{
	char batch[BATCH] __attribute__((aligned(8)));

	for (;;) {
		/* A record with attributes is some six times the size of the kernel's. */
		size_t want = (l->size - l->op->out_len) / (l->plus ? 6 : 1) + 512;
		int len = sys(getdents64(dir, batch, want < BATCH ? want : BATCH));

		if (len <= 0)
			return len ?: 1;
		for (int at = 0; at < len;) {
			const struct dirent64 *d = (const void *)(batch + at);

			if (!append(l, d))
				return 0;
			at += d->d_reclen;
		}
	}
}

static int open_dir(const struct op *op)
{
	/* Opening "." would need the right to search the folder as well as to read it. */
	return sys(open(FD_PATH(op->fd), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

int do_readdir(struct op *op)
{
	const struct rio_fs_readdir_args *args = &op->req.args.readdir;
	struct listing l = { .op = op, .size = le32toh(args->size) };
	int dir, ret;

	if (l.size > RIO_FS_READDIR_MAX)
		l.size = RIO_FS_READDIR_MAX;
	ret = op_room(op, l.size);
	if (ret)
		return ret;
	dir = open_dir(op);
	if (dir < 0)
		return dir;

	/* Checked once, as the user, since entries are then described as the server. */
	l.plus = le32toh(args->flags) & RIO_FS_READDIR_PLUS &&
		 !faccessat(op->fd, "", X_OK, AT_EACCESS | AT_EMPTY_PATH);
	if (args->cookie && lseek(dir, (off_t)le64toh(args->cookie), SEEK_SET) < 0)
		ret = -errno;
	else
		ret = list(&l, dir);
	if (ret >= 0) {
		op->res.readdir.count = htole32(l.count);
		op->res.readdir.eof = htole32(ret);
		ret = describe_own(op, &op->res.readdir.dir);
		describe_folder(op, dir, &op->res.readdir.dir);
	}
	close(dir);
	return ret;
}

int do_fsyncdir(struct op *op)
{
	int dir = open_dir(op);
	int err;

	if (dir < 0)
		return dir;
	err = sys(fsync(dir));
	close(dir);
	return err;
}
