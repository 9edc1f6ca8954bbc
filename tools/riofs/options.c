// SPDX-License-Identifier: GPL-2.0
/* Mount options, as people type them and as mount(8) passes them on. */
#include <fuse_opt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>

#include <rio/wire.h>

#include "common/address.h"
#include "common/escape.h"
#include "common/parse.h"
#include "common/proto.h"
#include "log.h"
#include "nfs_options.h"
#include "options.h"

#define CACHE_MS	3000
#define SOFT_MS		30000
#define MS_PER_MINUTE	60000
#define GATEWAYS_TEXT_MAX	2048

/* What takes effect only when the whole list is known. */
struct list {
	struct options *o;
	uint32_t file_max_ms, dir_max_ms, soft_timeout_ms;
	bool soft, named_soft;
	bool in_gateways;		/* that list may go on after a comma */
};

static const struct flag {
	const char *word;
	unsigned long set, clear;
} flags[] = {
	{ "ro", MS_RDONLY, 0 }, { "rw", 0, MS_RDONLY },
	{ "nosuid", MS_NOSUID, 0 }, { "suid", 0, MS_NOSUID },
	{ "nodev", MS_NODEV, 0 }, { "dev", 0, MS_NODEV },
	{ "noexec", MS_NOEXEC, 0 }, { "exec", 0, MS_NOEXEC },
	{ "nosymfollow", MS_NOSYMFOLLOW, 0 }, { "symfollow", 0, MS_NOSYMFOLLOW },
	{ "sync", MS_SYNCHRONOUS, 0 }, { "async", 0, MS_SYNCHRONOUS },
	{ "dirsync", MS_DIRSYNC, 0 }, { "noatime", MS_NOATIME, 0 },
	{}
};

/* These are meant for mount(8) itself, or ask for what riofs does anyway. */
static const char *const without_effect[] = {
	"defaults", "auto", "noauto", "nofail", "_netdev", "user", "users", "nouser", "owner",
	"group", "comment", "atime", "relatime", "norelatime", "diratime", "nodiratime",
	"lazytime", "nolazytime", "allow_other", "default_permissions", "remount", "cto", "lock",
	"acl", "intr", NULL
};

/* For a remount, mount(8) passes on what the kernel's table shows. */
static const char *const from_the_kernel[] = {
	"user_id", "group_id", "max_read", "seclabel", "context", "idmapped", NULL
};

static const char *const lookup_words[] = {
	[LOOKUPS_ALL] = "all", [LOOKUPS_POSITIVE] = "positive", [LOOKUPS_NONE] = "none", "pos", NULL
};

static const char *const *find_word(const char *const *words, const char *word)
{
	while (*words && strcasecmp(*words, word))
		words++;
	return *words ? words : NULL;
}

static uint32_t number(const char *name, const char *value, uint32_t min, uint32_t max)
{
	uint64_t n;

	if (rio_parse_number(value, min, max, &n))
		refuse("%s must be a number from %u to %u, not '%s'", name, min, max,
		       RIO_ESCAPED(value));
	return n;
}

static uint32_t seconds(const char *name, const char *value)
{
	uint32_t ms;

	if (rio_parse_seconds(value, &ms))
		refuse("%s must be from 0 to %u seconds, not '%s'", name, UINT32_MAX / 1000,
		       RIO_ESCAPED(value));
	return ms;
}

/* A bare number is minutes, as it is for NFS. */
static uint32_t minutes(const char *value)
{
	char text[64];
	uint32_t ms;

	snprintf(text, sizeof(text), "%s%s", value, value[strspn(value, "0123456789.")] ? "" : "min");
	if (rio_parse_seconds(text, &ms))
		refuse("retry must be from 0 to %u minutes, not '%s'", UINT32_MAX / MS_PER_MINUTE,
		       RIO_ESCAPED(value));
	return ms;
}

static enum store_lookups lookups(const char *value)
{
	const char *const *word = find_word(lookup_words, value);

	if (!word)
		refuse("lookupcache must be all, positive or none, not '%s'", RIO_ESCAPED(value));
	return word - lookup_words > LOOKUPS_NONE ? LOOKUPS_POSITIVE : word - lookup_words;
}

static void set_cache_times(struct list *l, uint32_t ms)
{
	l->o->settings.file_cache_ms = ms;
	l->o->settings.dir_cache_ms = ms;
	l->file_max_ms = UINT32_MAX;
	l->dir_max_ms = UINT32_MAX;
}

static bool set_cache_value(struct list *l, const char *name, const char *value)
{
	if (!strcasecmp(name, "actimeo"))
		set_cache_times(l, seconds("actimeo", value));
	else if (!strcasecmp(name, "acregmin"))
		l->o->settings.file_cache_ms = seconds("acregmin", value);
	else if (!strcasecmp(name, "acregmax"))
		l->file_max_ms = seconds("acregmax", value);
	else if (!strcasecmp(name, "acdirmin"))
		l->o->settings.dir_cache_ms = seconds("acdirmin", value);
	else if (!strcasecmp(name, "acdirmax"))
		l->dir_max_ms = seconds("acdirmax", value);
	else if (!strcasecmp(name, "lookupcache"))
		l->o->settings.lookups = lookups(value);
	else
		return false;
	return true;
}

/* The working directory does not last as long as the attempts to connect may. */
static const char *absolute(const char *path)
{
	char *folder = !*path || *path == '/' ? NULL : get_current_dir_name(), *joined = NULL;

	if (folder && asprintf(&joined, "%s/%s", folder, path) < 0)
		exit(EXIT_MOUNT);
	free(folder);
	return joined ?: path;
}

/* Adds to the list, which is kept with a '+' between its items, so that it is one option. */
static void add_gateways(struct list *l, const char *items)
{
	static char all[GATEWAYS_TEXT_MAX + 1];
	size_t used = l->in_gateways ? strlen(all) : 0, len;

	for (; *(items += strspn(items, RIO_GATEWAY_SEPARATORS)); items += len) {
		len = strcspn(items, RIO_GATEWAY_SEPARATORS);
		if (used + !!used + len > GATEWAYS_TEXT_MAX)
			refuse("the list of gateways is longer than %d bytes", GATEWAYS_TEXT_MAX);
		used += sprintf(all + used, "%s%.*s", used ? "+" : "", (int)len, items);
	}
	if (!used)
		refuse("gateways needs a list of hosts, such as gateways=a+b+c");
	l->o->session.gateways = all;
	l->in_gateways = true;
}

static bool set_value(struct list *l, const char *name, const char *value)
{
	struct options *o = l->o;

	if (!strcasecmp(name, "key")) {
		o->session.key_file = absolute(value);
	} else if (!strcasecmp(name, "port")) {
		o->session.port = number("port", value, 1, UINT16_MAX);
	} else if (!strcasecmp(name, "tcp_port")) {
		o->session.tcp_port = number("tcp_port", value, 1, UINT16_MAX);
	} else if (!strcasecmp(name, "proto")) {
		o->proto = value;
	} else if (!strcasecmp(name, "nconnect")) {
		o->session.lanes = number("nconnect", value, 1, RIO_RPC_LANES_MAX);
	} else if (!strcasecmp(name, "source")) {
		o->session.source = value;
	} else if (!strcasecmp(name, "tos")) {
		o->session.tos = number("tos", value, 0, UINT8_MAX);
	} else if (!strcasecmp(name, "ack_timeout")) {
		o->session.ack_timeout = number("ack_timeout", value, 0, RIO_DEV_ACK_TIMEOUT_MAX);
	} else if (!strcasecmp(name, "connect_timeout")) {
		o->session.connect_timeout_ms = seconds("connect_timeout", value);
	} else if (!strcasecmp(name, "soft_timeout")) {
		l->soft_timeout_ms = seconds("soft_timeout", value) ?: 1;
	} else if (!strcasecmp(name, "retry")) {
		o->retry_ms = minutes(value);
		o->has_retry = true;
	} else {
		return set_cache_value(l, name, value);
	}
	return true;
}

static bool set_mount_flag(struct options *o, const char *name)
{
	for (const struct flag *flag = flags; flag->word; flag++) {
		if (strcasecmp(flag->word, name))
			continue;
		if (fuse_opt_add_opt(&o->fuse, flag->word))
			exit(EXIT_MOUNT);
		o->flags = (o->flags | flag->set) & ~flag->clear;
		return true;
	}
	return false;
}

static bool set_flag(struct list *l, const char *name)
{
	struct options *o = l->o;

	if (!strcasecmp(name, "noauth")) {
		o->session.no_auth = true;
	} else if (!strcasecmp(name, "rdma") || !strcasecmp(name, "tcp")) {
		o->proto = strcasecmp(name, "tcp") ? "rdma" : "tcp";
	} else if (!strcasecmp(name, "tls")) {
		o->tls = true;
	} else if (!strcasecmp(name, "soft") || !strcasecmp(name, "hard")) {
		l->soft = !strcasecmp(name, "soft");
		l->named_soft |= l->soft;
	} else if (!strcasecmp(name, "bg") || !strcasecmp(name, "fg")) {
		o->retry_in_background = !strcasecmp(name, "bg");
	} else if (!strcasecmp(name, "passthrough") || !strcasecmp(name, "nopassthrough")) {
		o->need_passthrough = !strcasecmp(name, "passthrough");
		o->no_passthrough = !o->need_passthrough;
	} else if (!strcasecmp(name, "leases") || !strcasecmp(name, "noleases")) {
		o->settings.no_leases = !strcasecmp(name, "noleases");
	} else if (!strcasecmp(name, "ac") || !strcasecmp(name, "noac")) {
		if (strcasecmp(name, "ac") || !(o->settings.file_cache_ms | o->settings.dir_cache_ms))
			set_cache_times(l, strcasecmp(name, "ac") ? 0 : CACHE_MS);
	} else if (!strcasecmp(name, "strictatime")) {
		say("strictatime has no effect: the server's own mount decides when atime moves");
	} else {
		return set_mount_flag(o, name);
	}
	return true;
}

/* Returns whether it knows the option. As in /etc/fstab, the last of two that disagree wins. */
static bool take_option(struct list *l, char *name, const char *text)
{
	const char *value = text ?: "";

	if ((!*name && !text) || !strncasecmp(name, "x-", 2) || find_word(without_effect, name) ||
	    (l->o->remount && find_word(from_the_kernel, name)))
		return true;
	for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-'))
		*dash = '_';
	if (!set_flag(l, name))
		return set_value(l, name, value) || explain_nfs_option(name, value);
	if (text)
		refuse("the option %s takes no value", name);
	return true;
}

/* In "gateways=a,b,soft", each word up to the next option is a gateway. */
static void parse_option(struct list *l, char *text)
{
	char *typed = rio_trim(strsep(&text, "=")), *name = strdupa(typed);

	text = text ? rio_trim(text) : NULL;
	if (!strcasecmp(name, "gateways")) {
		l->in_gateways = false;
		add_gateways(l, text ?: "");
		l->in_gateways = !strchr(l->o->session.gateways, '+');
	} else if (take_option(l, name, text)) {
		l->in_gateways = false;
	} else if (l->in_gateways && !text) {
		add_gateways(l, typed);
	} else if (!l->o->sloppy) {
		refuse("unknown option '%s'; see riofs --help", RIO_ESCAPED(name));
	}
}

void options_init(struct options *o)
{
	*o = (struct options){
		.session.connect_timeout_ms = 10000,
		.settings = { .file_cache_ms = CACHE_MS, .dir_cache_ms = CACHE_MS },
	};
}

void options_parse(struct options *o, char *list)
{
	struct settings *s = &o->settings;
	struct list l = { o, UINT32_MAX, UINT32_MAX, 0, s->soft_timeout_ms, false, false };
	const char *problem;

	while (list)
		parse_option(&l, strsep(&list, ","));
	problem = rio_proto_choose(o->proto, o->tls, &o->session.proto);
	if (problem)
		refuse("proto=%s: %s", RIO_ESCAPED(o->proto), problem);
	if (l.soft_timeout_ms && !l.soft && !l.named_soft)
		refuse("soft_timeout has no effect without soft");
	s->soft_timeout_ms = l.soft ? l.soft_timeout_ms ?: s->soft_timeout_ms ?: SOFT_MS : 0;
	s->file_cache_ms = MIN(s->file_cache_ms, l.file_max_ms);
	s->dir_cache_ms = MIN(s->dir_cache_ms, l.dir_max_ms);
	s->sync = !!(o->flags & MS_SYNCHRONOUS);
	s->dirsync = !!(o->flags & MS_DIRSYNC);
}

bool options_name_remount(const char *list)
{
	char *copy = strdup(list ?: "");
	bool found = false;

	for (char *rest = copy; rest && !found;)
		found = !strcasecmp(rio_trim(strsep(&rest, ",")), "remount");
	free(copy);
	return found;
}

#define APPEND(out, size, ...)	snprintf((out) + strlen(out), (size) - strlen(out), __VA_ARGS__)

void options_describe_fixed(char *out, size_t size, const struct options *o)
{
	const struct rio_config *c = &o->session;

	snprintf(out, size, "%s=%u", rio_proto_is_tcp(c->proto) ? "proto=tcp,tcp_port" : "port",
		 rio_proto_port(c->proto, c->port, c->tcp_port));
	if (c->proto == RIO_PROTO_AUTO)
		APPEND(out, size, ",proto=auto,tcp_port=%u", c->tcp_port ?: RIO_DEFAULT_TCP_PORT);
	if (o->tls)
		APPEND(out, size, ",tls");
	if (c->no_auth)
		APPEND(out, size, ",noauth");
	if (c->key_file)
		APPEND(out, size, ",key=%s", c->key_file);
	if (c->gateways)
		APPEND(out, size, ",gateways=%s", c->gateways);
	if (c->lanes)
		APPEND(out, size, ",nconnect=%u", c->lanes);
	if (c->source)
		APPEND(out, size, ",source=%s", c->source);
	if (c->tos)
		APPEND(out, size, ",tos=%u", c->tos);
	if (c->ack_timeout)
		APPEND(out, size, ",ack_timeout=%u", (unsigned int)c->ack_timeout);
	APPEND(out, size, "%s,%spassthrough", o->settings.dirsync ? ",dirsync" : "",
	       o->no_passthrough ? "no" : "");
}

void options_describe(char *out, size_t size, const char *fixed, const struct settings *s)
{
	snprintf(out, size, "%s,%s", fixed, s->soft_timeout_ms ? "soft" : "hard");
	if (s->soft_timeout_ms)
		APPEND(out, size, ",soft_timeout=%.10g", s->soft_timeout_ms / 1e3);
	if (s->file_cache_ms == s->dir_cache_ms)
		APPEND(out, size, ",actimeo=%.10g", s->file_cache_ms / 1e3);
	else
		APPEND(out, size, ",acregmin=%.10g,acdirmin=%.10g", s->file_cache_ms / 1e3,
		       s->dir_cache_ms / 1e3);
	if (s->lookups != LOOKUPS_ALL)
		APPEND(out, size, ",lookupcache=%s", lookup_words[s->lookups]);
	APPEND(out, size, "%s%s", s->no_leases ? ",noleases" : "", s->sync ? ",sync" : "");
}
