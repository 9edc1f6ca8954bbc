/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Structures from a program that may have been built against another release. */
#ifndef RIO_COMMON_SIZED_H
#define RIO_COMMON_SIZED_H

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

/* No structure will grow past this, so a larger size was never set. */
#define RIO_SIZED_MAX 4096

/* The size that a structure had when @member was its last. */
#define RIO_SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

/*
 * Copies the program's structure, of @from_size bytes, and zeroes the members that it
 * lacks. Returns -EINVAL if it is shorter than in the first release that had it, and
 * -E2BIG if a member that we lack is not zero.
 */
static inline int rio_sized_in(void *to, size_t size, const void *from, size_t from_size,
			       size_t first_size)
{
	if (from_size < first_size)
		return -EINVAL;
	if (from_size > RIO_SIZED_MAX)
		return -E2BIG;
	for (size_t i = size; i < from_size; i++)
		if (((const char *)from)[i])
			return -E2BIG;
	memset(to, 0, size);
	memcpy(to, from, MIN(size, from_size));
	return 0;
}

/* Stores exactly @to_size bytes: as much of @from as fits, and then zeros. */
static inline void rio_sized_out(void *to, size_t to_size, const void *from, size_t size)
{
	memset(to, 0, to_size);
	memcpy(to, from, MIN(size, to_size));
}

#endif /* RIO_COMMON_SIZED_H */
