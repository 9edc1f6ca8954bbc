/* SPDX-License-Identifier: GPL-2.0 */
/* What a policy allows a client. Any thread. */
#ifndef RIOFSD_JUDGE_H
#define RIOFSD_JUDGE_H

#include "policy.h"

/* Not an errno. The export is left out for now, and the client is to wait for it. */
#define LEFT_OUT	(-2002)

struct caller {
	const struct rio_keyfile *key;	/* NULL with --no-auth */
	struct origin origin;
};

/* @err is 0, -EACCES, -ESTALE or -ENOENT for what is not exported, or LEFT_OUT. */
struct verdict {
	int err;
	struct export *export;		/* also with -EACCES and LEFT_OUT, if the policy has it */
	struct rights rights;
	bool lacks_tls;			/* which is all that -EACCES is for */
};

/* For a handle of the export @id. */
struct verdict judge_handle(const struct policy *policy, const struct caller *caller, uint32_t id);
/* For a mount of the tidy @path. Sets @rest to the part of it that is below the export. */
struct verdict judge_mount(const struct policy *policy, const struct caller *caller,
			   const char *path, const char **rest);

/* The section that applies to @key on the export of @top, or NULL if that key may not use it. */
const struct section *section_for(const struct section *top, const struct rio_keyfile *key);
/* The same, if it is served and admits the caller's address. */
const struct section *section_admitting(const struct section *top, const struct caller *caller);
bool needs_tls(const struct section *section, const struct rio_keyfile *key);
struct rights rights_under(const struct section *section, const struct rio_keyfile *key);
/* Whether @path, from a key file, stands for what @section serves. */
bool section_is_named(const struct section *section, const char *path);

#endif
