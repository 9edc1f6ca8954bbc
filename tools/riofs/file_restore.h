/* SPDX-License-Identifier: GPL-2.0 */
/* Taking over an earlier daemon's open files. */
#ifndef RIOFS_FILE_RESTORE_H
#define RIOFS_FILE_RESTORE_H

/* The nodes must be restored first. Returns 0 or -ENOMEM. */
int files_restore(void);

#endif
