// SPDX-License-Identifier: GPL-2.0
/* The device, and the list of everybody's sessions. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/address.h"
#include "common/escape.h"
#include "rioctl.h"

struct rio *open_device(unsigned int depth)
{
	struct rio_error error;
	struct rio *rio;

	if (rio_open(&rio, depth, &error))
		die("%s", error.text);
	return rio;
}

int list_sessions(struct rio *rio, struct rio_session_info **sessions)
{
	struct rio_session_info info;
	int count = 0, err;

	*sessions = NULL;
	for (uint64_t id = 0; !(err = rio_admin_next_sized(rio, id, &info, sizeof(info)));
	     id = info.id + 1) {
		*sessions = resize(*sessions, count + 1, sizeof(info));
		(*sessions)[count++] = info;
	}
	return count || err == -ENOENT ? count : err;
}

int need_sessions(struct rio *rio, struct rio_session_info **sessions)
{
	int count = list_sessions(rio, sessions);

	if (count < 0)
		die("cannot list the sessions: %s",
		    count == -EPERM ? "that needs CAP_SYS_ADMIN; run as root" : strerror(-count));
	return count;
}

const char *session_state_name(const struct rio_session_info *session)
{
	static const char *const names[] = {
		[RIO_SESSION_CONNECTING] = "connecting",
		[RIO_SESSION_CONNECTED] = "connected",
		[RIO_SESSION_RECONNECTING] = "reconnecting",
		[RIO_SESSION_ENDED] = "ended",
	};

	return session->state < ARRAY_SIZE(names) ? names[session->state] : "unknown";
}

void print_session_names(const struct rio_session_info *session)
{
	char peer[RIO_ADDRESS_TEXT_MAX];

	printf("\"label\": ");
	rio_json_string(stdout, session->label);
	printf(", \"peer\": ");
	rio_json_string(stdout, rio_address_format(&session->peer, peer));
}
