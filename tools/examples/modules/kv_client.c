// SPDX-License-Identifier: GPL-2.0
/*
 * Copies one value of a kv.h server to another name, when it is loaded:
 *
 *	insmod kv_client.ko host=192.0.2.7 secret=<64 hexadecimal digits> from=a to=b
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <net/net_namespace.h>

#include <rio/client.h>
#include <rio/import.h>
#include <rio/key.h>

#include "../kv.h"

#define VALUE_MAX	65536

static char *host = "", *secret = "", *from = "", *to = "";
module_param(host, charp, 0);
module_param(secret, charp, 0);
module_param(from, charp, 0);
module_param(to, charp, 0);

static int kv_call(struct rio_rpc_session *session, struct rio_rpc_call *call, const char *name)
{
	int err;

	call->service = KV_SERVICE;
	call->version = KV_VERSION;
	call->timeout_ms = 30000;
	call->args = name;
	call->args_len = strlen(name);
	err = rio_rpc_call_sync(session, call);

	/* The error is rio's, and the status is the service's. */
	if (err)
		return err;
	if (call->status == KV_OK)
		return 0;
	return call->status == KV_MISSING ? -ENODATA : -ENOSPC;
}

static int kv_copy(struct rio_rpc_session *session)
{
	struct page *page = alloc_pages(GFP_KERNEL | __GFP_COMP | __GFP_ZERO, get_order(VALUE_MAX));
	const struct bio_vec vec = { .bv_page = page, .bv_len = VALUE_MAX };
	struct rio_rpc_call call = {
		.procedure = KV_GET,
		.flags = RIO_RPC_IDEMPOTENT,
		.reply = { &vec, 1, VALUE_MAX },
	};
	int err;

	if (!page)
		return -ENOMEM;
	err = kv_call(session, &call, from);
	if (!err) {
		u32 len = call.reply_len;

		call = (struct rio_rpc_call) { .procedure = KV_PUT, .payload = { &vec, 1, len } };
		err = kv_call(session, &call, to);
	}
	put_page(page);
	return err;
}

static int __init kv_init(void)
{
	u8 key[RIO_RPC_KEY_SIZE];
	struct rio_rpc_config config = { .nr_addrs = 1, .key = key };
	struct rio_rpc_session *session;
	int err;

	if (rio_rpc_key_from_hex(key, secret) ||
	    inet_pton_with_scope(&init_net, AF_UNSPEC, host, __stringify(KV_PORT), config.addrs)) {
		pr_err("kv_client: needs an address in host= and 64 hexadecimal digits in secret=\n");
		return -EINVAL;
	}
	session = rio_rpc_session_open(&config);
	if (IS_ERR(session))
		return PTR_ERR(session);
	err = rio_rpc_session_wait(session) ?: kv_copy(session);
	rio_rpc_session_put(session);
	return err;
}

static void __exit kv_exit(void)
{
}

module_init(kv_init);
module_exit(kv_exit);

MODULE_DESCRIPTION("An example of a rio client");
MODULE_LICENSE("GPL");
