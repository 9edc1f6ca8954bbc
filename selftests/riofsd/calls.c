// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/provider.h"
#include "calls.h"
#include "server.h"

static uint64_t next_id = 1;

int client_connect(struct client *c, const char *key_file)
{
	struct rio_config config = {
		.server = getenv("RIO_ADDR"),
		.key_file = key_file,
		.no_auth = !key_file,
		.proto = TEST_PROTO,
	};

	memset(c, 0, sizeof(*c));
	c->locker = next_id++;
	if (rio_open(&c->rio, 0, &c->error))
		errx(1, "%s", c->error.text);
	c->session = rio_session_open(c->rio, &config, &c->error);
	return c->session < 0 ? c->session : 0;
}

void client_start(struct client *c, const char *key_file)
{
	if (client_connect(c, key_file))
		errx(1, "%s", c->error.text);
	must(!fs_mount(c, "export"));
}

void client_stop(struct client *c)
{
	rio_close(c->rio);
}

void become(struct client *c, uint32_t uid)
{
	c->uid = uid;
	c->gid = uid;
	c->ngroups = 0;
}

void prepare_call(struct client *c, struct rio_call *call, unsigned int proc, const void *args,
		  size_t args_len)
{
	*call = (struct rio_call){
		.session = c->session,
		.flags = rio_fs_idempotent(proc) ? RIO_CALL_IDEMPOTENT : 0,
		.service = RIO_FS_SERVICE,
		.version = RIO_FS_VERSION,
		.procedure = proc,
		.args = args,
		.args_len = args_len,
		.results = &c->res,
		.results_max = sizeof(c->res),
	};
}

int raw_call(struct client *c, unsigned int proc, const void *args, size_t args_len,
	     const void *payload, size_t payload_len)
{
	struct rio_call call;

	prepare_call(c, &call, proc, args, args_len);
	call.payload = payload;
	call.payload_len = payload_len;
	call.reply = c->reply;
	call.reply_max = sizeof(c->reply) - 1;
	if (rio_call(c->rio, &call))
		return call.error;
	c->reply[call.reply_len] = '\0';
	return (int)call.status;
}

int reap_call(struct client *c)
{
	struct rio_event event;

	do {
		must(rio_reap(c->rio, &event, 1, -1) == 1);
	} while (event.type != RIO_EVENT_CALL);
	return event.call->error ?: (int)event.call->status;
}

int user_call(struct client *c, unsigned int proc, void *args, size_t args_len, const char *name,
	      const char *data)
{
	char payload[sizeof(c->groups) + 2 * PATH_MAX], *end = payload;
	struct rio_fs_user *user = args;

	user->uid = htole32(c->uid);
	user->gid = htole32(c->gid);
	user->ngroups = htole32(c->ngroups);
	user->name_len = htole32(name ? strlen(name) : 0);
	user->data_len = htole32(data ? strlen(data) : 0);
	end = mempcpy(end, c->groups, c->ngroups * sizeof(c->groups[0]));
	end = stpcpy(stpcpy(end, name ?: ""), data ?: "");
	return raw_call(c, proc, args, args_len, payload, end - payload);
}

int fs_mount(struct client *c, const char *path)
{
	char here[256], full[PATH_MAX];
	struct rio_fs_user args = { 0 };
	int status;

	must(getcwd(here, sizeof(here)));
	snprintf(full, sizeof(full), "%s/%s", here, path);
	status = user_call(c, RIO_FS_MOUNT, &args, sizeof(args), NULL, full);
	if (!status)
		c->root = c->res.mount.root.fh;
	return status;
}

int fs_simple(struct client *c, unsigned int proc, struct rio_fs_handle fh, const char *name)
{
	struct rio_fs_user args = { .fh = fh };

	return user_call(c, proc, &args, sizeof(args), name, NULL);
}

int fs_make(struct client *c, unsigned int proc, struct rio_fs_handle dir, const char *name,
	    mode_t mode)
{
	struct rio_fs_make_args args = { .user.fh = dir, .mode = htole32(mode) };

	return user_call(c, proc, &args, sizeof(args), name,
			 proc == RIO_FS_SYMLINK ? "target" : NULL);
}

int fs_link(struct client *c, struct rio_fs_handle file, struct rio_fs_handle dir,
	    const char *name)
{
	struct rio_fs_link_args args = { .user.fh = dir, .file = file };

	return user_call(c, RIO_FS_LINK, &args, sizeof(args), name, NULL);
}

int fs_rename(struct client *c, struct rio_fs_handle from, const char *old,
	      struct rio_fs_handle to, const char *new)
{
	struct rio_fs_rename_args args = { .user.fh = from, .new_dir = to };

	return user_call(c, RIO_FS_RENAME, &args, sizeof(args), old, new);
}

int fs_setattr(struct client *c, struct rio_fs_handle fh, uint32_t valid, uint32_t value)
{
	struct rio_fs_setattr_args args = {
		.user.fh = fh,
		.set = { .valid = htole32(valid), .mode = htole32(value), .uid = htole32(value),
			 .size = htole64(value) },
	};

	return user_call(c, RIO_FS_SETATTR, &args, sizeof(args), NULL, NULL);
}

int fs_setxattr(struct client *c, struct rio_fs_handle fh, const char *name)
{
	struct rio_fs_xattr_args args = { .user.fh = fh };

	return user_call(c, RIO_FS_SETXATTR, &args, sizeof(args), name, "value");
}

int fs_readdir(struct client *c, struct rio_fs_handle dir, uint64_t cookie, uint32_t flags)
{
	struct rio_fs_readdir_args args = {
		.user.fh = dir,
		.cookie = htole64(cookie),
		.size = htole32(sizeof(c->reply) - 1),
		.flags = htole32(flags),
	};

	return user_call(c, RIO_FS_READDIR, &args, sizeof(args), NULL, NULL);
}

int fs_open(struct client *c, struct rio_fs_handle fh, const char *name, uint32_t flags,
	    struct rio_fs_file *file)
{
	struct rio_fs_open_args args = {
		.user.fh = fh,
		.open_id = htole64(next_id++),
		.flags = htole32(flags),
		.mode = htole32(name ? 0644 : 0),
	};
	int status;

	status = user_call(c, name ? RIO_FS_CREATE : RIO_FS_OPEN, &args, sizeof(args), name, NULL);
	file->grant = name ? c->res.create.grant : c->res.open.grant;
	file->open_id = args.open_id;
	return status;
}

int fs_read(struct client *c, struct rio_fs_file file)
{
	struct rio_fs_io_args args = { .file = file, .count = htole32(sizeof(c->reply) - 1) };

	return raw_call(c, RIO_FS_READ, &args, sizeof(args), NULL, 0);
}

int fs_write(struct client *c, struct rio_fs_file file, uint64_t offset, const char *text)
{
	struct rio_fs_io_args args = { file, htole64(offset), htole32(strlen(text)), 0 };

	return raw_call(c, RIO_FS_WRITE, &args, sizeof(args), text, strlen(text));
}

int fs_commit(struct client *c, struct rio_fs_file file)
{
	struct rio_fs_io_args args = { .file = file };

	return raw_call(c, RIO_FS_COMMIT, &args, sizeof(args), NULL, 0);
}

int fs_close(struct client *c, struct rio_fs_file file)
{
	struct rio_fs_close_args args = { file.open_id };

	return raw_call(c, RIO_FS_CLOSE, &args, sizeof(args), NULL, 0);
}

struct rio_fs_lock_args lock_args(const struct client *c, struct rio_fs_file file, uint32_t type,
				  uint64_t start, uint64_t end, uint32_t flags)
{
	return (struct rio_fs_lock_args){
		.file = file,
		.lock = { htole64(start), htole64(end), htole32(type), 0 },
		.client = htole64(c->locker),
		.flags = htole32(flags),
	};
}

int fs_lock(struct client *c, struct rio_fs_file file, uint32_t type, uint64_t start, uint64_t end,
	    uint32_t flags)
{
	struct rio_fs_lock_args args = lock_args(c, file, type, start, end, flags);

	return raw_call(c, RIO_FS_LOCK, &args, sizeof(args), NULL, 0);
}

struct rio_fs_handle find(struct client *c, const char *path)
{
	struct rio_fs_handle fh = c->root;

	for (char *rest = strdupa(path), *name; (name = strsep(&rest, "/"));) {
		errno = fs_simple(c, RIO_FS_LOOKUP, fh, name);
		if (errno)
			err(1, "cannot look up %s", path);
		fh = c->res.entry.fh;
	}
	return fh;
}

struct rio_fs_file open_path(struct client *c, const char *path, uint32_t flags)
{
	struct rio_fs_file file;

	errno = fs_open(c, find(c, path), NULL, flags, &file);
	if (errno)
		err(1, "cannot open %s", path);
	return file;
}
