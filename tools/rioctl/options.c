// SPDX-License-Identifier: GPL-2.0
/* Parses a command's arguments, and describes them. */
#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/escape.h"
#include "common/parse.h"
#include "options.h"
#include "rioctl.h"

#define OPTIONS_MAX	24
#define FIRST_LONG_CODE	256

/* The tables, in the form that getopt_long() takes. */
struct parser {
	const struct option_spec *specs[OPTIONS_MAX];
	struct option longs[OPTIONS_MAX + 1];
	char names[OPTIONS_MAX][32];
	char letters[2 * OPTIONS_MAX + 2];
	bool seen[OPTIONS_MAX];
	int count;
};

static const char *command;

void usage_error(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "rioctl: %s; see 'rioctl %s --help'\n", text, command);
	exit(EXIT_USAGE);
}

static void add_option(struct parser *parser, const struct option_spec *spec)
{
	char *letter = strchr(parser->letters, '\0');
	int i = parser->count++;

	assert(i < OPTIONS_MAX);
	sscanf(spec->usage, "%31s", parser->names[i]);
	parser->specs[i] = spec;
	parser->longs[i] = (struct option){
		.name = parser->names[i],
		.has_arg = spec->type == OPTION_FLAG ? no_argument : required_argument,
		.val = spec->letter ? spec->letter : FIRST_LONG_CODE + i,
	};
	letter[0] = spec->letter;
	if (spec->letter && spec->type != OPTION_FLAG)
		letter[1] = ':';
}

static int find_option(const struct parser *parser, int code)
{
	for (int i = 0; i < parser->count; i++)
		if (parser->longs[i].val == code)
			return i;
	return -1;
}

static void print_help(const struct parser *parser, const struct syntax *syntax)
{
	printf("Usage: rioctl %s [OPTION]... %s\n\n", syntax->command, syntax->operands);
	for (int i = 0; i < parser->count; i++) {
		const struct option_spec *spec = parser->specs[i];

		if (spec->letter)
			printf("  -%c, ", spec->letter);
		else
			printf("      ");
		printf("--%-24s %s\n", spec->usage, spec->help);
	}
}

static void store_seconds(const struct option_spec *spec, const char *name, const char *text)
{
	uint32_t *ms = spec->value;

	if (rio_parse_seconds(text, ms) || *ms < spec->min)
		usage_error("--%s takes a time from %" PRIu64 " ms to 49 days, such as 5, 0.25 or 250ms, not '%s'",
			    name, spec->min, RIO_ESCAPED(text));
}

static void store(const struct option_spec *spec, const char *name, char *text)
{
	struct text_list *list = spec->value;

	switch (spec->type) {
	case OPTION_FLAG:
		*(bool *)spec->value = true;
		break;
	case OPTION_TEXT:
		*(const char **)spec->value = text;
		break;
	case OPTION_LIST:
		list->items = resize(list->items, list->count + 1, sizeof(*list->items));
		list->items[list->count++] = text;
		break;
	case OPTION_NUMBER:
		if (rio_parse_number(text, spec->min, spec->max, spec->value))
			usage_error("--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				    name, spec->min, spec->max, RIO_ESCAPED(text));
		break;
	case OPTION_SIZE:
		if (rio_parse_size(text, spec->min, spec->max, spec->value))
			usage_error("--%s takes %" PRIu64 " to %" PRIu64 " bytes, such as 512 or 4k, not '%s'",
				    name, spec->min, spec->max, RIO_ESCAPED(text));
		break;
	case OPTION_SECONDS:
		store_seconds(spec, name, text);
		break;
	}
}

/* @code is getopt_long()'s ':' or '?', and @word the last argument that it passed. */
static __attribute__((noreturn)) void reject(const struct parser *parser, int code, char *word)
{
	int i = find_option(parser, optopt);

	if (i >= 0)
		usage_error("--%s %s", parser->names[i], code == ':' ? "needs a value" : "takes no value");
	if (optopt)
		usage_error("there is no option -%s", RIO_ESCAPED(((char[]){ (char)optopt, 0 })));
	word[strcspn(word, "=")] = '\0';
	usage_error("the option '%s' is unknown or ambiguous", RIO_ESCAPED(word));
}

char **parse_arguments(const struct syntax *syntax, int argc, char **argv)
{
	static const struct option_spec help = { "help", 'h', .help = "show this" };
	struct parser parser = { .letters = ":" };
	int code;

	command = syntax->command;
	for (size_t i = 0; i < ARRAY_SIZE(syntax->tables); i++)
		for (const struct option_spec *spec = syntax->tables[i]; spec && spec->usage; spec++)
			add_option(&parser, spec);
	add_option(&parser, &help);

	while ((code = getopt_long(argc, argv, parser.letters, parser.longs, NULL)) != -1) {
		int i = find_option(&parser, code);

		if (i < 0)
			reject(&parser, code, argv[optind - 1]);
		if (parser.specs[i] == &help) {
			print_help(&parser, syntax);
			exit(EXIT_SUCCESS);
		}
		if (parser.seen[i] && optarg && parser.specs[i]->type != OPTION_LIST)
			usage_error("--%s was given twice", parser.names[i]);
		parser.seen[i] = true;
		store(parser.specs[i], parser.names[i], optarg);
	}

	if (argc - optind < syntax->min_operands)
		usage_error("%s needs a %s", command, syntax->operands);
	if (argc - optind > syntax->max_operands)
		usage_error("'%s' is one argument too many",
			    RIO_ESCAPED(argv[optind + syntax->max_operands]));
	return argv + optind;
}
