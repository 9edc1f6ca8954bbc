/* SPDX-License-Identifier: GPL-2.0 */
/* What the server tells rioctl, in JSON. On a worker. Each returns 0 or -errno. */
#ifndef RIOFSD_REPORT_H
#define RIOFSD_REPORT_H

#include <stdbool.h>
#include <stdio.h>

#include <rio-server.h>

int report_status(FILE *out);
int report_clients(FILE *out, bool with_files);
int report_locks(FILE *out);
int report_stat(FILE *out, const struct rio_server *server);

#endif
