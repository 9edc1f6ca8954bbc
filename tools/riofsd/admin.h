/* SPDX-License-Identifier: GPL-2.0 */
/* The socket through which rioctl asks about this server. On the first loop. */
#ifndef RIOFSD_ADMIN_H
#define RIOFSD_ADMIN_H

#include <rio-server.h>

/* Call it after reload_start(). The server does without the socket if it cannot have one. */
void admin_start(struct rio_server *server);
void admin_stop(void);

#endif
