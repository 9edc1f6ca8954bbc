/* SPDX-License-Identifier: GPL-2.0 */
/* What the administrator should know about a policy. */
#ifndef RIOFSD_ADVICE_H
#define RIOFSD_ADVICE_H

#include "policy.h"

/* Logs what is allowed, and yet is unlikely to do what its author meant. */
void policy_advise(struct policy *policy);
/* Prints a line for each section that is served. */
void policy_print(const struct policy *policy);

#endif
