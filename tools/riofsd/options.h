/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef RIOFSD_OPTIONS_H
#define RIOFSD_OPTIONS_H

#include <limits.h>
#include <stdio.h>

#include <rio-server.h>

#define LISTEN_MAX	64
#define KEYS_MAX	4096
#define FILES_MIN	256	/* descriptors */

/* The command line. The limits for each session go straight to client_limits. */
struct options {
	const char *listen[LISTEN_MAX];
	unsigned int nr_listen;
	char *keys[KEYS_MAX];		/* files or folders, as absolute paths */
	unsigned int nr_keys;
	char **dirs;
	unsigned int nr_dirs;
	char *config;			/* as an absolute path, or NULL */
	bool check, list_folders;
	char *start_dir;		/* where relative @dirs start */
	const char *state_dir;
	char *state_path;		/* the same, as an absolute path */
	char *cluster;			/* as an absolute path, or NULL */
	char *fence;			/* a command for the shell, or NULL */
	uint16_t port;
	uint16_t tcp_port;		/* 0 without TCP */
	bool tls;
	bool squash;
	bool read_only;
	bool no_leases;
	bool direct_io;
	uint32_t grace_ms;
	uint32_t drain_ms;
	struct rio_server_config server;
};

extern struct options options;

/* The path of this server's file "@kind-PORT". It lasts to the end of the enclosing block. */
#define STATE_PATH(kind)	state_path((char[PATH_MAX + 32]){ 0 }, kind)

static inline const char *state_path(char *path, const char *kind)
{
	snprintf(path, PATH_MAX + 32, "%s/%s-%u", options.state_path, kind, options.port);
	return path;
}

int options_parse(int argc, char **argv);

#endif
