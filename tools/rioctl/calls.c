// SPDX-License-Identifier: GPL-2.0
/* rioctl calls: what is in flight, and what each call awaits. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/address.h"
#include "common/escape.h"
#include "options.h"
#include "rioctl.h"

static bool json;

static const struct option_spec options[] = {
	{ "json", 0, OPTION_FLAG, &json, .help = "print JSON" },
	{ }
};

static int oldest_first(const void *a, const void *b)
{
	const struct rio_call_info *first = a, *second = b;

	return (first->age_ms < second->age_ms) - (first->age_ms > second->age_ms);
}

static void print_heading(const struct rio_session_info *session)
{
	char peer[RIO_ADDRESS_TEXT_MAX];

	printf("session %llu (%s) with %s: %s", session->id, RIO_ESCAPED(session->label),
	       rio_address_format(&session->peer, peer), session_state_name(session));
	if (session->state != RIO_SESSION_CONNECTED && session->reason[0])
		printf(": %s", RIO_ESCAPED(session->reason));
	printf("\n  %-14s %-16s %10s %8s %8s  %s\n", "XID", "PROCEDURE", "SECONDS", "OUT", "BACK",
	       "AWAITS");
}

static void print_call(const struct rio_session_info *session, const struct rio_call_info *call)
{
	bool abandoned = call->flags & RIO_CALL_INFO_ABANDONED;
	char name[PROCEDURE_NAME_MAX];

	procedure_name(name, call->service, call->procedure);
	if (!json) {
		printf("  %-#14llx %-16s %10.3f %8u %8u  %s%s\n", call->xid, name, call->age_ms / 1e3,
		       call->payload_len, call->reply_max, call->awaits,
		       abandoned ? " (abandoned)" : "");
		return;
	}
	printf("\n  {\"session\": %llu, ", session->id);
	print_session_names(session);
	printf(", \"xid\": \"%#llx\", \"procedure\": \"%s\", \"age_ms\": %u, \"payload_len\": %u"
	       ", \"reply_max\": %u, \"abandoned\": %s, \"awaits\": ", call->xid, name, call->age_ms,
	       call->payload_len, call->reply_max, abandoned ? "true" : "false");
	rio_json_string(stdout, call->awaits);
	putchar('}');
}

/* @shown counts the calls of all sessions. */
static void print_calls(struct rio *rio, const struct rio_session_info *session, size_t *shown)
{
	struct rio_call_info *calls;
	int count = rio_admin_calls(rio, session->id, &calls);

	if (count == -ENOENT)
		return;
	if (count < 0)
		die("cannot list the calls of session %llu: %s", session->id, strerror(-count));
	qsort(calls, count, sizeof(*calls), oldest_first);
	if (count && !json)
		print_heading(session);
	for (int i = 0; i < count; i++) {
		if ((*shown)++ && json)
			putchar(',');
		print_call(session, &calls[i]);
	}
	free(calls);
}

static void print_stopped(void)
{
	struct process *stopped;
	size_t count = find_stopped(&stopped);

	for (size_t i = 0; i < count; i++) {
		if (json) {
			printf("%s{\"pid\": %d, \"name\": ", i ? ", " : "", stopped[i].pid);
			rio_json_string(stdout, stopped[i].name);
			putchar('}');
		} else {
			printf("%s (process %d) is stopped, and all that needs it waits; run 'kill -CONT %d'\n",
			       RIO_ESCAPED(stopped[i].name), stopped[i].pid, stopped[i].pid);
		}
	}
	free(stopped);
}

int calls_main(int argc, char **argv)
{
	const struct syntax syntax = { "calls", "", 0, 0, { options } };
	struct rio_session_info *sessions;
	struct rio *rio;
	size_t shown = 0;
	int count;

	parse_arguments(&syntax, argc, argv);
	rio = open_device(0);
	count = need_sessions(rio, &sessions);
	if (json)
		printf("{\"calls\": [");
	for (int i = 0; i < count; i++)
		print_calls(rio, &sessions[i], &shown);
	if (json)
		printf("], \"stopped\": [");
	else if (!shown)
		puts("no call is in flight");
	print_stopped();
	if (json)
		puts("]}");
	free(sessions);
	rio_close(rio);
	return EXIT_SUCCESS;
}
