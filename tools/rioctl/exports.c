// SPDX-License-Identifier: GPL-2.0
/* rioctl exports: what a server lets this host mount with a key. */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include <rio/fs.h>

#include "common/escape.h"
#include "target.h"

#define REPLY_MAX	65536
#define RECORDS_MAX	(1 << 20)	/* so that no server keeps us listing for ever */

static bool json;

static const struct option_spec options[] = {
	{ "json", 0, OPTION_FLAG, &json, .help = "print JSON" },
	{ }
};

static void print_export(const struct rio_fs_export *head, const char *path, bool first)
{
	uint32_t flags = le32toh(head->flags), uid = le32toh(head->anon_uid);
	const char *squash = flags & RIO_FS_MOUNT_SQUASH_ALL ? "all" :
			     flags & RIO_FS_MOUNT_SQUASH ? "root" : "none";
	char shown[4 * (RIO_FS_PATH_MAX + 1)];

	if (json) {
		printf("%s{\"path\": ", first ? "" : ",\n ");
		rio_json_string(stdout, path);
		printf(", \"read_only\": %s, \"squash\": \"%s\", \"anon_uid\": %u, \"anon_gid\": %u}",
		       flags & RIO_FS_MOUNT_RDONLY ? "true" : "false", squash, uid,
		       le32toh(head->anon_gid));
		return;
	}
	printf("%s (%s, squash %s", rio_escape(shown, sizeof(shown), path),
	       flags & RIO_FS_MOUNT_RDONLY ? "read-only" : "read-write", squash);
	if (flags & RIO_FS_MOUNT_SQUASH)
		printf(" to %u:%u", uid, le32toh(head->anon_gid));
	puts(")");
}

/* Returns the record's length, or 0 if it makes no sense. */
static size_t take_record(const char *at, size_t left, bool first)
{
	char path[RIO_FS_PATH_MAX + 1] = "";
	struct rio_fs_export head;
	size_t len, path_len;

	if (left < sizeof(head))
		return 0;
	memcpy(&head, at, sizeof(head));
	len = le16toh(head.rec_len);
	path_len = le16toh(head.path_len);
	if (len > left || len < sizeof(head) + path_len || path_len > RIO_FS_PATH_MAX)
		return 0;
	memcpy(path, at + sizeof(head), path_len);
	print_export(&head, path, first);
	return len;
}

/* Prints the records from *@count on. Returns whether those were the last. */
static bool list_more(const struct target *target, uint32_t *count)
{
	static char reply[REPLY_MAX];
	struct rio_fs_exports_args args = { .first = htole32(*count) };
	struct rio_call call = target_call(target, 0);
	struct rio_fs_exports_res res = {};
	const char *failure;
	size_t at = 0;

	call.service = RIO_FS_SERVICE;
	call.version = RIO_FS_VERSION;
	call.procedure = RIO_FS_EXPORTS;
	call.args = &args;
	call.args_len = sizeof(args);
	call.results = &res;
	call.results_max = sizeof(res);
	call.reply = reply;
	call.reply_max = MIN(sizeof(reply), target->max_payload);
	if (rio_call(target->rio, &call) == -EOPNOTSUPP)
		die("the riofsd at %s is too old to list its exports", target->peer);
	failure = target_failure(target, &call);
	if (failure)
		die("cannot list the exports of %s: %s", target->peer, failure);

	for (uint32_t i = 0; i < le32toh(res.count); i++) {
		size_t len = take_record(reply + at, call.reply_len - at, !(*count)++);

		if (!len)
			die("%s sent a damaged list of exports", target->peer);
		at += len;
	}
	if (!res.eof && (!res.count || *count > RECORDS_MAX))
		die("%s sent a list of exports that has no end", target->peer);
	return res.eof;
}

int exports_main(int argc, char **argv)
{
	const struct syntax syntax = { "exports", "HOST", 1, 1, { options, target_options } };
	struct target target;
	uint32_t count = 0;

	target_open(&target, *parse_arguments(&syntax, argc, argv), 0);
	if (json)
		fputs("{\"exports\": [", stdout);
	while (!list_more(&target, &count))
		;
	if (json)
		puts("]}");
	else if (!count)
		fprintf(stderr, "rioctl: %s exports nothing to this key and address\n", target.peer);
	rio_close(target.rio);
	return EXIT_SUCCESS;
}
