/* SPDX-License-Identifier: GPL-2.0 */
/* The settings that a section of the configuration may have. */
#ifndef RIOFSD_SETTING_H
#define RIOFSD_SETTING_H

#include "config.h"

/* Takes "@name = @value" from @line. Returns what is wrong with it, or NULL. */
const char *setting_take(struct section *section, const char *name, char *value,
			 unsigned int line);

#endif
