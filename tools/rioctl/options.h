/* SPDX-License-Identifier: GPL-2.0 */
/* A command's options, as one table that gives both the parser and --help. */
#ifndef RIOCTL_OPTIONS_H
#define RIOCTL_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

/* The comments name what an option's @value points to. */
enum option_type {
	OPTION_FLAG,		/* bool */
	OPTION_TEXT,		/* const char * */
	OPTION_LIST,		/* struct text_list; the only type that may be repeated */
	OPTION_NUMBER,		/* uint64_t, from @min to @max */
	OPTION_SIZE,		/* likewise, in bytes */
	OPTION_SECONDS,		/* uint32_t, in milliseconds, at least @min */
};

struct text_list {
	char **items;
	size_t count;
};

/* @usage is the name, then any placeholder: "count N". A table ends with an empty entry. */
struct option_spec {
	const char *usage;
	char letter;
	enum option_type type;
	void *value;
	uint64_t min;
	uint64_t max;
	const char *help;
};

/**
 * struct syntax - a command's arguments
 * @command: its name
 * @operands: as --help shows them
 * @min_operands: how many it needs
 * @max_operands: how many it takes
 * @tables: its options; the second table is optional
 */
struct syntax {
	const char *command;
	const char *operands;
	int min_operands;
	int max_operands;
	const struct option_spec *tables[2];
};

/* Returns the operands, which end with NULL. Exits after --help or a mistake. */
char **parse_arguments(const struct syntax *syntax, int argc, char **argv);
__attribute__((format(printf, 1, 2), noreturn)) void usage_error(const char *format, ...);

#endif /* RIOCTL_OPTIONS_H */
