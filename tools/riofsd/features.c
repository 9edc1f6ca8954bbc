// SPDX-License-Identifier: GPL-2.0
/* What a client and this server can do beyond the first release. */
#include "handlers.h"

#define FEATURES	(RIO_FS_FEATURE_LIMITS | RIO_FS_FEATURE_UNSTABLE | RIO_FS_FEATURE_LOCKS | \
			 RIO_FS_FEATURE_LEASES | RIO_FS_FEATURE_NO_ACL | RIO_FS_FEATURE_DIRECT | \
			 RIO_FS_FEATURE_OPEN_DATA | RIO_FS_FEATURE_CLOSE_MANY)

int do_features(struct op *op)
{
	uint64_t agreed = le64toh(op->req.args.features.features) & FEATURES;
	struct rio_fs_features_res *res = &op->res.features;

	if (op->export->in_memory)
		agreed &= ~RIO_FS_FEATURE_UNSTABLE;
	if (!op->export->watched)
		agreed &= ~RIO_FS_FEATURE_LEASES;
	if (!op->export->direct_io)
		agreed &= ~RIO_FS_FEATURE_DIRECT;
	op->client->features = agreed;
	res->features = htole64(agreed);
	if (agreed & RIO_FS_FEATURE_LIMITS)
		res->max_size = htole64(op->export->max_size);
	return 0;
}
