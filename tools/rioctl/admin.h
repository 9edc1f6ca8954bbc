/* SPDX-License-Identifier: GPL-2.0 */
/* The riofsd on this host, and its answers. None of this needs the module. */
#ifndef RIOCTL_ADMIN_H
#define RIOCTL_ADMIN_H

#include <jansson.h>
#include <limits.h>

#include "common/escape.h"
#include "options.h"
#include "rioctl.h"

/* Which server. Either may be left out. */
extern struct admin_place {
	const char *state_dir;
	uint64_t port;
} admin_place;

#define ADMIN_STATE_OPTION \
	{ "state DIR", 0, OPTION_TEXT, &admin_place.state_dir, \
	  .help = "the state folder of this host's server (/var/lib/riofsd)" }

/* That one, and --port. */
extern const struct option_spec admin_options[];

/* Whether a server has ever had the state folder, as far as this user can tell. */
bool admin_has_state(void);
/*
 * Returns 0 and the answer, or a negative errno with the cause in @error: -ENOENT if no server
 * is running. A @timeout_s of 0 is none.
 */
int admin_try(const char *request, int timeout_s, json_t **answer, struct rio_error *error);
/* The same, where a failure is fatal. */
json_t *admin_ask(const char *request);

/* Members of an answer. One that is missing or null is 0, false or "-". */
json_int_t number_of(const json_t *object, const char *name);
bool flag_of(const json_t *object, const char *name);
const char *text_of(const json_t *object, const char *name);
/* The same for a terminal, in a buffer that lasts to the end of the enclosing block. */
#define SHOWN(object, name) \
	rio_escape((char[4 * PATH_MAX]){ 0 }, 4UL * PATH_MAX, text_of(object, name))

/* The item of @array that has the same member @name as @like, or NULL. */
const json_t *find_same(const json_t *array, const json_t *like, const char *name);
/* Prints what a list of files or locks says of a file. */
void print_file_name(const json_t *file);
/* Prints plain ASCII, with no line break. */
void print_json_value(const json_t *value);

#endif /* RIOCTL_ADMIN_H */
