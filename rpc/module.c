// SPDX-License-Identifier: GPL-2.0
/*
 * Loading and unloading the module.
 */
#include <linux/module.h>

#include "rpc/dev/dev.h"
#include "rpc/fuse/fuse.h"
#include "rpc/client/session.h"

struct workqueue_struct *rio_connect_wq;
struct workqueue_struct *rio_session_wq;

static int __init rio_module_init(void)
{
	int err = rio_transport_init();

	if (err)
		return err;
	err = -ENOMEM;
	rio_connect_wq = alloc_workqueue("rio-connect", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!rio_connect_wq)
		goto exit_transport;
	rio_session_wq = alloc_workqueue("rio-session", WQ_UNBOUND, 0);
	if (!rio_session_wq)
		goto destroy_connect_wq;
	err = rio_fuse_init();
	if (err)
		goto destroy_session_wq;
	err = rio_dev_init();
	if (err)
		goto exit_fuse;
	return 0;

exit_fuse:
	rio_fuse_exit();
destroy_session_wq:
	destroy_workqueue(rio_session_wq);
destroy_connect_wq:
	destroy_workqueue(rio_connect_wq);
exit_transport:
	rio_transport_exit();
	return err;
}

static void __exit rio_module_exit(void)
{
	enum rio_stat gauge;

	rio_dev_exit();
	rio_fuse_exit();
	/*
	 * Every session has had its last put. Until it is released its connections
	 * queue work for it, which a queue that is being destroyed would refuse.
	 */
	flush_workqueue(rio_session_wq);
	destroy_workqueue(rio_session_wq);
	destroy_workqueue(rio_connect_wq);
	rio_transport_exit();

	for (gauge = RIO_NR_TOTALS; gauge < RIO_NR_STATS; gauge++)
		WARN(rio_stat_read(gauge), "rio: %llu %s left at unload\n", rio_stat_read(gauge),
		     rio_stat_name(gauge));
}

module_init(rio_module_init);
module_exit(rio_module_exit);

MODULE_DESCRIPTION("RPC over RDMA");
MODULE_LICENSE("GPL");
