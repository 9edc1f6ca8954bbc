// SPDX-License-Identifier: GPL-2.0
/* rioctl abort: ends sessions, without touching a mount that may be dead. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/address.h"
#include "common/escape.h"
#include "options.h"
#include "rioctl.h"

static uint64_t session_id;

static const struct option_spec options[] = {
	{ "session ID", 0, OPTION_NUMBER, &session_id, 1, UINT64_MAX,
	  "end this session of 'rioctl stat', not a mount's" },
	{ }
};

/* Unlike realpath(), an O_PATH open asks nothing of the file system that it ends on. */
static bool resolve(const char *path, char real[PATH_MAX])
{
	int fd = open(path, O_PATH | O_CLOEXEC);
	char link[32];
	ssize_t len;

	if (fd < 0)
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	len = readlink(link, real, PATH_MAX - 1);
	close(fd);
	if (len > 0)
		real[len] = '\0';
	return len > 0;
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

/* Ends the sessions of the mount on @path, or else the one of --session. */
static bool end_matching(struct rio *rio, const char *path)
{
	struct rio_session_info *sessions;
	int count = need_sessions(rio, &sessions);
	char label[RIO_DEV_LABEL_MAX];
	bool found = false;

	rio_label(label, path ? path : "");
	for (int i = 0; i < count; i++) {
		if (path ? !strcmp(sessions[i].label, label) : sessions[i].id == session_id) {
			end_session(rio, &sessions[i]);
			found = true;
		}
	}
	free(sessions);
	return found;
}

int abort_main(int argc, char **argv)
{
	const struct syntax syntax = { "abort", "MOUNTPOINT", 0, 1, { options } };
	const char *path = *parse_arguments(&syntax, argc, argv);
	char real[PATH_MAX];
	struct rio *rio;

	if (!path == !session_id)
		usage_error("give either a MOUNTPOINT or --session ID");
	rio = open_device(0);
	if (!path) {
		if (!end_matching(rio, NULL))
			die("there is no session %" PRIu64 "; 'rioctl stat' lists them", session_id);
	} else if (!(*path == '/' && end_matching(rio, path)) &&
		   !(resolve(path, real) && end_matching(rio, real))) {
		die("no riofs session was mounted on '%s'; 'rioctl stat' lists the sessions",
		    RIO_ESCAPED(path));
	}
	rio_close(rio);
	return EXIT_SUCCESS;
}
