/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Under the kernel's name, for code that the module compiles too. */
#ifndef RIO_COMMON_COMPILER_H
#define RIO_COMMON_COMPILER_H

#define __printf(string, first) __attribute__((format(printf, string, first)))

#endif /* RIO_COMMON_COMPILER_H */
