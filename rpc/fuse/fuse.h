/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the module calls in rpc/fuse/, the backing files for FUSE
 * passthrough. Documentation/data-path.rst lists the files in this folder.
 */
#ifndef _RIO_FUSE_H
#define _RIO_FUSE_H

#include <linux/errno.h>
#include <linux/types.h>

struct rio_rpc_session;

#ifdef CONFIG_RIO_FUSE
int rio_fuse_init(void);
void rio_fuse_exit(void);
long rio_fuse_ioctl(struct rio_rpc_session *session, unsigned int cmd,
		    void __user *arg);
#else
static inline int rio_fuse_init(void)
{
	return 0;
}

static inline void rio_fuse_exit(void)
{
}

static inline long rio_fuse_ioctl(struct rio_rpc_session *session,
				  unsigned int cmd, void __user *arg)
{
	return -EOPNOTSUPP;
}
#endif

#endif /* _RIO_FUSE_H */
