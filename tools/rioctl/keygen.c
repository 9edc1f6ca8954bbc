// SPDX-License-Identifier: GPL-2.0
/* rioctl keygen: a key file with a fresh secret. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/escape.h"
#include "common/key.h"
#include "options.h"
#include "rioctl.h"

static struct rio_keyfile key;
static struct text_list exports;
static const char *name;

static const struct option_spec options[] = {
	{ "name NAME", 'n', OPTION_TEXT, &name, .help = "in the server's log (the file's name)" },
	{ "export DIR", 'e', OPTION_LIST, &exports, .help = "allow only these exports; repeatable" },
	{ "read-only", 0, OPTION_FLAG, &key.read_only, .help = "allow no change" },
	{ "root-squash", 0, OPTION_FLAG, &key.root_squash,
	  .help = "squash root, even where the server would not" },
	{ "tls", 0, OPTION_FLAG, &key.needs_tls, .help = "allow files only over TLS" },
	{ }
};

int keygen_main(int argc, char **argv)
{
	const struct syntax syntax = { "keygen", "FILE", 1, 1, { options } };
	const char *path = *parse_arguments(&syntax, argc, argv);
	char why[RIO_KEYFILE_WHY_MAX];
	int err;

	if (name && !rio_keyfile_name_valid(name))
		usage_error("--name takes 1 to %d letters, digits or any of ._@-, not '%s'",
			    RIO_KEYFILE_NAME_MAX - 1, RIO_ESCAPED(name));
	if (name)
		snprintf(key.name, sizeof(key.name), "%s", name);
	else
		rio_keyfile_name_from_path(&key, path);
	key.exports = exports.items;
	key.nr_exports = exports.count;

	if (getentropy(key.secret, sizeof(key.secret)))
		die("cannot get random bytes: %s", strerror(errno));
	err = rio_keyfile_save(&key, path, why, sizeof(why));
	explicit_bzero(key.secret, sizeof(key.secret));
	if (err)
		die("%s%s", why, err == -EEXIST ? "; a key is never overwritten, so remove it first" : "");
	return EXIT_SUCCESS;
}
