// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Values as people type them. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "parse.h"

/* A table of these ends with a NULL name. */
struct word {
	const char *name;
	uint64_t value;
};

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *rio_trim(char *text)
{
	size_t len;

	text += skip_spaces(text) - text;
	len = strlen(text);
	while (len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	return text;
}

static char *cut_comment(char *text)
{
	for (char *hash = strchr(text, '#'); hash; hash = strchr(hash + 1, '#')) {
		if (hash == text || isblank((unsigned char)hash[-1])) {
			*hash = '\0';
			break;
		}
	}
	return rio_trim(text);
}

const char *rio_unquote(char **value, bool *quoted)
{
	char *text = rio_trim(*value), *end;

	*quoted = *text == '"' || *text == '\'';
	if (!*quoted) {
		*value = cut_comment(text);
		return NULL;
	}
	end = strchr(text + 1, *text);
	if (!end)
		return "a quote is not closed";
	*end++ = '\0';
	*value = text + 1;
	return *cut_comment(end) ? "text follows the closing quote" : NULL;
}

static int look_up(const struct word *words, const char *text, uint64_t *value)
{
	text = skip_spaces(text);
	for (; words->name; words++) {
		size_t len = strlen(words->name);

		if (!strncasecmp(text, words->name, len) && !*skip_spaces(text + len)) {
			*value = words->value;
			return 0;
		}
	}
	return -EINVAL;
}

static int parse_with_unit(const char *text, const struct word *units, uint64_t min,
			   uint64_t max, uint64_t *value)
{
	uint64_t number, unit;
	char *end;

	text = skip_spaces(text);
	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	errno = 0;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (errno)
		return -ERANGE;
	if (look_up(units, end, &unit))
		return -EINVAL;
	if (__builtin_mul_overflow(number, unit, &number) || number < min || number > max)
		return -ERANGE;
	*value = number;
	return 0;
}

int rio_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	static const struct word none[] = { { "", 1 }, { } };

	return parse_with_unit(text, none, min, max, value);
}

int rio_parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *bytes)
{
	static const struct word units[] = {
		{ "", 1 }, { "b", 1 },
		{ "k", 1ULL << 10 }, { "kb", 1ULL << 10 }, { "kib", 1ULL << 10 },
		{ "m", 1ULL << 20 }, { "mb", 1ULL << 20 }, { "mib", 1ULL << 20 },
		{ "g", 1ULL << 30 }, { "gb", 1ULL << 30 }, { "gib", 1ULL << 30 },
		{ "t", 1ULL << 40 }, { "tb", 1ULL << 40 }, { "tib", 1ULL << 40 },
		{ }
	};

	return parse_with_unit(text, units, min, max, bytes);
}

int rio_parse_seconds(const char *text, uint32_t *ms)
{
	static const struct word units[] = {
		{ "", 1000 }, { "ms", 1 }, { "s", 1000 }, { "sec", 1000 },
		{ "m", 60000 }, { "min", 60000 }, { "h", 3600000 }, { }
	};
	double number = 0, scale = 1;
	bool point = false, digits = false;
	uint64_t unit;

	/* strtod() would take the decimal mark from the caller's locale. */
	for (text = skip_spaces(text); ; text++) {
		if (*text == '.' && !point) {
			point = true;
		} else if (isdigit((unsigned char)*text)) {
			number = number * 10 + (*text - '0');
			scale *= point ? 10 : 1;
			digits = true;
		} else {
			break;
		}
	}
	if (!digits || look_up(units, text, &unit))
		return -EINVAL;
	number = number * (double)unit / scale;
	/* Zero often means "no limit", so a tiny value must not round to it. */
	if (!(number <= UINT32_MAX) || (number > 0 && number < 1))
		return -ERANGE;
	*ms = (uint32_t)number;
	return 0;
}

int rio_parse_bool(const char *text, bool *value)
{
	static const struct word words[] = {
		{ "yes", 1 }, { "true", 1 }, { "on", 1 }, { "1", 1 },
		{ "no", 0 }, { "false", 0 }, { "off", 0 }, { "0", 0 }, { }
	};
	uint64_t found;

	if (look_up(words, text, &found))
		return -EINVAL;
	*value = found;
	return 0;
}
