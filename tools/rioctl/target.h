/* SPDX-License-Identifier: GPL-2.0 */
/* The server that a command calls, and the options that say how to reach it. */
#ifndef RIOCTL_TARGET_H
#define RIOCTL_TARGET_H

#include "common/address.h"
#include "options.h"
#include "rioctl.h"

struct target {
	struct rio *rio;
	int session;
	uint32_t max_payload;
	char peer[RIO_ADDRESS_TEXT_MAX];
};

extern const struct option_spec target_options[];

/* What --port gave, or 0. */
uint16_t target_port(void);

/* The configuration of a session with @host, from the options. */
struct rio_config target_config(const char *host);
/* Returns 0, or a negative errno with the cause in @error. */
int target_try_open(struct target *target, const struct rio_config *config,
		    struct rio_error *error);
/* Opens the device too. Any failure is fatal. */
void target_open(struct target *target, const char *host, unsigned int depth);
/* A call to the diagnostic service, with the deadline that --timeout gave. */
struct rio_call target_call(const struct target *target, enum rio_diag_procedure procedure);
/* Why a completed call failed, or NULL. The text lasts until the next use. */
const char *target_failure(const struct target *target, const struct rio_call *call);
/* Sends @size bytes that depend on @seed and checks their echo. Returns as above. */
const char *target_echo(const struct target *target, size_t size, uint64_t seed, uint64_t *ns);

#endif /* RIOCTL_TARGET_H */
