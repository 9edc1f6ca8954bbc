/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A target states what the users of one parser rely on. It is linked either with
 * seeded.c, as a property test, or with libfuzzer.c.
 */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <rio/proto/frame.h>

#define SAMPLE_MAX	(RIO_FRAME_MAX + 64)

/* Aborts if the parser breaks a promise. Return: whether it accepted the input. */
bool target_check(const uint8_t *data, size_t len);
/* Overwrites the random bytes at @data with a valid input. Return: its length. */
size_t target_sample(uint8_t data[SAMPLE_MAX]);

#define promise(condition)								\
	do {										\
		if (!(condition)) {							\
			fprintf(stderr, "# %s:%d: broken promise: %s\n", __FILE__,	\
				__LINE__, #condition);					\
			abort();							\
		}									\
	} while (0)

/* A number from @low to @high, with both ends likely. */
uint64_t pick(uint64_t low, uint64_t high);
/* @size bytes of the heap, so that a sanitizer sees any overrun: @data, then zeros. */
void *exact_copy(const void *data, size_t len, size_t size);

/* The limit that the frames of these tests are parsed under. */
#define AGREED_PAYLOAD	65536

void pick_region(struct rio_remote *region);
void *frame_of_claimed_length(const uint8_t *data, size_t *len);

#endif /* FUZZ_TARGET_H */
