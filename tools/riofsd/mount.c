// SPDX-License-Identifier: GPL-2.0
/* MOUNT, and EXPORTS, which lists what can be mounted. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "access.h"
#include "cluster/cluster.h"
#include "creds.h"
#include "describe.h"
#include "handlers.h"
#include "log.h"
#include "options.h"
#include "stable.h"

static int choose_export(struct op *op, const char *path)
{
	const char *rest = path;
	int err = access_mount(op, path, &rest);

	if (err == LEFT_OUT)
		say_limited("%s asked for %s, whose export was left out", op->client->name, path);
	else if (err == -ENOPROTOOPT)
		say_limited("%s asked for %s, which it may have only over TLS", op->client->name,
			    path);
	else if (err)
		say_limited("%s asked for %s, which is not exported%s", op->client->name, path,
			    err == -EACCES ? " to that key or address" : "");
	if (err)
		return err == LEFT_OUT ? -ENOENT : err;
	op->below_export = rest - path;
	op_identify(op);
	return NEED_WORKER;
}

/* On the loop it only finds the export, whose worker does the rest. */
int do_mount(struct op *op)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS };
	struct rio_fs_mount_res *res = &op->res.mount;
	char path[RIO_FS_PATH_MAX + 1];
	const char *rest = path + op->below_export;
	int fd, err;

	request_string(&op->req, path);
	if (path[0] != '/')
		return -ENOENT;
	path_tidy(path);
	if (!on_worker())
		return choose_export(op, path);

	/* Naming a folder below the export must not get around its parents' modes. */
	err = *rest ? op_become(op) : creds_become_server();
	if (err)
		return err;
	fd = sys(syscall(SYS_openat2, op->export->root_fd, *rest ? rest : ".", &how, sizeof(how)));
	if (fd < 0)
		return fd == -EXDEV ? -EACCES : fd;
	err = options.cluster && cluster_contains(fd) ? -EACCES : describe_entry(op, fd, &res->root);
	close(fd);
	res->verifier = htole64(verifier_of(op));
	res->flags = rights_flags(&op->rights);
	if (!err)
		access_mounted(op, path);
	return err;
}

/* Returns false if the record does not fit. */
static bool append(struct op *op, const char *path, const struct rights *rights)
{
	size_t path_len = strlen(path), len = sizeof(struct rio_fs_export) + roundup(path_len, 8);
	struct rio_fs_export head = {
		.flags = rights_flags(rights),
		.anon_uid = htole32(rights->anon_uid),
		.anon_gid = htole32(rights->anon_gid),
		.rec_len = htole16(len),
		.path_len = htole16(path_len),
	};
	char *out;

	if (op_room(op, op->out_len + len))
		return false;
	out = memset((char *)op->out + op->out_len, 0, len);
	mempcpy(mempcpy(out, &head, sizeof(head)), path, path_len);
	op->out_len += len;
	return true;
}

/* Returns whether the list is complete. */
static bool list(struct op *op, const struct policy *policy, uint32_t *count)
{
	uint32_t skip = le32toh(op->req.args.exports.first);
	const struct section *top;
	struct caller caller;

	if (!access_caller(op, &caller))
		return true;
	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		const struct section *section = section_admitting(top, &caller);
		struct verdict verdict;

		if (!section)
			continue;
		verdict = judge_handle(policy, &caller, section->export->id);
		if (verdict.err)
			continue;
		if (skip) {
			skip--;
			continue;
		}
		if (!append(op, section->path, &verdict.rights))
			return false;
		++*count;
	}
	return true;
}

int do_exports(struct op *op)
{
	uint32_t count = 0;
	bool complete = list(op, access_lock(), &count);

	access_unlock();
	op->res.exports = (struct rio_fs_exports_res){ htole32(count), htole32(complete) };
	return complete || count ? 0 : -EINVAL;
}
