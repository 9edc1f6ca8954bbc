// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fuse_opt.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <rio/fs.h>

#include "arguments.h"
#include "common/escape.h"
#include "common/version.h"
#include "log.h"
#include "mount.h"
#include "remount.h"

#define BACKGROUND_RETRY_MS	(10000 * 60000)

static const char usage[] =
	"usage: riofs HOST:DIR MOUNTPOINT -o OPTION[,OPTION]... [--foreground]\n"
	"       mount -t riofs HOST:DIR MOUNTPOINT -o OPTION[,OPTION]...\n"
	"\n"
	"  key=FILE | noauth        the key that the server knows, or none\n"
	"  proto=rdma|tcp|auto      RDMA (default), TCP, or TCP only while RDMA fails\n"
	"  tls                      encrypt; implies proto=tcp, and needs a key and tlshd\n"
	"  port=N, tcp_port=N       the server's ports for RDMA (7471) and for TCP (7470)\n"
	"  gateways=HOST+HOST...    more servers of a cluster; one is used at a time\n"
	"  hard | soft              wait for a server that is away (default), or fail\n"
	"  soft_timeout=SECONDS     when a soft mount fails (30)\n"
	"  connect_timeout=SECONDS  how long to try the first connection (10)\n"
	"  retry=MINUTES            how long to keep trying after that (0; with bg, 10000)\n"
	"  bg | fg                  return at once if the server is away, and mount later\n"
	"  actimeo=SECONDS | noac   how long what has no lease may be cached (3)\n"
	"  acregmin=, acregmax=     the same for files alone; the lower one counts\n"
	"  acdirmin=, acdirmax=     the same for folders and names\n"
	"  lookupcache=WHICH        the names to cache: all (default), positive or none\n"
	"  noleases                 cache names and attributes only for that long\n"
	"  nconnect=N               connections to the server (one for each address)\n"
	"  source=ADDRESS           the local address (the route's)\n"
	"  tos=N                    the traffic class: 4 * DSCP + ECN (the port's default)\n"
	"  ack_timeout=N            resend a packet after 4.096 us * 2^N (the route's)\n"
	"  passthrough              fail rather than carry file data in the daemon\n"
	"  nopassthrough            carry file data in the daemon\n"
	"  remount                  change the flags, the soft options or the caching\n"
	"  ro, suid, dev, noexec, nosymfollow, sync and the like, as for mount(8)\n";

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
	if (o->retry_in_background && !o->has_retry)
		o->retry_ms = BACKGROUND_RETRY_MS;
	o->session.away_timeout_ms = o->settings.soft_timeout_ms;
}

static bool is_helper(void)
{
	return !strncmp(program_invocation_short_name, "mount.", 6);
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
			*(is_helper() && c == 'f' ? &o->fake : &o->foreground) = true;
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

void arguments_parse(struct options *o, int argc, char **argv)
{
	/* @o keeps pointers into it. */
	static char *list;

	options_init(o);
	list = parse_switches(o, argc, argv);
	if (argc - optind > 2)
		refuse("unexpected argument '%s'; options follow -o, with commas and no spaces",
		       RIO_ESCAPED(argv[optind + 2]));
	if (argc - optind < 2)
		refuse("give HOST:DIR and a mount point; see riofs --help");
	if (options_name_remount(list))
		exit(remount(o, argv[optind + 1], list, is_helper()));
	options_parse(o, list);
	parse_source(o, argv[optind]);
	check(o);
	/* Looking at the mount point would wait for the server of a mount that is there. */
	if (!o->fake && mount_check_vacant(o->source, argv[optind + 1]))
		exit(EXIT_MOUNT);
	parse_mountpoint(o, argv[optind + 1]);
	if (o->fake)
		exit(EXIT_SUCCESS);
}
