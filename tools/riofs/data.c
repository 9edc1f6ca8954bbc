// SPDX-License-Identifier: GPL-2.0
/* What both data paths, and the requests above them, have in common. */
#include "cache.h"
#include "data.h"
#include "lease.h"
#include "orphans.h"
#include "recall.h"

const struct data_path *data_path;

int change_node(struct node *node, struct call *c)
{
	int err = orphans_wait();

	if (err)
		return err == -EINTR ? err : -EIO;
	node_change_begin(node);
	err = data_path->change(node, c);
	/* If the file has been removed, the server may never give its attributes again. */
	if (!err)
		node_update_attr(node, &c->res.change.attr, c->asked_ns);
	node_expire(node);
	/* The module does not say whether it has given the call up. */
	if (c->abandoned || err == -EINTR || err == -EIO)
		recall_in_doubt(node, LEASE_ATTRS, true);
	node_change_end(node);
	return err;
}

void close_remote(__le64 open_id)
{
	struct call c = { .proc = RIO_FS_CLOSE, .args.close.open_id = open_id };

	call_run(&c);
}
