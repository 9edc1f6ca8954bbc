/* SPDX-License-Identifier: GPL-2.0 */
/* Ending open state on the server. */
#ifndef _RIO_FUSE_CLOSE_H
#define _RIO_FUSE_CLOSE_H

#include <linux/types.h>

struct rio_mount;

void rio_send_close_now(struct rio_mount *mount, u64 open_id);
void rio_send_close(struct rio_mount *mount, u64 open_id);

#endif /* _RIO_FUSE_CLOSE_H */
