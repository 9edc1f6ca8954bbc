// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Key files. A line is "setting = value", a comment, or the secret by itself.
 *
 * A limit that was skipped would grant more than its author meant, so a line
 * that is unknown, repeated or ambiguous refuses the whole file. Any line may
 * hold a secret, so messages give line numbers and no text.
 */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "escape.h"
#include "key.h"
#include "parse.h"

#define FILE_SIZE_MAX	65536
#define LETTERS		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARS	LETTERS "0123456789._@-"
#define HEX_CHARS	"0123456789abcdefABCDEF"
#define UTF8_BOM	"\xef\xbb\xbf"

enum setting { SECRET, NAME, EXPORT, READ_ONLY, ROOT_SQUASH, TLS, NR_SETTINGS };

static const struct {
	const char *word;
	enum setting setting;
} words[] = {
	{ "secret", SECRET }, { "key", SECRET }, { "name", NAME },
	{ "export", EXPORT }, { "exports", EXPORT },
	{ "readonly", READ_ONLY }, { "rootsquash", ROOT_SQUASH }, { "tls", TLS },
};

bool rio_keyfile_name_valid(const char *name)
{
	size_t len = strspn(name, NAME_CHARS);

	return len && len < RIO_KEYFILE_NAME_MAX && !name[len];
}

void rio_keyfile_name_from_path(struct rio_keyfile *key, const char *path)
{
	const char *slash = strrchr(path, '/');
	char *dot;

	snprintf(key->name, sizeof(key->name), "%s", slash ? slash + 1 : path);
	dot = strrchr(key->name, '.');
	if (dot && dot != key->name && !strcasecmp(dot, ".key"))
		*dot = '\0';
	for (char *c = key->name; *c; c++)
		if (!strchr(NAME_CHARS, *c))
			*c = '_';
}

/* The functions that parse return what is wrong, or NULL. */
static const char *parse_secret(struct rio_keyfile *key, const char *value)
{
	static const char problem[] = "the secret must be 64 hexadecimal digits";
	size_t digits = 0;

	if (!strncasecmp(value, "0x", 2))
		value += 2;
	for (; *value; value++) {
		int c = tolower((unsigned char)*value);

		if (isblank(c))
			continue;
		if (!isxdigit(c) || digits == 2 * sizeof(key->secret))
			return problem;
		key->secret[digits / 2] <<= 4;
		key->secret[digits++ / 2] |= isdigit(c) ? c - '0' : c - 'a' + 10;
	}
	return digits == 2 * sizeof(key->secret) ? NULL : problem;
}

static const char *parse_export(struct rio_keyfile *key, char *path, bool quoted)
{
	size_t len = strlen(path);
	char **exports;

	if (*path != '/')
		return "an export must be an absolute path";
	if (!quoted && strpbrk(path, " \t,;:"))
		return "give one export on each line, in quotes if it has a space or any of ,;:";
	while (len > 1 && path[len - 1] == '/')
		path[--len] = '\0';

	exports = reallocarray(key->exports, key->nr_exports + 1, sizeof(*exports));
	if (!exports)
		return "out of memory";
	key->exports = exports;
	exports[key->nr_exports] = strdup(path);
	if (!exports[key->nr_exports])
		return "out of memory";
	key->nr_exports++;
	return NULL;
}

/* A limit's name by itself turns the limit on. */
static const char *parse_switch(const char *value, bool bare, bool *on)
{
	return rio_parse_bool(bare ? "yes" : value, on) ? "the value must be yes or no" : NULL;
}

static const char *parse_value(struct rio_keyfile *key, enum setting setting, char *value)
{
	bool assigned = *value == '=' || *value == ':', quoted, bare;
	const char *problem;

	value += assigned;
	problem = rio_unquote(&value, &quoted);
	if (problem)
		return problem;
	bare = !assigned && !quoted && !*value;

	switch (setting) {
	case SECRET:
		return parse_secret(key, value);
	case NAME:
		if (!rio_keyfile_name_valid(value))
			return "a name is 1 to 63 letters, digits or any of ._@-";
		snprintf(key->name, sizeof(key->name), "%s", value);
		return NULL;
	case EXPORT:
		return parse_export(key, value, quoted);
	case TLS:
		return parse_switch(value, bare || !strcasecmp(value, "required"), &key->needs_tls);
	default:
		return parse_switch(value, bare,
				    setting == READ_ONLY ? &key->read_only : &key->root_squash);
	}
}

/* Returns what follows @word in @line, or NULL. "Read_Only" matches "readonly". */
static char *match(char *line, const char *word)
{
	for (; *word; word++, line++) {
		line += strspn(line, "-_ ");
		if (tolower((unsigned char)*line) != *word)
			return NULL;
	}
	return strchr(" \t=:", *line) ? line : NULL;
}

static const char *parse_line(struct rio_keyfile *key, char *line, bool seen[NR_SETTINGS])
{
	enum setting setting = SECRET;
	char *value = NULL;

	if (!*line || *line == '#' || *line == ';')
		return NULL;
	for (size_t i = 0; !value && i < sizeof(words) / sizeof(*words); i++) {
		value = match(line, words[i].word);
		if (value)
			setting = words[i].setting;
	}
	if (!value && strspn(line, HEX_CHARS " x") < 16)
		return "expected name, secret, export, read-only, root-squash or tls";
	if (seen[setting] && setting != EXPORT)
		return "this setting was given before; a file holds one key";
	seen[setting] = true;
	return parse_value(key, setting, rio_trim(value ? value : line));
}

static const char *parse(struct rio_keyfile *key, char *text, size_t len, unsigned int *number)
{
	bool seen[NR_SETTINGS] = { };

	if (len > FILE_SIZE_MAX)
		return "it is larger than 64 KiB, so it is no key file";
	if (strlen(text) != len)
		return "it is binary or UTF-16; save it as UTF-8 text, or use 'rioctl keygen'";
	if (!strncmp(text, UTF8_BOM, strlen(UTF8_BOM)))
		text += strlen(UTF8_BOM);

	for (*number = 1; *text; ++*number) {
		char *line = text, *end = text + strcspn(text, "\r\n");
		const char *problem;

		text = end + (*end != '\0') + !strncmp(end, "\r\n", 2);
		*end = '\0';
		problem = parse_line(key, rio_trim(line), seen);
		if (problem)
			return problem;
	}
	*number = 0;
	key->asks_for_root = seen[ROOT_SQUASH] && !key->root_squash;
	return seen[SECRET] ? NULL : "it holds no secret; make one with 'rioctl keygen'";
}

/* Not stdio, whose buffer would keep a copy of the secret. */
static ssize_t read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t len = 0, got;

	if (fd < 0)
		return -errno;
	do {
		got = TEMP_FAILURE_RETRY(read(fd, text + len, size - len));
		len = got < 0 ? -errno : len + got;
	} while (got > 0);
	close(fd);
	return len;
}

int rio_keyfile_load(struct rio_keyfile *key, const char *path, char *why, size_t why_size)
{
	char *text = calloc(1, FILE_SIZE_MAX + 2);
	const char *problem;
	unsigned int line = 0;
	ssize_t len;

	memset(key, 0, sizeof(*key));
	rio_keyfile_name_from_path(key, path);
	len = text ? read_file(path, text, FILE_SIZE_MAX + 1) : -ENOMEM;
	problem = len < 0 ? strerror((int)-len) : parse(key, text, len, &line);
	if (text)
		explicit_bzero(text, FILE_SIZE_MAX + 1);
	free(text);
	if (!problem)
		return 0;

	if (line)
		snprintf(why, why_size, "key file %s, line %u: %s", RIO_ESCAPED(path), line, problem);
	else
		snprintf(why, why_size, "key file %s: %s", RIO_ESCAPED(path), problem);
	rio_keyfile_clear(key);
	return len < 0 ? (int)len : -EINVAL;
}

static int is_key_name(const struct dirent *entry)
{
	return !fnmatch("*.key", entry->d_name, FNM_PERIOD | FNM_CASEFOLD);
}

int rio_keyfiles_visit(const char *path, int (*visit)(void *arg, const char *file), void *arg)
{
	struct dirent **names;
	int count = scandir(path, &names, is_key_name, alphasort), ret = 0;

	if (count < 0)
		return visit(arg, path);
	for (int i = 0; i < count; i++) {
		char file[PATH_MAX + NAME_MAX + 1];

		snprintf(file, sizeof(file), "%s/%s", path, names[i]->d_name);
		ret = ret ?: visit(arg, file);
		free(names[i]);
	}
	free((void *)names);
	return ret;
}

static void print_key(FILE *out, const struct rio_keyfile *key)
{
	fprintf(out, "# A rio key. Keep it secret.\nname = %s\nsecret = ", key->name);
	for (size_t i = 0; i < sizeof(key->secret); i++)
		fprintf(out, "%02x", key->secret[i]);
	fputc('\n', out);
	for (size_t i = 0; i < key->nr_exports; i++)
		fprintf(out, "export = \"%s\"\n", key->exports[i]);
	if (key->read_only)
		fputs("read-only = yes\n", out);
	if (key->root_squash)
		fputs("root-squash = yes\n", out);
	if (key->needs_tls)
		fputs("tls = yes\n", out);
}

static int write_file(const struct rio_keyfile *key, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	char buffer[BUFSIZ];
	int err = 0;
	FILE *out;

	if (fd < 0)
		return -errno;
	out = fdopen(fd, "w");
	if (out) {
		setvbuf(out, buffer, _IOFBF, sizeof(buffer));
		print_key(out, key);
		if (fflush(out) || ferror(out) || fsync(fd))
			err = -errno;
		fclose(out);
		explicit_bzero(buffer, sizeof(buffer));
	} else {
		err = -errno;
		close(fd);
	}
	if (err)
		unlink(path);
	return err;
}

int rio_keyfile_save(const struct rio_keyfile *key, const char *path, char *why, size_t why_size)
{
	int err;

	for (size_t i = 0; i < key->nr_exports; i++) {
		if (key->exports[i][0] != '/' || strpbrk(key->exports[i], "\"\r\n")) {
			snprintf(why, why_size,
				 "export '%s' must be an absolute path, with no quote or line break",
				 RIO_ESCAPED(key->exports[i]));
			return -EINVAL;
		}
	}
	err = write_file(key, path);
	if (err)
		snprintf(why, why_size, "cannot create key file %s: %s", RIO_ESCAPED(path),
			 strerror(-err));
	return err;
}

void rio_keyfile_clear(struct rio_keyfile *key)
{
	for (size_t i = 0; i < key->nr_exports; i++)
		free(key->exports[i]);
	free(key->exports);
	explicit_bzero(key, sizeof(*key));
}
