// SPDX-License-Identifier: GPL-2.0
/* The names and values of settings. Each function returns what is wrong with a value, or NULL. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/parse.h"
#include "setting.h"

#define SEPARATORS	", \t"

static const char no_memory[] = "out of memory";
static const char not_for_keys[] = "it belongs in the export's own section";

static const char *take_switch(const char *value, bool *on)
{
	return rio_parse_bool(value, on) ? "the value must be yes or no" : NULL;
}

static const char *take_read_only(struct section *section, char *value)
{
	return take_switch(value, &section->rights.read_only);
}

static const char *take_mount_point(struct section *section, char *value)
{
	return take_switch(value, &section->mount_point);
}

static const char *take_tls(struct section *section, char *value)
{
	section->tls = !strcasecmp(value, "required");
	return section->tls ? NULL : take_switch(value, &section->tls);
}

static const char *take_share_locks(struct section *section, char *value)
{
	return section->key[0] ? not_for_keys : take_switch(value, &section->share_locks);
}

static const char *take_squash(struct section *section, char *value)
{
	if (!strcasecmp(value, "none") || !strcasecmp(value, "no"))
		section->rights.squash = SQUASH_NONE;
	else if (!strcasecmp(value, "root"))
		section->rights.squash = SQUASH_ROOT;
	else if (!strcasecmp(value, "all") || !strcasecmp(value, "everyone"))
		section->rights.squash = SQUASH_ALL;
	else
		return "the value must be none, root or all";
	return NULL;
}

/* The way in which a key file says it. */
static const char *take_root_squash(struct section *section, char *value)
{
	bool on = true;
	const char *problem = take_switch(value, &on);

	section->rights.squash = on ? SQUASH_ROOT : SQUASH_NONE;
	return problem;
}

/* To the kernel, the highest id means "leave it as it is". */
static const char *take_id(const char *value, uint32_t *id)
{
	uint64_t number;

	if (rio_parse_number(value, 0, UINT32_MAX - 1, &number))
		return "the value must be a number from 0 to 4294967294";
	*id = number;
	return NULL;
}

static const char *take_anon_uid(struct section *section, char *value)
{
	return take_id(value, &section->rights.anon_uid);
}

static const char *take_anon_gid(struct section *section, char *value)
{
	return take_id(value, &section->rights.anon_gid);
}

static const char *take_subfolder(struct section *section, char *value)
{
	if (*value == '/')
		return "give its path from the export's folder, with no slash in front";
	for (char *rest = strdupa(value), *name; (name = strsep(&rest, "/"));)
		if (!strcmp(name, ".."))
			return "the path cannot have '..' in it";
	section->subfolder = strdup(value);
	return section->subfolder ? NULL : no_memory;
}

static const char *take_address(struct section *section, char *word)
{
	struct network *all = reallocarray(section->networks, section->nr_networks + 1,
					   sizeof(*all));

	if (!all)
		return no_memory;
	section->networks = all;
	if (!network_parse(word, &all[section->nr_networks++]))
		return "each must be like 192.0.2.7, 192.0.2.0/24, 2001:db8::/64 or any; host names are not looked up";
	return NULL;
}

static const char *take_key(struct section *section, char *word)
{
	char (*all)[RIO_KEYFILE_NAME_MAX];

	if (section->key[0])
		return not_for_keys;
	if (!rio_keyfile_name_valid(word))
		return "a key's name is 1 to 63 letters, digits or any of ._@-";
	all = reallocarray(section->keys, section->nr_keys + 1, sizeof(*all));
	if (!all)
		return no_memory;
	section->keys = all;
	stpcpy(all[section->nr_keys++], word);
	return NULL;
}

/* A list may be given again, and is taken a word at a time. */
static const struct known_setting {
	const char *name;
	enum setting setting;
	const char *(*take)(struct section *section, char *value);
	bool is_list;
} known[] = {
	{ "readonly", SET_READ_ONLY, take_read_only, false },
	{ "squash", SET_SQUASH, take_squash, false },
	{ "rootsquash", SET_SQUASH, take_root_squash, false },
	{ "anonuid", SET_ANON_UID, take_anon_uid, false },
	{ "anongid", SET_ANON_GID, take_anon_gid, false },
	{ "subfolder", SET_SUBFOLDER, take_subfolder, false },
	{ "mountpoint", SET_MOUNT_POINT, take_mount_point, false },
	{ "tls", SET_TLS, take_tls, false },
	{ "sharelocks", SET_SHARE_LOCKS, take_share_locks, false },
	{ "addresses", SET_ADDRESSES, take_address, true },
	{ "address", SET_ADDRESSES, take_address, true },
	{ "keys", SET_KEYS, take_key, true },
	{ "key", SET_KEYS, take_key, true },
	{}
};

/* "Read_Only" is "readonly". */
static bool is_named(const char *given, const char *name)
{
	for (; *given; given++)
		if (!strchr("-_ ", *given) && tolower((unsigned char)*given) != *name++)
			return false;
	return !*name;
}

const char *setting_take(struct section *section, const char *name, char *value,
			 unsigned int line)
{
	const struct known_setting *k = known;
	const char *problem;
	bool quoted;

	while (k->name && !is_named(name, k->name))
		k++;
	if (!k->name)
		return "there is no such setting; use read-only, squash, anon-uid, anon-gid, subfolder, mount-point, tls, share-locks, addresses or keys";
	if (section->given[k->setting] && !k->is_list)
		return "this section has set that already";
	section->given[k->setting] = line;

	problem = rio_unquote(&value, &quoted);
	if (problem || !value[strspn(value, SEPARATORS)])
		return problem ?: "it has no value";
	if (!k->is_list)
		return k->take(section, value);
	for (char *word; !problem && (word = strsep(&value, SEPARATORS));)
		problem = *word ? k->take(section, word) : NULL;
	return problem;
}
