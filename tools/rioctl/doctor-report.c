// SPDX-License-Identifier: GPL-2.0
/* Prints and counts the results of the doctor's checks. */
#include <stdarg.h>
#include <stdio.h>

#include "doctor.h"

static unsigned int verdicts[FAILURE + 1];

void report(enum verdict verdict, const char *subject, const char *format, ...)
{
	static const char *const words[] = { [GOOD] = "ok", [WARNING] = "warn", [FAILURE] = "FAIL" };
	va_list args;

	verdicts[verdict]++;
	printf("%-4s  %s: ", words[verdict], subject);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

void advise(const char *format, ...)
{
	va_list args;

	printf("        ");
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

unsigned int nr_reports(enum verdict verdict)
{
	return verdicts[verdict];
}
