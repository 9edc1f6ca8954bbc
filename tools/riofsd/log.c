// SPDX-License-Identifier: GPL-2.0
/* The log, which goes to stderr. */
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "common/escape.h"
#include "log.h"

#define BURST		20
#define PERIOD_S	5

__attribute__((format(printf, 1, 0)))
static void vsay(const char *format, va_list args)
{
	char text[2048], line[sizeof(text)];

	vsnprintf(text, sizeof(text), format, args);
	fprintf(stderr, "riofsd: %s\n", rio_escape(line, sizeof(line), text));
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
}

void say_limited(const char *format, ...)
{
	static atomic_uint said;
	static atomic_long period;
	long now = time(NULL) / PERIOD_S;
	va_list args;

	if (atomic_exchange(&period, now) != now)
		said = 0;
	if (said++ >= BURST)
		return;
	va_start(args, format);
	vsay(format, args);
	va_end(args);
}
