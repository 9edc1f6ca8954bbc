/* SPDX-License-Identifier: GPL-2.0 */
/* Open files that pass from one run to the next, through the service manager. */
#ifndef RIOFSD_HANDOVER_H
#define RIOFSD_HANDOVER_H

#include "client.h"
#include "policy.h"

/* Before any descriptor is opened. */
void handover_prepare(void);
/* On the first loop, after reload_start(). Takes over what the last run has left. */
void handover_start(struct rio_server *server);
/* Off the loops, before @policy is installed. Gives it the files that wait for their disk. */
void handover_retry(const struct policy *policy);
/* A session has begun. Gives it the files that it had open in the last run. */
void handover_adopt(struct client *client);

/* The server has ended this session in order to stop. Notes its open files. */
void handover_keep(struct client *client);
/* Call it when all sessions have ended. */
void handover_finish(void);

#endif
