// SPDX-License-Identifier: GPL-2.0
/* rioctl mounts: each riofs mount of this namespace. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/address.h"
#include "common/escape.h"
#include "common/proto.h"
#include "mount-state.h"
#include "options.h"

static bool json;

static const struct option_spec options[] = {
	{ "json", 0, OPTION_FLAG, &json, .help = "print JSON" },
	{ }
};

static const char *data_path_of(const struct rio_record *record)
{
	if (!*record->options)
		return NULL;
	return record->passthrough ? "passthrough" : "daemon";
}

static const char *obstacle_of(const struct mount_state *state)
{
	if (state->health == HEALTH_DEAD)
		return "the mount is dead";
	if (state->health == HEALTH_UNSUPERVISED)
		return rio_obstacle_text(RIO_OBSTACLE_SUPERVISOR);
	return state->record.obstacle ? rio_obstacle_text(state->record.obstacle) : NULL;
}

static void json_text(const char *name, const char *text)
{
	printf(", \"%s\": ", name);
	if (text)
		rio_json_string(stdout, text);
	else
		printf("null");
}

/* No process and no session has the number 0. */
static void json_id(const char *name, unsigned long long id)
{
	if (id)
		printf(", \"%s\": %llu", name, id);
	else
		printf(", \"%s\": null", name);
}

static void print_json(const struct rio_mounts *mount, const struct mount_state *state,
		       const char *all_options)
{
	const struct rio_session_info *session = &state->session;
	const struct rio_record *record = &state->record;
	char peer[RIO_ADDRESS_TEXT_MAX];

	printf("{\"mountpoint\": ");
	rio_json_string(stdout, mount->point);
	json_text("source", mount->source);
	json_text("health", health_name(state->health));
	json_text("trouble", state->trouble);
	json_text("options", all_options);
	json_text("data_path", data_path_of(record));
	json_id("pid", record->daemon);
	json_id("supervisor_pid", is_supervised(record) ? record->supervisor : 0);
	printf(", \"restarts\": %u, \"replaceable\": %s", record->restarts,
	       obstacle_of(state) ? "false" : "true");
	json_id("session", session->id);
	json_text("peer", session->id ? rio_address_format(&session->peer, peer) : NULL);
	json_text("transport", rio_transport_name(session));
	printf(", \"lanes\": %u, \"lanes_up\": %u, \"calls\": %u}", session->lanes, session->lanes_up,
	       session->calls);
}

static void print_text(const struct rio_mounts *mount, const struct mount_state *state,
		       const char *all_options)
{
	const struct rio_session_info *session = &state->session;
	const struct rio_record *record = &state->record;
	char peer[RIO_ADDRESS_TEXT_MAX], escaped[4 * PATH_MAX];

	printf("%s from ", rio_escape(escaped, sizeof(escaped), mount->point));
	printf("%s: %s%s%s\n", rio_escape(escaped, sizeof(escaped), mount->source),
	       health_name(state->health), state->trouble ? ", " : "", state->trouble ?: "");
	printf("  options      %s\n", rio_escape(escaped, sizeof(escaped), all_options));
	if (data_path_of(record))
		printf("  data path    %s\n", data_path_of(record));
	if (session->id)
		printf("  connections  %u of %u to %s, session %llu, %u calls in flight\n",
		       session->lanes_up, session->lanes, rio_address_format(&session->peer, peer),
		       session->id, session->calls);
	if (session->lanes_up)
		printf("  transport    %s\n", rio_transport_name(session));
	if (record->daemon)
		printf("  daemon       process %d, after %u restarts\n", record->daemon,
		       record->restarts);
	if (obstacle_of(state) && state->health != HEALTH_DEAD)
		printf("  The daemon cannot be replaced, as %s.\n", obstacle_of(state));
}

int mounts_main(int argc, char **argv)
{
	const struct syntax syntax = { "mounts", "", 0, 0, { options } };
	static char all_options[2 * RIO_MOUNT_OPTIONS_MAX];
	static struct mount_state state;
	struct rio_mounts mount;
	struct rio *rio = NULL;
	size_t shown = 0;

	parse_arguments(&syntax, argc, argv);
	if (!access("/sys/module/rio", F_OK))
		rio = open_device(0);
	rio_mounts_open(&mount, RIO_OWN_MOUNTS);
	while (rio_mounts_next(&mount)) {
		if (strcmp(mount.type, RIO_MOUNT_TYPE) != 0)
			continue;
		if (!mount_examine(rio, &mount, &state))
			die("cannot list the sessions: that needs CAP_SYS_ADMIN; run as root");
		snprintf(all_options, sizeof(all_options), "%s%s%s", mount.options,
			 *state.record.options ? "," : "", state.record.options);
		if (json)
			fputs(shown ? ", " : "{\"mounts\": [", stdout);
		(json ? print_json : print_text)(&mount, &state, all_options);
		shown++;
	}
	rio_mounts_close(&mount);
	if (json)
		puts(shown ? "]}" : "{\"mounts\": []}");
	else if (!shown)
		puts("riofs is not mounted");
	rio_close(rio);
	return EXIT_SUCCESS;
}
