// SPDX-License-Identifier: GPL-2.0
/* The kernel changes the mount's flags, and the daemon its settings. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "common/escape.h"
#include "common/mount_socket.h"
#include "common/mounts.h"
#include "common/record.h"
#include "log.h"
#include "remount.h"

#define PATIENCE_MS	30000
/* mount(8) names these when they are to stay, and asks for their opposites by leaving them out. */
#define NAMED_FLAGS	(MS_NOEXEC | MS_NOSYMFOLLOW | MS_SYNCHRONOUS)

/* Returns the id of the mount's session, or 0 if it has no record. */
static uint64_t load_present(struct options *o, const char *mountpoint, struct rio_record *record)
{
	struct rio_mounts mounts;
	struct rio_place place;
	bool sloppy = o->sloppy;
	uint64_t session_id;
	int fd = rio_place_open(mountpoint, 0, &place);

	if (fd < 0)
		refuse("cannot remount %s: %s", RIO_ESCAPED(mountpoint), strerror(-fd));
	close(fd);
	if (!rio_mounts_open_at(&mounts, place.mount_id) || !place.is_mount_root ||
	    strcmp(mounts.type, RIO_MOUNT_TYPE) != 0)
		refuse("cannot remount %s: riofs is not mounted there", RIO_ESCAPED(mountpoint));

	session_id = rio_record_find(place.dev, record);
	o->sloppy = true;
	options_parse(o, mounts.super_options);
	options_parse(o, mounts.options);
	options_parse(o, record->options);
	o->sloppy = sloppy;
	rio_mounts_close(&mounts);
	return session_id;
}

/* Refuses the first option of @list that @other lacks. */
static void refuse_difference(const char *list, const char *other)
{
	char padded[RIO_MOUNT_OPTIONS_MAX + 2], item[RIO_MOUNT_OPTIONS_MAX + 2];

	snprintf(padded, sizeof(padded), ",%s,", other);
	for (int len; *list; list += len + !!list[len]) {
		len = (int)strcspn(list, ",");
		snprintf(item, sizeof(item), ",%.*s,", len, list);
		if (!strstr(padded, item))
			refuse("%.*s cannot be changed on a live mount; unmount it first",
			       (int)strcspn(list, "=,"), list);
	}
}

static int tell_daemon(uint64_t session_id, const char *mountpoint, const struct settings *settings)
{
	char refusal[RIO_MOUNT_REFUSAL_MAX];
	int err = rio_mount_ask(session_id, RIO_MOUNT_SET, settings, sizeof(*settings), PATIENCE_MS,
				refusal);

	if (err)
		say("only the flags of %s were changed: %s", RIO_ESCAPED(mountpoint),
		    err == -EREMOTE ? RIO_ESCAPED(refusal) :
		    err == -ENOENT ? "its daemon is of release 0.1.0, or gone" :
		    err == -EAGAIN ? "its daemon has not answered yet" : strerror(-err));
	return err ? EXIT_MOUNT : EXIT_SUCCESS;
}

int remount(struct options *o, const char *mountpoint, char *list, bool from_mount)
{
	static char before[RIO_MOUNT_OPTIONS_MAX], after[RIO_MOUNT_OPTIONS_MAX];
	static struct rio_record record;
	struct settings settings;
	uint64_t session_id;

	o->remount = true;
	session_id = load_present(o, mountpoint, &record);
	settings = o->settings;
	options_describe_fixed(before, sizeof(before), o);
	if (from_mount)
		o->flags &= ~NAMED_FLAGS;
	options_parse(o, list);
	options_describe_fixed(after, sizeof(after), o);
	/* A mount that has no record is older than TCP. */
	if (record.daemon || o->session.proto != RIO_PROTO_RDMA) {
		refuse_difference(after, before);
		refuse_difference(before, after);
	}
	if (o->fake)
		return EXIT_SUCCESS;

	if (mount(NULL, mountpoint, NULL, MS_REMOUNT | o->flags, NULL)) {
		say("cannot remount %s: %s", RIO_ESCAPED(mountpoint),
		    errno == EBUSY ? "it is busy, with a file open for writing" : strerror(errno));
		return EXIT_MOUNT;
	}
	if (!memcmp(&settings, &o->settings, sizeof(settings)))
		return EXIT_SUCCESS;
	return tell_daemon(session_id, mountpoint, &o->settings);
}
