/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Values as people type them. Spaces around a value and letter case do not
 * matter. The parsers return 0, -EINVAL for what is not such a value, or -ERANGE.
 */
#ifndef RIO_COMMON_PARSE_H
#define RIO_COMMON_PARSE_H

#include <stdbool.h>
#include <stdint.h>

/* Cuts the spaces off both ends, in place. */
char *rio_trim(char *text);

/*
 * Leaves in *@value a setting's value, without its quotes or a comment that starts with '#'.
 * Returns what is wrong with it, or NULL.
 */
const char *rio_unquote(char **value, bool *quoted);
/* Decimal, even with leading zeros, or hexadecimal after 0x. */
int rio_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* Bytes: 512, 4k, 64 KiB, 1MB. Every unit is a power of 1024. */
int rio_parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *bytes);
/* Seconds: 5, 0.25, or with a unit: 250ms, 5s, 2min. */
int rio_parse_seconds(const char *text, uint32_t *ms);
/* yes, true, on or 1; no, false, off or 0. */
int rio_parse_bool(const char *text, bool *value);

#endif /* RIO_COMMON_PARSE_H */
