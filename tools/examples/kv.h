/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A key-value service. A call's arguments are the name, and a value is a payload. */
#ifndef KV_H
#define KV_H

#define KV_SERVICE	0x6b76
#define KV_VERSION	1
#define KV_PORT		7480

enum kv_procedure {
	KV_GET,
	KV_PUT,
	KV_TAKE,	/* gets and removes: of all who ask, one has the value */
	KV_PROCEDURES
};

enum kv_status {
	KV_OK,
	KV_MISSING,
	KV_FULL,
};

#endif /* KV_H */
