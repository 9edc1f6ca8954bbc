/* SPDX-License-Identifier: GPL-2.0 */
/* Including this lets a module use rio's exported functions. */
#ifndef _RIO_IMPORT_H
#define _RIO_IMPORT_H

#include <linux/module.h>

/* MODULE_IMPORT_NS() takes a token before Linux 6.13, and a string since. */
MODULE_INFO(import_ns, "RIO");

#endif /* _RIO_IMPORT_H */
