/* SPDX-License-Identifier: GPL-2.0 */
/* The addresses, ports and transports that the command line asks for. */
#ifndef RIOFSD_LISTEN_H
#define RIOFSD_LISTEN_H

#include <rio-server.h>

/* Returns 0, or -1 and has said why. */
int listen_everywhere(struct rio_server *server);

#endif
