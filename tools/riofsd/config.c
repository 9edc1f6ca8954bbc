// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the file of exports.
 *
 * A restriction that was skipped would grant more than its author meant. So a mistake breaks its
 * whole section. One that may belong to any export leaves its key out of them all or, if that key
 * is not known either, refuses the file.
 *
 * inih parses the lines, and gets them from next_line(). It tells of neither an empty section nor
 * any bad line but the first, cuts long headings and lines short, and joins an indented line to
 * the one before. So next_line() notes the headings, and watches what becomes of each line.
 */
#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/parse.h"
#include "export.h"
#include "log.h"
#include "options.h"
#include "setting.h"

#define FILE_SIZE_MAX	(1 << 20)
#define UTF8_BOM	"\xef\xbb\xbf"
#define NO_BREAK_SPACE	"\xc2\xa0"

struct parser {
	struct config *config;
	const char *rest;		/* of the text */
	unsigned int line;
	struct section *section;	/* the latest */
	struct sections of_keys;	/* until they are given to their exports */
	bool awaits_setting;		/* inih has a line that can only be one */
	bool like_heading;		/* the line is none, but may be meant as one */
	bool refused;
};

void config_mistake(struct config *config, unsigned int line, const char *format, ...)
{
	char text[1536];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	config->mistakes++;
	if (line)
		say("%s, line %u: %s", options.config, line, text);
	else
		say("%s", text);
}

static void bad_line(struct parser *p, const char *name, const char *problem)
{
	config_mistake(p->config, p->line, "%s%s%s", name, *name ? ": " : "", problem);
	if (p->like_heading)
		p->section = NULL;
	if (p->section)
		p->section->broken = true;
	else
		p->refused = true;
}

static struct section *section_add(struct sections *list, const char *name, unsigned int line)
{
	struct section *section = calloc(1, sizeof(*section));

	if (section)
		section->name = strdup(name);
	if (!section || !section->name) {
		free(section);
		return NULL;
	}
	if (name[0] == '/')
		path_tidy(section->name);
	section->top = section;
	section->line = line;
	section->rights = (struct rights){
		.squash = options.squash ? SQUASH_ROOT : SQUASH_NONE,
		.anon_uid = NOBODY,
		.anon_gid = NOBODY,
	};
	STAILQ_INIT(&section->of_keys);
	STAILQ_INSERT_TAIL(list, section, entry);
	return section;
}

static void section_free(struct section *section)
{
	free(section->name);
	free(section->subfolder);
	free(section->networks);
	free(section->keys);
	free(section);
}

/* Returns what follows @word and the spaces or the '=' after it, or NULL. */
static char *after_word(char *text, const char *word)
{
	size_t len = strlen(word), gap;

	if (strncasecmp(text, word, len))
		return NULL;
	gap = strspn(text + len, " \t=");
	return gap ? text + len + gap : NULL;
}

/* Takes the folder off the start of a heading, and leaves the rest in *@text. */
static void cut_folder(char **text, char *folder)
{
	char *start = after_word(*text, "export") ?: *text;
	char *quote = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
	char *end = quote ?: start + strcspn(start, " \t]");

	start += !!quote;
	*(char *)mempcpy(folder, start, end - start) = '\0';
	*text = end + !!quote;
}

/* @text follows the folder. Returns what is wrong with it, or NULL. */
static const char *cut_key(char *text, char **key)
{
	char *end = strchr(text, ']');
	bool quoted;

	if (!end)
		return "the heading lacks its ']'";
	*end++ = '\0';
	if (!strchr("#;", *rio_trim(end)))
		return "text follows the heading; give each setting a line of its own";
	text = rio_trim(text);
	if (!*text)
		return NULL;
	text = after_word(text, "key");
	if (!text)
		return "a heading is [FOLDER] or [FOLDER key NAME]; put a folder that has a space in quotes";
	if (rio_unquote(&text, &quoted) || !rio_keyfile_name_valid(text))
		return "a heading names one key, in 1 to 63 letters, digits or any of ._@-";
	*key = text;
	return NULL;
}

/* A heading that is wrong after its folder counts as the export's own, and so breaks all of it. */
static void take_heading(struct parser *p, const char *line)
{
	char *text = rio_trim(strdupa(line + 1)), *folder = strdupa(line), *key = NULL;
	const char *problem;
	bool goes_on;

	p->section = NULL;
	cut_folder(&text, folder);
	if (folder[0] != '/') {
		bad_line(p, "", "a heading starts with the absolute path of a folder, as in [/srv/data]");
		return;
	}
	goes_on = !strchr("]#;", text[strspn(text, " \t")]);
	problem = cut_key(text, &key);
	p->section = section_add(key ? &p->of_keys : &p->config->exports, folder, p->line);
	if (problem || !p->section)
		bad_line(p, "", problem ?: "out of memory");
	if (!p->section)
		return;
	stpcpy(p->section->key, key ?: "");
	p->section->bad_heading = problem;
	p->section->may_name_key = problem && goes_on;
}

/* It starts with a path, or has a bracket that is not just part of a value or a comment. */
static bool is_like_heading(const char *line)
{
	size_t bracket = strcspn(line, "[]#;\r\n");

	return line[strspn(line, "\"'")] == '/' || line[bracket] == ']' ||
	       (line[bracket] == '[' && bracket < strcspn(line, "=:\r\n"));
}

static char *next_line(char *line, int size, void *arg)
{
	struct parser *p = arg;
	const char *start = p->rest + strspn(p->rest, " \t\f\v");
	size_t len = strcspn(start, "\r\n");
	char problem[80];

	if (p->awaits_setting)
		bad_line(p, "", "a line is a [heading], 'setting = value' or a comment");
	p->awaits_setting = false;
	if (!*p->rest)
		return NULL;
	p->rest = start + len + (start[len] != '\0') + !strncmp(start + len, "\r\n", 2);
	p->line++;

	line[0] = '\0';
	if (!len || *start == '#' || *start == ';')
		return line;
	p->like_heading = is_like_heading(start);
	/* inih wants room for a line's end. */
	if (len > (size_t)size - 3) {
		snprintf(problem, sizeof(problem),
			 "a line holds up to %d bytes; a list can be given in several", size - 3);
		bad_line(p, "", problem);
		return line;
	}
	*(char *)mempcpy(line, start, len) = '\0';
	p->awaits_setting = *line != '[';
	if (!p->awaits_setting) {
		p->like_heading = false;
		take_heading(p, line);
	}
	return line;
}

static int take_setting(void *arg, const char *heading, const char *name, const char *value)
{
	struct parser *p = arg;
	const char *problem = NULL;

	(void)heading;
	if (!name || !value)
		return 1;
	p->awaits_setting = false;
	if (p->section)
		problem = setting_take(p->section, name, strdupa(value), p->line);
	else if (!p->refused)
		problem = "it comes before the first heading, such as [/srv/data]";
	if (problem && (strstr(name, NO_BREAK_SPACE) || strstr(value, NO_BREAK_SPACE)))
		problem = "the line has a no-break space; type an ordinary one";
	if (problem)
		bad_line(p, name, problem);
	return 1;
}

/* The first in @list that has the same heading. */
static struct section *find_like(const struct sections *list, const char *name, const char *key)
{
	struct section *section;

	STAILQ_FOREACH(section, list, entry)
		if (!strcmp(section->key, key) && !strcmp(section->name, name))
			break;
	return section;
}

/* Nobody can tell which of the two was meant. */
static void refuse_twins(struct config *config, const struct sections *list, struct section *later)
{
	struct section *first = find_like(list, later->name, later->key);

	if (first == later)
		return;
	if (!first->broken && !later->broken)
		config_mistake(config, later->line, "%s is exported twice%s%s", later->name,
			       later->key[0] ? " to the key " : "", later->key);
	first->broken = true;
	later->broken = true;
}

static void inherit(struct section *section)
{
	section->rights = (struct rights){
		.read_only = setter_of(section, SET_READ_ONLY)->rights.read_only,
		.squash = setter_of(section, SET_SQUASH)->rights.squash,
		.anon_uid = setter_of(section, SET_ANON_UID)->rights.anon_uid,
		.anon_gid = setter_of(section, SET_ANON_GID)->rights.anon_gid,
	};
	section->mount_point = setter_of(section, SET_MOUNT_POINT)->mount_point;
}

/* Whether a bad heading has the folder of a good one, and no other that lacks only its quotes. */
static bool has_one_export(const struct config *config, const struct section *bad)
{
	size_t len = strlen(bad->name);
	const struct section *top;
	bool found = false;

	STAILQ_FOREACH(top, &config->exports, entry) {
		if (top->bad_heading || strncmp(top->name, bad->name, len))
			continue;
		if (isblank((unsigned char)top->name[len]))
			return false;
		found |= !top->name[len];
	}
	return found;
}

bool section_lists_key(const struct section *top, const char *key)
{
	for (size_t i = 0; i < top->nr_keys; i++)
		if (!strcmp(top->keys[i], key))
			return true;
	return !top->nr_keys;
}

/* @orphan may be meant for any export on which its key has no section. */
static void leave_key_out(struct parser *p, const struct section *orphan)
{
	struct section *top, *section;

	config_mistake(p->config, orphan->line,
		       "this needs a section [%s] for the export itself; until then the key %s gets only the exports on which it has a section",
		       orphan->name, orphan->key);
	STAILQ_FOREACH(top, &p->config->exports, entry) {
		if (find_like(&top->of_keys, top->name, orphan->key))
			continue;
		section = section_add(&top->of_keys, top->name, orphan->line);
		if (!section) {
			top->broken = true;
			continue;
		}
		section->top = top;
		section->broken = true;
		stpcpy(section->key, orphan->key);
	}
}

static void join_sections(struct parser *p)
{
	struct sections orphans = STAILQ_HEAD_INITIALIZER(orphans);
	struct config *config = p->config;
	struct section *section;

	STAILQ_FOREACH(section, &config->exports, entry) {
		refuse_twins(config, &config->exports, section);
		p->refused |= section->may_name_key && !has_one_export(config, section);
	}
	while ((section = STAILQ_FIRST(&p->of_keys))) {
		STAILQ_REMOVE_HEAD(&p->of_keys, entry);
		section->top = find_like(&config->exports, section->name, "");
		if (!section->top) {
			STAILQ_INSERT_TAIL(&orphans, section, entry);
			continue;
		}
		inherit(section);
		STAILQ_INSERT_TAIL(&section->top->of_keys, section, entry);
		refuse_twins(config, &section->top->of_keys, section);
	}
	while ((section = STAILQ_FIRST(&orphans))) {
		STAILQ_REMOVE_HEAD(&orphans, entry);
		leave_key_out(p, section);
		section_free(section);
	}
}

/* Returns what keeps the file from being read, or NULL. */
static const char *read_text(char **text)
{
	FILE *file = fopen(options.config, "re");
	const char *problem = NULL;
	size_t len;

	if (!file)
		return strerror(errno);
	*text = calloc(1, FILE_SIZE_MAX + 2);
	len = *text ? fread(*text, 1, FILE_SIZE_MAX + 1, file) : 0;
	if (!*text || ferror(file))
		problem = strerror(errno);
	else if (len > FILE_SIZE_MAX)
		problem = "it is larger than 1 MiB";
	else if (strlen(*text) != len)
		problem = "it is binary or UTF-16; save it as UTF-8 text";
	fclose(file);
	return problem;
}

static void parse_file(struct parser *p, const char *text)
{
	struct config *config = p->config;
	const char *problem;

	if (text) {
		config->text = strdup(text);
		problem = config->text ? NULL : strerror(ENOMEM);
	} else {
		problem = read_text(&config->text);
	}
	if (problem || !config->text) {
		config_mistake(config, 0, "cannot read %s: %s", options.config, problem);
		p->refused = true;
		return;
	}
	p->rest = config->text;
	if (!strncmp(p->rest, UTF8_BOM, strlen(UTF8_BOM)))
		p->rest += strlen(UTF8_BOM);
	if (ini_parse_stream(next_line, p, take_setting, p) < 0) {
		p->section = NULL;
		bad_line(p, "", "out of memory");
	}
}

int config_read(struct config *config, const char *text)
{
	struct parser p = { .config = config, .of_keys = STAILQ_HEAD_INITIALIZER(p.of_keys) };

	*config = (struct config){ .exports = STAILQ_HEAD_INITIALIZER(config->exports) };
	for (unsigned int i = 0; i < options.nr_dirs; i++)
		if (!section_add(&config->exports, options.dirs[i], 0))
			return fail("cannot export %s: %m", options.dirs[i]);
	if (options.config)
		parse_file(&p, text);
	join_sections(&p);
	return p.refused ? -1 : 0;
}

void config_clear(struct config *config)
{
	struct section *section;

	while ((section = STAILQ_FIRST(&config->exports))) {
		STAILQ_REMOVE_HEAD(&config->exports, entry);
		STAILQ_CONCAT(&config->exports, &section->of_keys);
		section_free(section);
	}
	free(config->text);
	config->text = NULL;
}
