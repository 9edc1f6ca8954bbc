// SPDX-License-Identifier: GPL-2.0
/* The command line, from people and from mount(8). */
#include <errno.h>
#include <fuse_opt.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <rio/fs.h>

#include "common/escape.h"
#include "common/parse.h"
#include "common/version.h"
#include "log.h"
#include "mount.h"
#include "options.h"

#define refuse(...)	(say(__VA_ARGS__), exit(EXIT_USAGE))

static const char usage[] =
	"usage: riofs HOST:DIR MOUNTPOINT -o OPTION[,OPTION]... [--foreground]\n"
	"       mount -t riofs HOST:DIR MOUNTPOINT -o OPTION[,OPTION]...\n"
	"\n"
	"  key=FILE | noauth        the key that the server knows, or none\n"
	"  port=N                   the server's port (7471)\n"
	"  hard | soft              wait for a server that is away (default), or fail\n"
	"  soft_timeout=SECONDS     when a soft mount fails (30)\n"
	"  connect_timeout=SECONDS  how long to try the first connection (10)\n"
	"  actimeo=SECONDS | noac   how long what has no lease may be cached (3)\n"
	"  noleases                 cache names and attributes only for that long\n"
	"  nconnect=N               connections to the server (one for each address)\n"
	"  source=ADDRESS           the local address (the route's)\n"
	"  tos=N                    the traffic class: 4 * DSCP + ECN (the port's default)\n"
	"  ack_timeout=N            resend a packet after 4.096 us * 2^N (the route's)\n"
	"  passthrough              fail rather than carry file data in the daemon\n"
	"  nopassthrough            carry file data in the daemon\n"
	"  ro, suid, dev, noexec, sync and the like, as for mount(8)\n";

static const char *const for_libfuse[] = {
	"ro", "rw", "suid", "nosuid", "dev", "nodev", "exec", "noexec", "sync", "async", "dirsync",
	"noatime", NULL
};

/* These are meant for mount(8) itself, or ask for what riofs does anyway. */
static const char *const without_effect[] = {
	"defaults", "auto", "noauto", "nofail", "_netdev", "user", "users", "nouser", "owner",
	"group", "comment", "atime", "relatime", "norelatime", "diratime", "nodiratime",
	"lazytime", "nolazytime", "allow_other", "default_permissions", NULL
};

static const char *find_word(const char *const *words, const char *word)
{
	while (*words && strcasecmp(*words, word))
		words++;
	return *words;
}

static uint32_t number(const char *name, const char *value, uint32_t min, uint32_t max)
{
	uint64_t n;

	if (rio_parse_number(value, min, max, &n))
		refuse("%s must be a number from %u to %u, not '%s'", name, min, max,
		       RIO_ESCAPED(value));
	return n;
}

static uint32_t seconds(const char *name, const char *value)
{
	uint32_t ms;

	if (rio_parse_seconds(value, &ms))
		refuse("%s must be from 0 to %u seconds, not '%s'", name, UINT32_MAX / 1000,
		       RIO_ESCAPED(value));
	return ms;
}

static bool set_value(struct options *o, const char *name, const char *value)
{
	if (!strcasecmp(name, "key"))
		o->session.key_file = value;
	else if (!strcasecmp(name, "port"))
		o->session.port = number("port", value, 1, UINT16_MAX);
	else if (!strcasecmp(name, "nconnect"))
		o->session.lanes = number("nconnect", value, 1, RIO_RPC_LANES_MAX);
	else if (!strcasecmp(name, "source"))
		o->session.source = value;
	else if (!strcasecmp(name, "tos"))
		o->session.tos = number("tos", value, 0, UINT8_MAX);
	else if (!strcasecmp(name, "ack_timeout"))
		o->session.ack_timeout = number("ack_timeout", value, 0, RIO_DEV_ACK_TIMEOUT_MAX);
	else if (!strcasecmp(name, "connect_timeout"))
		o->session.connect_timeout_ms = seconds("connect_timeout", value);
	else if (!strcasecmp(name, "soft_timeout"))
		o->soft_timeout_ms = seconds("soft_timeout", value) ?: 1;
	else if (!strcasecmp(name, "actimeo"))
		o->actimeo_ms = seconds("actimeo", value);
	else
		return false;
	return true;
}

static bool set_flag(struct options *o, const char *name)
{
	const char *word = find_word(for_libfuse, name);

	if (word) {
		if (fuse_opt_add_opt(&o->fuse, word))
			exit(EXIT_MOUNT);
		if (!strcmp(word, "sync") || !strcmp(word, "async"))
			o->sync = !strcmp(word, "sync");
		o->dirsync |= !strcmp(word, "dirsync");
	} else if (!strcasecmp(name, "noauth")) {
		o->session.no_auth = true;
	} else if (!strcasecmp(name, "soft") || !strcasecmp(name, "hard")) {
		o->soft = !strcasecmp(name, "soft");
	} else if (!strcasecmp(name, "passthrough") || !strcasecmp(name, "nopassthrough")) {
		o->need_passthrough = !strcasecmp(name, "passthrough");
		o->no_passthrough = !o->need_passthrough;
	} else if (!strcasecmp(name, "leases") || !strcasecmp(name, "noleases")) {
		o->no_leases = !strcasecmp(name, "noleases");
	} else if (!strcasecmp(name, "noac")) {
		o->actimeo_ms = 0;
	} else if (!strcasecmp(name, "strictatime")) {
		say("strictatime has no effect: the server's own mount decides when atime moves");
	} else {
		return false;
	}
	return true;
}

/* As in /etc/fstab, the last of two options that disagree wins. */
static void parse_option(struct options *o, char *text)
{
	char *name = rio_trim(strsep(&text, "="));

	if ((!*name && !text) || !strncasecmp(name, "x-", 2) || find_word(without_effect, name))
		return;
	for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-'))
		*dash = '_';
	if (set_flag(o, name)) {
		if (text)
			refuse("the option %s takes no value", name);
	} else if (!set_value(o, name, text ? rio_trim(text) : "") && !o->sloppy) {
		refuse("unknown option '%s'; see riofs --help", RIO_ESCAPED(name));
	}
}

/* This comes first, since mount(8) then passes the kernel's own options too. */
static void refuse_remount(const char *list)
{
	char *copy = strdup(list ?: "");

	for (char *rest = copy; rest;)
		if (!strcasecmp(rio_trim(strsep(&rest, ",")), "remount"))
			refuse("options cannot be changed on a live mount; unmount it first");
	free(copy);
}

/* DIR is absolute, so the first ":/" ends HOST even if that is an IPv6 address. */
static void parse_source(struct options *o, const char *source)
{
	const char *colon = strstr(source, ":/");

	if (!colon || colon == source)
		refuse("'%s' is not HOST:DIR, with DIR an absolute path on the server",
		       RIO_ESCAPED(source));
	o->source = source;
	o->export = colon + 1;
	if (strlen(o->export) > RIO_FS_PATH_MAX)
		refuse("the path on the server is longer than %d bytes", RIO_FS_PATH_MAX);
	o->session.server = strndup(source, colon - source);
}

static void parse_mountpoint(struct options *o, const char *path)
{
	struct stat st;

	o->mountpoint = realpath(path, NULL);
	if (!o->mountpoint || stat(o->mountpoint, &st))
		refuse("cannot mount on %s: %s", RIO_ESCAPED(path), errno == ENOTCONN ?
		       "a dead mount is there; unmount it first" : strerror(errno));
	if (!S_ISDIR(st.st_mode))
		refuse("cannot mount on %s: %s", RIO_ESCAPED(path), strerror(ENOTDIR));
	o->session.label = o->mountpoint;
}

static void check(struct options *o)
{
	if (o->session.key_file && o->session.no_auth)
		refuse("key= and noauth exclude each other");
	if (o->session.key_file ? !*o->session.key_file : !o->session.no_auth)
		refuse("give -o key=FILE, or -o noauth if the server runs with --no-auth");
	if (o->soft_timeout_ms && !o->soft)
		refuse("soft_timeout has no effect without soft");
	if (o->soft)
		o->session.away_timeout_ms = o->soft_timeout_ms ?: 30000;
}

/* Returns the lists of all -o arguments as one. */
static char *parse_switches(struct options *o, int argc, char **argv)
{
	static const struct option longs[] = {
		{ "options", required_argument, NULL, 'o' },
		{ "foreground", no_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	bool helper = !strncmp(program_invocation_short_name, "mount.", 6);
	char *list = NULL;
	int c;

	while ((c = getopt_long(argc, argv, ":o:t:fsnvhV", longs, NULL)) != -1) {
		switch (c) {
		case 'o':
			if (fuse_opt_add_opt(&list, optarg))
				exit(EXIT_MOUNT);
			break;
		case 'f':
		case 'F':
			*(helper && c == 'f' ? &o->fake : &o->foreground) = true;
			break;
		case 's':
			o->sloppy = true;
			break;
		case 'h':
		case 'V':
			fputs(c == 'h' ? usage : "riofs " RIO_RELEASE "\n", stdout);
			exit(0);
		case ':':
			refuse("%s needs a value", RIO_ESCAPED(argv[optind - 1]));
		case '?':
			refuse("unknown argument '%s'; see riofs --help",
			       RIO_ESCAPED(optopt ? ((char[]){ '-', optopt, 0 }) :
						    argv[optind - 1]));
		}
	}
	return list;
}

void options_parse(struct options *o, int argc, char **argv)
{
	/* @o keeps pointers into it. */
	static char *list;

	*o = (struct options){ .actimeo_ms = 3000, .session.connect_timeout_ms = 10000 };
	list = parse_switches(o, argc, argv);
	if (argc - optind > 2)
		refuse("unexpected argument '%s'; options follow -o, with commas and no spaces",
		       RIO_ESCAPED(argv[optind + 2]));
	if (argc - optind < 2)
		refuse("give HOST:DIR and a mount point; see riofs --help");
	refuse_remount(list);
	for (char *rest = list; rest;)
		parse_option(o, strsep(&rest, ","));
	parse_source(o, argv[optind]);
	check(o);
	/* Looking at the mount point would wait for the server of a mount that is there. */
	if (!o->fake && mount_check_vacant(o->source, argv[optind + 1]))
		exit(EXIT_MOUNT);
	parse_mountpoint(o, argv[optind + 1]);
}
