/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the keys and the exports into force, at the start and after SIGHUP. On the first loop. */
#ifndef RIOFSD_RELOAD_H
#define RIOFSD_RELOAD_H

#include <rio-server.h>

/* These return 0, or -1 after a message. The first writes nothing to the state folder. */
int reload_prepare(void);
/* Call it after serving_init(). */
int reload_start(struct rio_server *server);
void reload_announce(void);
void reload(void);
void reload_stop(void);

/* In place of all those: --check and --folders. They return 0 if there is no mistake. */
int check_configuration(void);
int list_configuration(void);

#endif
