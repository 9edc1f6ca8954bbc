// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Text from users and peers, made safe to show. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "escape.h"

/* Returns the length of the UTF-8 character at @text, or 0. No locale is involved. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t len;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	len = 2 + (*code >= 0xe0) + (*code >= 0xf0);
	*code &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < lowest[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

/* Line separators and the marks that reorder text count too. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

const char *rio_escape(char *out, size_t size, const char *text)
{
	size_t used = 0, cut = 0;

	while (*text) {
		char piece[8] = "";
		uint32_t code;
		size_t len = decode(text, &code);

		if (!len || is_control(code)) {
			len = 1;
			snprintf(piece, sizeof(piece), "\\x%02x", (unsigned char)*text);
		} else if (code == '\\') {
			memset(piece, '\\', 2);
		} else {
			memcpy(piece, text, len);
		}
		text += len;

		len = strlen(piece);
		if (used + len >= size) {
			memcpy(out + cut, "...", sizeof("..."));
			return out;
		}
		memcpy(out + used, piece, len + 1);
		used += len;
		if (used + sizeof("...") <= size)
			cut = used;
	}
	out[used] = '\0';
	return out;
}

void rio_json_string(FILE *out, const char *text)
{
	fputc('"', out);
	while (*text) {
		uint32_t code;
		size_t len = decode(text, &code);

		if (!len)
			fputs("\\ufffd", out);
		else if (is_control(code))
			fprintf(out, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", *text);
		else
			fwrite(text, 1, len, out);
		text += len ? len : 1;
	}
	fputc('"', out);
}
