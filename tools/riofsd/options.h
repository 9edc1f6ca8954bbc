/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef RIOFSD_OPTIONS_H
#define RIOFSD_OPTIONS_H

#include <rio-server.h>

#define LISTEN_MAX	64
#define KEYS_MAX	4096

/* The command line. The limits for each session go straight to client_limits. */
struct options {
	const char *listen[LISTEN_MAX];
	unsigned int nr_listen;
	char *keys[KEYS_MAX];		/* files or folders, as absolute paths */
	unsigned int nr_keys;
	char **dirs;
	unsigned int nr_dirs;
	const char *state_dir;
	uint16_t port;
	bool squash;
	bool read_only;
	bool no_leases;
	bool direct_io;
	uint32_t grace_ms;
	uint32_t drain_ms;
	struct rio_server_config server;
};

extern struct options options;

int options_parse(int argc, char **argv);

#endif
