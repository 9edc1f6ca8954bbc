// SPDX-License-Identifier: GPL-2.0
/* Names for the procedures of rio's own services. Others go by their numbers. */
#include <stdio.h>

#include <rio/fs.h>

#include "rioctl.h"

#define DIAG(name)	[RIO_DIAG_##name] = "diag." #name
#define FS(name, ...)	[RIO_FS_##name] = "fs." #name,

static const char *const diag_names[] = { DIAG(NULL), DIAG(ECHO), DIAG(BENCH), DIAG(COUNTERS) };

static const char *const fs_names[] = { RIO_FS_PROCEDURES(FS) };

const char *procedure_name(char name[PROCEDURE_NAME_MAX], uint32_t service, uint16_t procedure)
{
	const char *known = NULL;

	if (service == RIO_SERVICE_DIAG && procedure < ARRAY_SIZE(diag_names))
		known = diag_names[procedure];
	else if (service == RIO_FS_SERVICE && procedure < ARRAY_SIZE(fs_names))
		known = fs_names[procedure];

	if (known)
		snprintf(name, PROCEDURE_NAME_MAX, "%s", known);
	else
		snprintf(name, PROCEDURE_NAME_MAX, "%u.%u", service, procedure);
	return name;
}
