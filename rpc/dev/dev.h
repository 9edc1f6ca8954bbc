/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module calls in rpc/dev/. */
#ifndef _RIO_CHARDEV_H
#define _RIO_CHARDEV_H

int rio_dev_init(void);
void rio_dev_exit(void);

#endif /* _RIO_CHARDEV_H */
