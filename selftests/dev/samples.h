/* SPDX-License-Identifier: GPL-2.0 */
/* For each ioctl of /dev/rio, an argument that is valid as it stands. */
#ifndef DEV_SAMPLES_H
#define DEV_SAMPLES_H

#include <stdint.h>

#include <rio/dev.h>

#define NR_SAMPLES 16

union argument {
	struct {
		uint32_t size;
		uint32_t flags;
	};
	struct rio_dev_setup setup;
	struct rio_dev_enter enter;
	struct rio_dev_call call;
	struct rio_dev_sized_call sized_call;
	struct rio_dev_target target;
	struct rio_dev_register buffer;
	struct rio_dev_open open;
	struct rio_session_info info;
	struct rio_dev_away away;
	struct rio_dev_list list;
	uint8_t bytes[1024];
};

/* @result is 0, or the error that says that the argument names nothing. */
struct sample {
	const char *name;
	unsigned long request;
	int result;
	union argument arg;
};

/* All that the samples point to. */
struct arena {
	struct rio_dev_request request;
	struct rio_dev_event events[4];
	uint8_t data[3 * 4096];
};

/* They use the rig's session, and submit calls to the diagnostic service. */
void make_samples(struct sample samples[NR_SAMPLES], struct arena *arena);
union argument sample_for(unsigned long request, struct arena *arena);

#endif /* DEV_SAMPLES_H */
