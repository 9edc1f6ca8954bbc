/* SPDX-License-Identifier: GPL-2.0 */
/* The start of a daemon. The first of a mount takes over in the same way, from an empty store. */
#ifndef RIOFS_TAKEOVER_H
#define RIOFS_TAKEOVER_H

#define RESUME_FLAG	"--resume"

/* The arguments after the flag are HOST:DIR, the mount point and the options that are fixed. */
int takeover_main(int argc, char **argv);

#endif
