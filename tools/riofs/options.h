/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RIOFS_OPTIONS_H
#define RIOFS_OPTIONS_H

#include <rio/librio.h>

/* Exit statuses, as mount(8) has them. */
#define EXIT_USAGE	1
#define EXIT_MOUNT	32

struct options {
	const char *source;		/* HOST:DIR, as typed */
	const char *export;		/* DIR */
	char *mountpoint;		/* absolute, with no symbolic link */
	struct rio_config session;
	char *fuse;			/* the options that libfuse applies */
	uint32_t actimeo_ms;
	uint32_t soft_timeout_ms;
	bool soft;
	bool sync;
	bool dirsync;
	bool need_passthrough;
	bool no_passthrough;
	bool no_leases;
	bool foreground;
	bool sloppy;			/* unknown options are no error */
	bool fake;			/* check everything, and mount nothing */
};

/* Exits, with one line that says why, if the arguments are wrong. */
void options_parse(struct options *o, int argc, char **argv);

#endif
