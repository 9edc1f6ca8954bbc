/* SPDX-License-Identifier: GPL-2.0 */
/* The options of an NFS mount that mean nothing here. */
#ifndef RIOFS_NFS_OPTIONS_H
#define RIOFS_NFS_OPTIONS_H

#include <stdbool.h>

/*
 * Returns whether @name is one, and then says what to use instead. It exits if the mount would
 * be less safe than the option asks for.
 */
bool explain_nfs_option(const char *name, const char *value);

#endif
