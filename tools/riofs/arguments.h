/* SPDX-License-Identifier: GPL-2.0 */
/* The command line, from people and from mount(8). */
#ifndef RIOFS_ARGUMENTS_H
#define RIOFS_ARGUMENTS_H

#include "options.h"

/* Returns only if there is a new mount to make. It says why if the arguments are wrong. */
void arguments_parse(struct options *o, int argc, char **argv);

#endif
