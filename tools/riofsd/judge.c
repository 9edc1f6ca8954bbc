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
	return top->broken || section_lists_key(top, key) ? top : NULL;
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

	return section && is_served(section) && admits_address(section, &caller->origin.address) ?
	       section : NULL;
}

bool needs_tls(const struct section *section, const struct rio_keyfile *key)
{
	return setter_of(section, SET_TLS)->tls || (key && key->needs_tls);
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

/* Whether the caller's @section has a say on the export @e. Its own has one even if it refuses. */
static bool has_say(const struct section *section, const struct export_id *e,
		    const struct caller *caller)
{
	if (!is_served(section))
		return section->key[0] && (e->section == section || e->section == section->top);
	return section->export == e->export &&
	       (section->key[0] || admits_address(section, &caller->origin.address));
}

static size_t depth_of(const struct section *top)
{
	return strlen(top->folder ? top->folder->real_path : top->name);
}

static bool outranks(const struct section *a, const struct section *b)
{
	if (!a->key[0] != !b->key[0])
		return a->key[0];
	return depth_of(a->top) > depth_of(b->top);
}

/*
 * A folder may be both an export and another's subfolder. A key's own section counts before a
 * common one, and then that of the innermost export.
 */
struct verdict judge_handle(const struct policy *policy, const struct caller *caller, uint32_t id)
{
	const struct section *top = NULL, *section = NULL, *best = NULL;
	struct verdict verdict = { .err = -ESTALE };

	for (const struct export_id *e = policy->ids; e && e < policy->ids + policy->nr_ids; e++) {
		if (e->id != id)
			continue;
		if (top != e->section->top)
			section = section_for(e->section->top, caller->key);
		top = e->section->top;
		if (section && has_say(section, e, caller) && (!best || outranks(section, best)))
			best = section;
		verdict.export = e->export;
		if (section && !is_served(section))
			verdict.err = LEFT_OUT;
		else if (e->export && verdict.err != LEFT_OUT)
			verdict.err = -EACCES;
	}
	if (best && is_served(best)) {
		bool admitted = admits_address(best, &caller->origin.address);

		verdict.lacks_tls = admitted && !caller->origin.encrypted &&
				    needs_tls(best, caller->key);
		verdict.err = admitted && !verdict.lacks_tls ? 0 : -EACCES;
		if (!verdict.err)
			verdict.rights = rights_under(best, caller->key);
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
