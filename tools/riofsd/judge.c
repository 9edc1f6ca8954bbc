// SPDX-License-Identifier: GPL-2.0
/*
 * A key gets its own section of an export, or else the export's. Its key file and --read-only can
 * only take rights away from that.
 */
#include <errno.h>
#include <string.h>

#include "judge.h"

static bool has_path(const struct export *export, const char *path)
{
	return export && (!strcmp(export->path, path) || !strcmp(export->real_path, path));
}

bool section_is_named(const struct section *section, const char *path)
{
	return !strcmp(section->name, path) || has_path(section->top->folder, path) ||
	       has_path(section->export, path);
}

static bool file_allows(const struct rio_keyfile *key, const struct section *section)
{
	for (size_t i = 0; i < key->nr_exports; i++)
		if (section_is_named(section, key->exports[i]))
			return true;
	return !key->nr_exports;
}

static const struct section *own_or_common(const struct section *top, const char *key)
{
	const struct section *section;

	STAILQ_FOREACH(section, &top->of_keys, entry)
		if (!strcmp(section->key, key))
			return section;
	for (size_t i = 0; i < top->nr_keys; i++)
		if (!strcmp(top->keys[i], key))
			return top;
	return top->nr_keys && !top->broken ? NULL : top;
}

const struct section *section_for(const struct section *top, const struct rio_keyfile *key)
{
	const struct section *section = own_or_common(top, key ? key->name : "");

	return section && key && is_served(section) && !file_allows(key, section) ? NULL : section;
}

static bool admits_address(const struct section *section, const struct in6_addr *address)
{
	section = setter_of(section, SET_ADDRESSES);
	for (size_t i = 0; i < section->nr_networks; i++)
		if (network_contains(&section->networks[i], address))
			return true;
	return !section->nr_networks;
}

const struct section *section_admitting(const struct section *top, const struct caller *caller)
{
	const struct section *section = section_for(top, caller->key);

	return section && is_served(section) && admits_address(section, &caller->address) ?
	       section : NULL;
}

struct rights rights_under(const struct section *section, const struct rio_keyfile *key)
{
	struct rights rights = section->rights;

	rights.read_only |= options.read_only || (key && key->read_only);
	if (key && key->root_squash) {
		rights.squash = rights.squash ?: SQUASH_ROOT;
		rights.anon_uid = rights.anon_uid ?: NOBODY;
		rights.anon_gid = rights.anon_gid ?: NOBODY;
	}
	return rights;
}

static bool is_left_out(const struct section *top, const struct caller *caller)
{
	const struct section *section = section_for(top, caller->key);

	return section && !is_served(section);
}

/* A folder may be both an export and another's subfolder. The first section to admit counts. */
struct verdict judge_handle(const struct policy *policy, const struct caller *caller, uint32_t id)
{
	struct verdict verdict = { .err = -ESTALE };

	for (const struct export_id *e = policy->ids; e < policy->ids + policy->nr_ids; e++) {
		const struct section *section;

		if (e->id != id)
			continue;
		section = section_admitting(e->top, caller);
		if (section && section->export == e->export)
			return (struct verdict){ 0, e->export, rights_under(section, caller->key) };
		verdict.export = e->export;
		if (is_left_out(e->top, caller))
			verdict.err = LEFT_OUT;
		else if (e->export && verdict.err != LEFT_OUT)
			verdict.err = -EACCES;
	}
	return verdict;
}

static const char *below_top(const struct section *top, const char *path)
{
	if (top->folder)
		return export_below(top->folder, path);
	return top->name[0] == '/' ? path_below(top->name, path) : NULL;
}

/*
 * The innermost export that the caller may use. One that is left out counts too, or an outer one
 * would serve its bare mount point.
 */
struct verdict judge_mount(const struct policy *policy, const struct caller *caller,
			   const char *path, const char **rest)
{
	struct verdict verdict = { .err = -ENOENT };
	const struct section *top;

	*rest = NULL;
	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		const struct section *section = section_admitting(top, caller);
		const char *below = below_top(top, path);

		if (below && !*rest)
			verdict.err = -EACCES;
		if (section)
			below = path_below(section->path, path) ?:
				path_below(section->export->real_path, path);
		else if (!is_left_out(top, caller))
			continue;
		if (!below || (*rest && below <= *rest))
			continue;
		*rest = below;
		verdict = (struct verdict){ .err = section ? 0 : LEFT_OUT };
		verdict.export = section ? section->export : NULL;
	}
	return verdict.err ? verdict : judge_handle(policy, caller, verdict.export->id);
}
