/* SPDX-License-Identifier: GPL-2.0 */
/* The checks of "rioctl doctor". One that returns false has reported why. */
#ifndef RIOCTL_DOCTOR_H
#define RIOCTL_DOCTOR_H

#include <net/if.h>

#include "rioctl.h"

enum verdict {
	GOOD,
	WARNING,	/* rio works, but not as well as it could */
	FAILURE,
};

/* doctor-report.c */
unsigned int nr_reports(enum verdict verdict);
__attribute__((format(printf, 3, 4)))
void report(enum verdict verdict, const char *subject, const char *format, ...);
/* Follows a report that was not good, with what to type. */
__attribute__((format(printf, 1, 2))) void advise(const char *format, ...);

/* doctor-host.c */
/* Returns the open device, or NULL. */
struct rio *check_module(void);
/* Returns whether a session may use TCP. */
bool check_sessions(struct rio *rio);
void report_traffic_class(const struct rio_session_info *session);
void check_locked_memory(void);
void check_verbs(bool is_server);
void check_dma(void);
void check_fuse(void);

/* doctor-server.c */

/* Returns whether this host is a server. It reports nothing if not. */
bool check_local_server(bool is_client, bool *has_tcp);

/* doctor-mounts.c */
/* @rio may be NULL. */
void check_mounts(struct rio *rio);

/* doctor-rdma.c */
bool has_rdma_device(void);
void check_devices(void);
bool check_route(const struct rio_config *config, char netdev[IF_NAMESIZE]);

#endif /* RIOCTL_DOCTOR_H */
