/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Text from users and peers, made safe to show. */
#ifndef RIO_COMMON_ESCAPE_H
#define RIO_COMMON_ESCAPE_H

#include <stddef.h>
#include <stdio.h>

/*
 * For logs and terminals: control characters and bytes that are not UTF-8 become
 * \xNN, and a backslash is doubled. What does not fit ends in "...". Returns @out,
 * whose @size is at least 4.
 */
const char *rio_escape(char *out, size_t size, const char *text);
/* The same, into a buffer that lasts to the end of the enclosing block. */
#define RIO_ESCAPED(text) rio_escape((char[256]){ 0 }, 256, text)

/* Writes a JSON string with its quotes. A byte that is not UTF-8 becomes U+FFFD. */
void rio_json_string(FILE *out, const char *text);

#endif /* RIO_COMMON_ESCAPE_H */
