// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the configuration into exports. A start, a reload and --check all come this way, so they
 * judge the same files alike.
 *
 * A subfolder is an export of its own, with its own mount, id and MAC. So no handle from outside
 * it works for a key that is confined to it, whoever got that handle and whenever.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/cluster.h"
#include "disks.h"
#include "log.h"
#include "policy.h"
#include "serving.h"

#define WHY_MAX		(2 * PATH_MAX)

static bool is_same(const struct export *a, const struct export *b)
{
	return fid_equal(&a->root, &b->root) && !strcmp(a->real_path, b->real_path);
}

static struct export *find_served(const struct policy *policy, const struct export *folder)
{
	for (unsigned int i = 0; i < policy->nr_exports; i++)
		if (is_same(policy->exports[i], folder))
			return policy->exports[i];
	return NULL;
}

static struct export *find_earlier(const struct policy *old, const struct export *folder)
{
	for (size_t i = 0; old && i < old->nr_ids; i++)
		if (old->ids[i].export && is_same(old->ids[i].export, folder))
			return old->ids[i].export;
	return NULL;
}

static void cannot_export(struct policy *policy, const struct section *section, const char *why)
{
	const char *subfolder = setter_of(section, SET_SUBFOLDER)->subfolder;

	if (!section->top->folder)
		subfolder = NULL;
	config_mistake(&policy->config, section->line, "cannot export %s%s%s: %s", section->name,
		       subfolder ? "/" : "", subfolder ?: "", why);
}

static void find_folder(struct policy *policy, struct section *top)
{
	struct section *other;
	int err = export_find(top->name, options.start_dir, &top->folder);

	if (err) {
		cannot_export(policy, top, export_strerror(err));
		top->broken = true;
		top->not_found = true;
		return;
	}
	STAILQ_FOREACH(other, &policy->config.exports, entry) {
		if (other == top || !other->folder || !is_same(other->folder, top->folder))
			continue;
		config_mistake(&policy->config, top->line, "%s is exported twice", top->name);
		other->broken = true;
		top->broken = true;
		return;
	}
}

/* Gives @section the export of @folder. Returns why it cannot, or NULL. */
static const char *serve(struct policy *policy, const struct policy *old, struct section *section,
			 const struct export *folder)
{
	static char why[WHY_MAX];
	const char *objection = cluster_check_export(folder);
	struct export *export = find_served(policy, folder);
	int err;

	section->path = strdup(folder->path);
	if (!section->path)
		return strerror(ENOMEM);
	if (objection)
		return objection;
	if (!export) {
		if (disks_check(folder, why, sizeof(why)) ||
		    serving_check_room(policy->nr_exports + 1, why, sizeof(why)))
			return why;
		export = find_earlier(old, folder);
		if (export)
			export_get(export);
		err = export ? 0 : export_open(folder, options.check, &export);
		if (err)
			return strerror(-err);
		policy->exports[policy->nr_exports++] = export;
	}
	section->export = export;
	return NULL;
}

/* A key's section that sets both a subfolder and mount-point means that subfolder. */
static bool lacks_mount(const struct section *section, const struct export *subfolder)
{
	bool own = section != section->top && section->given[SET_MOUNT_POINT] &&
		   section->given[SET_SUBFOLDER];

	return section->mount_point && !(own ? subfolder : section->top->folder)->is_mount_root;
}

static void resolve(struct policy *policy, const struct policy *old, struct section *section)
{
	const char *subfolder = setter_of(section, SET_SUBFOLDER)->subfolder, *why;
	const struct section *top = section->top;
	struct export *below = NULL;
	int err;

	/* The export's own section has said why. */
	if (section != top && !top->export && !section->given[SET_SUBFOLDER] &&
	    !section->given[SET_MOUNT_POINT])
		return;
	err = subfolder ? export_find_below(top->folder, subfolder, &below) : 0;
	if (err)
		why = export_strerror(err);
	else if (lacks_mount(section, below ?: top->folder))
		why = "mount-point is set, and nothing is mounted there; mount the disk, and reload";
	else
		why = serve(policy, old, section, below ?: top->folder);
	if (why)
		cannot_export(policy, section, why);
	export_put(below);
}

static void find_exports(struct policy *policy, const struct policy *old)
{
	struct section *top, *section;

	STAILQ_FOREACH(top, &policy->config.exports, entry)
		if (!top->broken)
			find_folder(policy, top);
	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		for_each_section(section, top)
			if (!top->broken && !section->broken)
				resolve(policy, old, section);
	}
	/* From here on only their names are needed. */
	STAILQ_FOREACH(top, &policy->config.exports, entry)
		if (top->folder)
			export_let_go(top->folder);
}

static int read_config(struct policy *policy, const struct policy *old)
{
	unsigned int mistakes;

	if (!config_read(&policy->config, NULL))
		return 0;
	if (!old)
		return -1;
	say("%s cannot be used, so what it said before stays in force", options.config);
	mistakes = policy->config.mistakes;
	config_clear(&policy->config);
	if (config_read(&policy->config, old->config.text))
		return -1;
	policy->config.mistakes += mistakes;
	return 0;
}

struct policy *policy_read(const struct policy *old)
{
	struct policy *policy = calloc(1, sizeof(*policy));

	if (!policy) {
		say("cannot read the configuration: %m");
		return NULL;
	}
	if (!read_config(policy, old))
		policy->ring = keyring_read();
	if (!policy->ring) {
		policy_free(policy);
		return NULL;
	}
	find_exports(policy, old);
	return policy;
}

/* Takes the export at @index out again. */
static void withdraw(struct policy *policy, unsigned int index, const char *why)
{
	struct export *export = policy->exports[index];
	struct section *top, *section;

	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		for_each_section(section, top) {
			if (section->export != export)
				continue;
			cannot_export(policy, section, why);
			section->export = NULL;
		}
	}
	policy->exports[index] = policy->exports[--policy->nr_exports];
	export_put(export);
}

static const char *start_export(const struct policy *policy, struct export *export)
{
	const char *why = serving_start(export, policy->nr_exports);

	for (unsigned int i = 0; !why && i < policy->nr_exports; i++)
		if (policy->exports[i] != export && policy->exports[i]->nr_pools &&
		    policy->exports[i]->id == export->id)
			why = "it got the same id as another export; rename it";
	return why;
}

/* Lists @id for @section. All entries of one id have the same export. */
static int add_id(struct policy *policy, struct export_id id, const struct section *section)
{
	for (const struct export_id *e = policy->ids; e && e < policy->ids + policy->nr_ids; e++) {
		if (e->id != id.id)
			continue;
		if (e->section == section || (id.export && id.export != e->export))
			return 0;
		id.export = e->export;
	}
	id.section = section;
	return export_ids_add(&policy->ids, &policy->nr_ids, &id);
}

static int add_export(struct policy *policy, struct export *export, const struct section *section)
{
	char name[PATH_MAX];
	struct export_id id = { .id = export->id, .export = export, .name = name };

	rio_escape(name, sizeof(name), section->name);
	stpcpy(id.key, section->key);
	return add_id(policy, id, section);
}

/* Finds the subfolder of a section that is left out among what other sections serve. */
static struct export *find_meant(const struct policy *policy, const struct section *section)
{
	const struct export *folder = section->top->folder;
	char path[2 * PATH_MAX];

	if (!section->subfolder)
		return NULL;
	snprintf(path, sizeof(path), "%s/%s", folder ? folder->real_path : section->name,
		 section->subfolder);
	path_tidy(path);
	for (unsigned int i = 0; i < policy->nr_exports; i++)
		if (!strcmp(policy->exports[i]->real_path, path))
			return policy->exports[i];
	return NULL;
}

/* An export's own entry stands for the keys that share its folder. */
static int list_present(struct policy *policy, const struct section *top)
{
	const struct section *section;

	for_each_section(section, top) {
		struct export *export = section->export;

		if (section != top && !export)
			export = find_meant(policy, section);
		if (export && (section == top || export != top->export) &&
		    add_export(policy, export, section))
			return -1;
	}
	return 0;
}

static struct section *find_top(const struct policy *policy, const char *name)
{
	struct section *top;

	STAILQ_FOREACH(top, &policy->config.exports, entry)
		if (!strcmp(EXPORT_ID_NAME(top), name))
			break;
	return top;
}

/*
 * An export whose section is left out stays known, and open if it was. Its clients keep their
 * files and locks, and wait until the mistake is mended or the disk is back.
 */
static int keep_id(struct policy *policy, const struct export_id *id)
{
	struct section *top = find_top(policy, id->name), *section;

	for_each_section(section, top)
		if (!strcmp(section->key, id->key))
			break;
	section = section ?: top;
	if (!section || is_served(section))
		return 0;
	section->has_id = true;
	section->top->has_id = true;
	return add_id(policy, *id, section);
}

/* The folder of @top has changed. The keys that are left out may be meant to keep the old one. */
static int keep_for_keys(struct policy *policy, const struct export_id *id,
			 const struct section *top)
{
	const struct section *section;

	if (id->key[0] || !is_served(top) || top->export->id == id->id)
		return 0;
	STAILQ_FOREACH(section, &top->of_keys, entry) {
		struct export_id own = *id;

		stpcpy(own.key, section->key);
		if (!is_served(section) && !section->has_id && add_id(policy, own, section))
			return -1;
	}
	return 0;
}

/*
 * The file no longer has the export of @id. But a heading that leads nowhere, and never did, may be
 * a misspelling of it, unless it stood beside the right one before.
 */
static int keep_if_misspelt(struct policy *policy, const struct policy *old,
			    const struct export_id *id)
{
	bool was_there = old && find_top(old, id->name);
	const struct section *top;

	/* It is exported under another name. */
	STAILQ_FOREACH(top, &policy->config.exports, entry)
		if (is_served(top) && top->export->id == id->id)
			return 0;
	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		if (!top->line || top->has_id || !(top->not_found || top->bad_heading) ||
		    (was_there && find_top(old, EXPORT_ID_NAME(top))))
			continue;
		if (!id->key[0])
			say("%s, line %u: this may be meant for %s, whose clients wait until it is mended or removed",
			    options.config, top->line, id->name);
		return add_id(policy, *id, top);
	}
	return 0;
}

static int keep_ids(struct policy *policy, const struct policy *old, const struct export_id *ids,
		    size_t count)
{
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = keep_id(policy, &ids[i]);
	for (size_t i = 0; !err && i < count; i++) {
		const struct section *top = find_top(policy, ids[i].name);

		err = top ? keep_for_keys(policy, &ids[i], top) :
			    keep_if_misspelt(policy, old, &ids[i]);
	}
	return err;
}

static int list_ids(struct policy *policy, const struct policy *old)
{
	const struct section *top;
	struct export_id *ids;
	size_t count;
	int err;

	STAILQ_FOREACH(top, &policy->config.exports, entry)
		if (list_present(policy, top))
			return -1;
	if (old)
		return keep_ids(policy, old, old->ids, old->nr_ids);
	err = export_ids_read(&ids, &count) ?: keep_ids(policy, NULL, ids, count);
	export_ids_free(ids, count);
	return err;
}

/* A folder may be served by several sections, and one that shares locks is enough. */
static bool shares_locks(const struct policy *policy, const struct export *export)
{
	const struct section *top, *section;

	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		for_each_section(section, top)
			if (section->export == export && top->share_locks)
				return true;
	}
	return options.cluster;
}

int policy_start(struct policy *policy, const struct policy *old)
{
	struct keyring *ring = policy->ring;

	if (aliases_assign(ring->keys, ring->names, ring->count))
		return -1;
	for (unsigned int i = 0; i < policy->nr_exports;) {
		struct export *export = policy->exports[i];
		const char *why = export->nr_pools ? NULL : start_export(policy, export);

		if (why)
			withdraw(policy, i, why);
		else
			i++;
	}
	if (list_ids(policy, old))
		return -1;
	for (unsigned int i = 0; i < policy->nr_exports; i++)
		policy->exports[i]->shares_locks = shares_locks(policy, policy->exports[i]);
	export_ids_write(policy->ids, policy->nr_ids);
	return 0;
}

void policy_free(struct policy *policy)
{
	struct section *top, *section;

	if (!policy)
		return;
	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		export_put(top->folder);
		for_each_section(section, top)
			free(section->path);
	}
	for (unsigned int i = 0; i < policy->nr_exports; i++)
		export_put(policy->exports[i]);
	export_ids_free(policy->ids, policy->nr_ids);
	config_clear(&policy->config);
	keyring_free(policy->ring);
	free(policy);
}
