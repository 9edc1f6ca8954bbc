/* SPDX-License-Identifier: GPL-2.0 */
/* What host.c needs of a server. */
#ifndef HOST_OPS_H
#define HOST_OPS_H

#include "host.h"

struct host_ops {
	int (*start)(struct rio_server_config *config, const uint8_t *key);
	void (*stop)(void);
	void (*set_keys)(const uint8_t *first, const uint8_t *second);
	void (*hold)(bool on);
	void (*pause)(bool on);
	void (*drain)(void);
	bool (*is_drained)(void);
	uint64_t (*counter)(const char *name);
	bool (*has_logged)(const char *text);
};

extern const struct host_ops host_library, host_kernel;

#endif /* HOST_OPS_H */
