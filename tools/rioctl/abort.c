// SPDX-License-Identifier: GPL-2.0
/* rioctl abort: ends sessions, without touching a mount that may be dead. */
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/address.h"
#include "common/escape.h"
#include "common/mounts.h"
#include "common/record.h"
#include "mount-path.h"
#include "options.h"
#include "rioctl.h"

static uint64_t session_id;

static const struct option_spec options[] = {
	{ "session ID", 0, OPTION_NUMBER, &session_id, 1, UINT64_MAX,
	  "end this session of 'rioctl stat', not a mount's" },
	{ }
};

/* Whether any process still sees the mount of @record or, without a record, a mount on @path. */
static bool is_mounted_anywhere(const struct rio_record *record, const char *path)
{
	struct rio_mounts mounts;
	bool found = false;
	glob_t tables;

	glob("/proc/[0-9]*/mountinfo", GLOB_NOSORT, NULL, &tables);
	for (size_t i = 0; !found && i < tables.gl_pathc; i++) {
		rio_mounts_open(&mounts, tables.gl_pathv[i]);
		while (!found && rio_mounts_next(&mounts))
			found = !strcmp(mounts.type, RIO_MOUNT_TYPE) &&
				(record ? mounts.dev == record->dev : !strcmp(mounts.point, path));
		rio_mounts_close(&mounts);
	}
	globfree(&tables);
	return found;
}

static void end_session(struct rio *rio, const struct rio_session_info *session)
{
	int err = rio_admin_abort(rio, session->id);
	char peer[RIO_ADDRESS_TEXT_MAX];

	if (err && err != -ENOENT)
		die("cannot end session %llu: %s", session->id, strerror(-err));
	printf("ended session %llu (%s) with %s; %u calls were in flight\n", session->id,
	       RIO_ESCAPED(session->label), rio_address_format(&session->peer, peer), session->calls);
}

static bool end_by_id(struct rio *rio, const struct rio_session_info *sessions, int count)
{
	for (int i = 0; i < count; i++) {
		if (sessions[i].id == session_id) {
			end_session(rio, &sessions[i]);
			return true;
		}
	}
	return false;
}

/*
 * Ends the session that riofs recorded for the mount. Failing that, it ends the one whose label
 * is the mount point, provided that there is only one.
 */
static bool end_mounted(struct rio *rio, const struct rio_session_info *sessions, int count,
			const struct mount_path *target)
{
	const struct rio_session_info *recorded = NULL, *labelled = NULL;
	struct rio_record record;
	uint64_t newest_ns = 0;
	int nr_labelled = 0;

	for (int i = 0; i < count; i++) {
		if (rio_record_read(sessions[i].id, &record)) {
			if (record.dev != target->dev || record.made_ns < newest_ns)
				continue;
			recorded = &sessions[i];
			newest_ns = record.made_ns;
		} else if (!target->foreign && !strcmp(sessions[i].label, target->label)) {
			labelled = &sessions[i];
			nr_labelled++;
		}
	}
	if (!recorded && nr_labelled > 1)
		die("%d sessions were mounted on '%s'; choose one of 'rioctl stat' with --session",
		    nr_labelled, RIO_ESCAPED(target->path));
	if (recorded || labelled)
		end_session(rio, recorded ?: labelled);
	return recorded || labelled;
}

/* After "umount -l" only the path where a mount was made is left to name it. */
static bool end_detached(struct rio *rio, const struct rio_session_info *sessions, int count,
			 const struct mount_path *target)
{
	struct rio_record record;
	bool found = false;

	for (int i = 0; i < count; i++) {
		bool recorded = rio_record_read(sessions[i].id, &record);

		if (strcmp(sessions[i].label, target->label) != 0 ||
		    (recorded && !record.made_here) ||
		    is_mounted_anywhere(recorded ? &record : NULL, target->path))
			continue;
		end_session(rio, &sessions[i]);
		found = true;
	}
	return found;
}

static bool end_by_path(struct rio *rio, const struct rio_session_info *sessions, int count,
			const char *path)
{
	struct mount_path target;

	mount_path_find(&target, path);
	if (target.dev)
		return end_mounted(rio, sessions, count, &target);
	return *target.path == '/' && end_detached(rio, sessions, count, &target);
}

int abort_main(int argc, char **argv)
{
	const struct syntax syntax = { "abort", "MOUNTPOINT", 0, 1, { options } };
	const char *path = *parse_arguments(&syntax, argc, argv);
	struct rio_session_info *sessions;
	struct rio *rio;
	int count;

	if (!path == !session_id)
		usage_error("give either a MOUNTPOINT or --session ID");
	rio = open_device(0);
	count = need_sessions(rio, &sessions);
	if (!path && !end_by_id(rio, sessions, count))
		die("there is no session %" PRIu64 "; 'rioctl stat' lists them", session_id);
	if (path && !end_by_path(rio, sessions, count, path))
		die("no riofs session was mounted on '%s'; 'rioctl stat' lists the sessions",
		    RIO_ESCAPED(path));
	free(sessions);
	rio_close(rio);
	return EXIT_SUCCESS;
}
