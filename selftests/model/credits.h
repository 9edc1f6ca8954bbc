/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_CREDITS_H
#define MODEL_CREDITS_H

#include "search.h"

#define RECEIVES_MAX	12

/* Two sides that start with the fewest receives, and may each grow to @most. */
const struct model *credits_model(unsigned int most);

#endif /* MODEL_CREDITS_H */
