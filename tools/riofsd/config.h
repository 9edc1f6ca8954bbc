/* SPDX-License-Identifier: GPL-2.0 */
/* The exports that the administrator asks for, in the file of --config and as arguments. */
#ifndef RIOFSD_CONFIG_H
#define RIOFSD_CONFIG_H

#include <stddef.h>
#include <sys/queue.h>

#include "common/compiler.h"
#include "common/key.h"
#include "network.h"
#include "rights.h"

enum setting {
	SET_READ_ONLY,
	SET_SQUASH,
	SET_ANON_UID,
	SET_ANON_GID,
	SET_SUBFOLDER,
	SET_MOUNT_POINT,
	SET_ADDRESSES,
	SET_KEYS,
	SET_TLS,
	SET_SHARE_LOCKS,
	NR_SETTINGS
};

STAILQ_HEAD(sections, section);

/* The settings of an export, or of one key on it. A key's section inherits what it lacks. */
struct section {
	STAILQ_ENTRY(section) entry;
	struct section *top;		/* the export's own section, which may be this one */
	struct sections of_keys;
	char *name;			/* the export's folder, as given */
	char key[RIO_KEYFILE_NAME_MAX];	/* or empty */
	unsigned int line;		/* of its heading; 0 for an argument */
	unsigned int given[NR_SETTINGS];	/* the line of each, or 0 */
	bool broken;			/* it is left out, and so are those of its keys */
	bool bad_heading;
	bool may_name_key;		/* that heading goes on after its folder */

	struct rights rights;
	bool mount_point;
	bool tls;			/* calls without it are refused */
	bool share_locks;		/* only in the export's own section */
	char *subfolder;
	struct network *networks;	/* none admits every address */
	size_t nr_networks;
	char (*keys)[RIO_KEYFILE_NAME_MAX];	/* none admits every key */
	size_t nr_keys;

	/* These are for policy.c. */
	struct export *folder;		/* of @name, if it was found; never served itself */
	struct export *export;		/* what the section serves, or NULL */
	char *path;			/* of that, as clients name it */
	bool not_found;			/* @name leads to no folder that can be exported */
	bool has_id;			/* it is left out, and has kept an id from before */
};

struct config {
	struct sections exports;
	char *text;			/* of the file */
	unsigned int mistakes;
};

/*
 * Logs each mistake. Returns -1 if one may concern any export, so that the file cannot be used.
 * With @text, that is parsed in place of the file. config_clear() must follow in either case.
 */
int config_read(struct config *config, const char *text);
void config_clear(struct config *config);

/* Logs and counts a mistake at @line of the file, or with 0 in the arguments. */
void config_mistake(struct config *config, unsigned int line, const char *format, ...)
	__printf(3, 4);

/* Whether the setting "keys" of the export's own section @top lets @key in. */
bool section_lists_key(const struct section *top, const char *key);

/* The section that has @setting for @section: itself, or its export's. */
static inline const struct section *setter_of(const struct section *section, enum setting setting)
{
	return section->given[setting] ? section : section->top;
}

static inline struct section *next_section(const struct section *section)
{
	return section == section->top ? STAILQ_FIRST(&section->of_keys) :
					 STAILQ_NEXT(section, entry);
}

/* Goes through an export's own section, and then those of its keys. */
#define for_each_section(s, top)	for ((s) = (top); (s); (s) = next_section(s))

#endif
