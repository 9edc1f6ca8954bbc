/* SPDX-License-Identifier: GPL-2.0 */
/* Which user a thread acts as. */
#ifndef RIOFSD_CREDS_H
#define RIOFSD_CREDS_H

#include <sys/types.h>

#include "request.h"
#include "rights.h"

int creds_init(void);
int creds_become_server(void);
int creds_become(uid_t uid, gid_t gid, const struct request *groups, const struct rights *rights);
bool creds_are(uid_t uid, gid_t gid);
int creds_umask(mode_t mask);

#endif
