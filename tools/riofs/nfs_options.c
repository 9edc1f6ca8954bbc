// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "log.h"
#include "nfs_options.h"
#include "options.h"

/* The first line that fits counts. Its lists have a space after each word. */
static const struct nfs_option {
	const char *names;
	const char *values;	/* NULL for any */
	bool refused;
	const char *advice;	/* NULL if riofs does what it asks for */
} nfs_options[] = {
	{ "local_lock xprtsec ", "none ", false, NULL },
	{ "sec ", "sys ", false, NULL },
	{ "sec ", NULL, true,
	  "riofs has no Kerberos, and trusts the user ids of a host that has a key; use key=FILE" },
	{ "xprtsec ", NULL, true, "riofs takes no certificates; to encrypt, use tls with key=FILE" },
	{ "udp ", NULL, false, "riofs has no UDP; leave it out, or use proto=tcp" },
	{ "vers nfsvers minorversion v2 v3 v4 v4.0 v4.1 v4.2 ", NULL, false,
	  "riofs agrees on its features with the server; leave it out" },
	{ "rsize wsize bsize ", NULL, false,
	  "calls are sized by themselves, up to 1 MiB; leave it out" },
	{ "timeo retrans ", NULL, false, "to give up on a server, use soft,soft_timeout=SECONDS" },
	{ "softerr softreval nosoftreval ", NULL, false,
	  "use soft, which fails with EIO while the server is away" },
	{ "nointr ", NULL, false, "only a signal that kills ends a wait anyway; leave it out" },
	{ "nolock local_lock ", NULL, false,
	  "locks always hold on the server, with no other service; leave it out" },
	{ "nocto ", NULL, false, "leases already spare an open its call; for others, use actimeo=" },
	{ "noacl ", NULL, false, "ACLs are those of the exported file system; leave it out" },
	{ "rdirplus nordirplus ", NULL, false,
	  "listings bring attributes unless the mount has noac; leave it out" },
	{ "sharecache nosharecache ", NULL, false, "each mount has its own cache; leave it out" },
	{ "fsc nofsc ", NULL, false, "riofs caches in memory only; leave it out" },
	{ "resvport noresvport ", NULL, false, "the server goes by key=FILE, not by ports" },
	{ "clientaddr ", NULL, false, "to choose the local address, use source=ADDRESS" },
	{ "addr ", NULL, false, "the server's address is the HOST of HOST:DIR" },
	{ "mountport mountproto mounthost mountvers mountaddr ", NULL, false,
	  "riofsd has one port for everything; use port=N" },
	{ "max_connect trunkdiscovery notrunkdiscovery ", NULL, false,
	  "use nconnect=N, or several addresses as HOST" },
	{ "namlen migration nomigration posix noposix write ", NULL, false, "leave it out" },
	{}
};

static bool is_listed(const char *list, const char *word)
{
	size_t len = strlen(word);

	for (; *list; list = strchr(list, ' ') + 1)
		if (strcspn(list, " ") == len && !strncasecmp(list, word, len))
			return true;
	return false;
}

bool explain_nfs_option(const char *name, const char *value)
{
	const struct nfs_option *o = nfs_options;

	while (o->names && !(is_listed(o->names, name) && (!o->values || is_listed(o->values, value))))
		o++;
	if (o->refused)
		refuse("%s=%s is an option of NFS: %s", name, RIO_ESCAPED(value), o->advice);
	if (o->advice)
		say("%s is an option of NFS, and has no effect: %s", name, o->advice);
	return o->names;
}
