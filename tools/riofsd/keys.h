/* SPDX-License-Identifier: GPL-2.0 */
/* The keys that admit clients. */
#ifndef RIOFSD_KEYS_H
#define RIOFSD_KEYS_H

#include <rio-server.h>

#include "client.h"

/* On the first loop. */
int keys_read(void);
int keys_start(struct rio_server *server);
void keys_reload(void);
void keys_stop(void);

/* On any loop. */
struct rights keys_rights_of(struct client *client);

#endif
