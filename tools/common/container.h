/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef RIO_COMMON_CONTAINER_H
#define RIO_COMMON_CONTAINER_H

#include <stddef.h>

#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

#endif /* RIO_COMMON_CONTAINER_H */
