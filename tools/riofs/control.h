/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's side of "rioctl mounts", "rioctl restart" and "mount -o remount". */
#ifndef RIOFS_CONTROL_H
#define RIOFS_CONTROL_H

/* Says in the mount's record that this process serves it, and with which options. */
void control_write_record(void);
/* FD_SOCKET is readable. */
void control_accept(void);

#endif
