// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "advice.h"
#include "common/mounts.h"
#include "judge.h"
#include "log.h"

#define HIDDEN_SHOWN	8	/* mounts, for each export */

/* A misspelt name would leave that key with the export's own rights, so it is a mistake. */
static void check_key_name(struct policy *policy, const char *name, unsigned int line)
{
	if (options.server.no_auth)
		config_mistake(&policy->config, line, "with --no-auth no client has the key %s",
			       name);
	else if (options.nr_keys && !key_by_name(policy->ring, name))
		config_mistake(&policy->config, line, "there is no key named %s", name);
}

static void check_key_names(struct policy *policy, const struct section *top)
{
	const struct section *section;

	for (size_t i = 0; !top->broken && i < top->nr_keys; i++)
		check_key_name(policy, top->keys[i], top->given[SET_KEYS]);
	STAILQ_FOREACH(section, &top->of_keys, entry)
		if (!section->broken)
			check_key_name(policy, section->key, section->line);
}

static bool have_key_in_common(const struct section *a, const struct section *b)
{
	if (a->key[0] || b->key[0])
		return !strcmp(a->key, b->key);
	for (size_t i = 0; i < a->nr_keys; i++)
		if (section_lists_key(b, a->keys[i]))
			return true;
	return !a->nr_keys;
}

/* Looks for a section of an inner export that takes the place of @outer. See judge_handle(). */
static void warn_of_tie(const struct policy *policy, const struct section *outer)
{
	const struct section *top, *inner;

	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		if (top == outer->top || !top->folder ||
		    !path_below(outer->top->folder->real_path, top->folder->real_path))
			continue;
		for_each_section(inner, top) {
			if (inner->export != outer->export || !have_key_in_common(inner, outer) ||
			    rights_equal(&inner->rights, &outer->rights))
				continue;
			if (inner->line)
				say("warning: %s, lines %u and %u give %s different rights; line %u counts where both admit a client",
				    options.config, outer->line, inner->line, inner->path,
				    inner->line);
			else
				say("warning: %s, line %u: %s is an argument too, and has the rights of one",
				    options.config, outer->line, inner->path);
		}
	}
}

/* A folder has the rights of the export that it was reached through. */
static void warn_of_clear_way(const struct policy *policy, const struct section *inner)
{
	const struct section *top, *outer;

	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		for_each_section(outer, top) {
			if (top == inner->top || !is_served(outer) || needs_tls(outer, NULL) ||
			    strcmp(outer->export->mount_point, inner->export->mount_point) != 0 ||
			    !export_below(outer->export, inner->export->real_path))
				continue;
			say("warning: %s, line %u: %s needs TLS, but the export %s serves it without",
			    options.config, inner->line, inner->path, top->name);
			return;
		}
	}
}

static bool is_exported(const struct policy *policy, const char *path)
{
	const struct section *top, *section;

	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		for_each_section(section, top)
			if (section_is_named(section, path))
				return true;
	}
	return false;
}

/* One key file may serve several servers, so a path that we lack is no mistake. */
static void check_key_file(const struct policy *policy, const struct rio_keyfile *key)
{
	const struct section *top;

	for (size_t i = 0; i < key->nr_exports; i++)
		if (!is_exported(policy, key->exports[i]))
			say("key %s names %s, which is not one of the exported folders; that line gives it nothing",
			    key->name, key->exports[i]);
	if (key->needs_tls && !options.tls)
		say("warning: key %s needs TLS, so without --tls it gets no files", key->name);
	if (!key->asks_for_root)
		return;
	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		const struct section *section = section_for(top, key);

		if (section && is_served(section) && section->rights.squash)
			say("warning: key %s says root-squash = no, but a key file can only take rights away, so its root is squashed on %s; put 'squash = none' under [%s key %s] in the file of --config",
			    key->name, top->name, top->name, key->name);
	}
}

static void warn_of_hidden_mounts(const struct policy *policy)
{
	unsigned int hidden[EXPORTS_MAX] = {};
	struct rio_mounts mounts;

	rio_mounts_open(&mounts, RIO_OWN_MOUNTS);
	while (rio_mounts_next(&mounts)) {
		for (unsigned int i = 0; i < policy->nr_exports; i++) {
			const char *rest = path_below(policy->exports[i]->real_path, mounts.point);

			if (rest && *rest && !is_exported(policy, mounts.point) &&
			    hidden[i]++ < HIDDEN_SHOWN)
				say("warning: the export %s hides what is mounted on %s, and clients see the folder underneath; export that too",
				    policy->exports[i]->path, mounts.point);
		}
	}
	rio_mounts_close(&mounts);
	for (unsigned int i = 0; i < policy->nr_exports; i++)
		if (hidden[i] > HIDDEN_SHOWN)
			say("warning: the export %s hides %u more mounts", policy->exports[i]->path,
			    hidden[i] - HIDDEN_SHOWN);
}

/* Whoever can read the secret can sign handles and grants of their own. */
static void warn_if_state_is_exported(const struct section *top, const char *state)
{
	const struct section *section;

	for_each_section(section, top) {
		if (!is_served(section) || squash_uid(&section->rights, 0) ||
		    !export_below(section->export, state))
			continue;
		say("warning: root on a client can read the state folder %s; move it out of %s with --state",
		    state, section->path);
		return;
	}
}

void policy_advise(struct policy *policy)
{
	char *state = realpath(options.state_path, NULL);
	const struct section *top, *section;

	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		check_key_names(policy, top);
		for_each_section(section, top)
			if (is_served(section) && setter_of(section, SET_SUBFOLDER)->subfolder)
				warn_of_tie(policy, section);
		for_each_section(section, top) {
			if (section->tls && !options.tls)
				say("warning: %s, line %u needs TLS, so without --tls it admits nobody",
				    options.config, section->given[SET_TLS]);
			if (is_served(section) && needs_tls(section, NULL))
				warn_of_clear_way(policy, section);
		}
		if (state)
			warn_if_state_is_exported(top, state);
	}
	for (unsigned int i = 0; i < policy->ring->count; i++)
		check_key_file(policy, &policy->ring->files[i]);
	warn_of_hidden_mounts(policy);
	for (unsigned int i = 0; !options.cluster && i < policy->nr_exports; i++)
		if (policy->exports[i]->on_cluster_fs)
			say("warning: %s is on a cluster file system; if another riofsd exports it too, give both --cluster, or appends and locks are not safe",
			    policy->exports[i]->path);
	if (STAILQ_EMPTY(&policy->config.exports))
		say("warning: %s names no folder to export", options.config);
	free(state);
}

static void print_section(const struct section *section)
{
	const struct section *admits = setter_of(section, SET_ADDRESSES);
	struct rights rights = rights_under(section, NULL);
	char text[PATH_MAX];

	printf("%s: %s", rio_escape(text, sizeof(text), section->path),
	       section->key[0] ? "key " : section->nr_keys ? "keys" : "any key");
	fputs(section->key, stdout);
	for (size_t i = 0; i < section->nr_keys; i++)
		printf(" %s", section->keys[i]);
	printf(", %s, squash %s", rights.read_only ? "read-only" : "read-write",
	       squash_name(rights.squash));
	if (rights.squash)
		printf(" to %u:%u", rights.anon_uid, rights.anon_gid);
	for (size_t i = 0; i < admits->nr_networks; i++)
		printf("%s %s", i ? "" : ", from", network_format(&admits->networks[i], text));
	if (needs_tls(section, NULL))
		fputs(", only over TLS", stdout);
	if (section->top->share_locks || options.cluster)
		fputs(", shares locks", stdout);
	puts(section->mount_point ? ", mount point" : "");
}

void policy_print(const struct policy *policy)
{
	const struct section *top, *section;

	STAILQ_FOREACH(top, &policy->config.exports, entry) {
		for_each_section(section, top)
			if (is_served(section))
				print_section(section);
	}
}
