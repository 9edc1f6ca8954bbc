/* SPDX-License-Identifier: GPL-2.0 */
/* The list of mount options. Every function here exits, with one line that says why, on a mistake. */
#ifndef RIOFS_OPTIONS_H
#define RIOFS_OPTIONS_H

#include <rio/librio.h>

#include "store_format.h"

/* Exit statuses, as mount(8) has them. */
#define EXIT_USAGE	1
#define EXIT_MOUNT	32

#define refuse(...)	(say(__VA_ARGS__), exit(EXIT_USAGE))

struct options {
	const char *source;		/* HOST:DIR, as typed */
	const char *export;		/* DIR */
	char *mountpoint;		/* absolute, with no symbolic link */
	struct rio_config session;
	const char *proto;		/* as typed, or NULL */
	bool tls;
	struct settings settings;
	char *fuse;			/* the options that libfuse applies */
	unsigned long flags;		/* the same, as MS_* */
	uint32_t retry_ms;
	bool has_retry;
	bool retry_in_background;
	bool need_passthrough;
	bool no_passthrough;
	bool foreground;
	bool remount;
	bool sloppy;			/* unknown options are no error */
	bool fake;			/* check everything, and mount nothing */
};

void options_init(struct options *o);
/* Changes what @list names. It cuts @list up, and @o keeps pointers into it. */
void options_parse(struct options *o, char *list);
bool options_name_remount(const char *list);

/* Both write a list that options_parse() takes. The first has what "remount" cannot change. */
void options_describe_fixed(char *out, size_t size, const struct options *o);
void options_describe(char *out, size_t size, const char *fixed, const struct settings *settings);

#endif
