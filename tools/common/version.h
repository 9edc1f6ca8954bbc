/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
#ifndef RIO_COMMON_VERSION_H
#define RIO_COMMON_VERSION_H

/* What the programs print for --version. */
#define RIO_RELEASE "0.1.0"

#endif /* RIO_COMMON_VERSION_H */
