/* SPDX-License-Identifier: GPL-2.0 */
/* The file service, as librio-server sees it. */
#ifndef RIOFSD_SERVICE_H
#define RIOFSD_SERVICE_H

#include <rio-server.h>

extern const struct rio_service file_service;

/* The sessions that end from now on go on with the next run of the server. */
void service_freeze(void);
uint64_t file_share_key(void *arg, const struct rio_request *call);

#endif
