// SPDX-License-Identifier: GPL-2.0
/*
 * Serves kv.h from kernel memory:
 *
 *	insmod kv_server.ko secret=<64 hexadecimal digits>
 *
 * A command line is no place for a real secret. Use a keyring for that.
 */
#include <linux/hashtable.h>
#include <linux/in.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include <rio/import.h>
#include <rio/key.h>
#include <rio/server.h>

#include "../kv.h"

#define STORE_MAX	SZ_256M
#define DRAIN_MS	5000

struct item {
	struct hlist_node node;
	u32 name_len;
	u32 len;
	u8 data[];	/* the name, then the value */
};

static char *secret = "";
module_param(secret, charp, 0);

static struct rio_rpc_server *server;
static DEFINE_MUTEX(lock);	/* connections run side by side */
static DEFINE_HASHTABLE(items, 10);
static size_t stored;

static struct item *kv_find(const struct rio_rpc_request *req)
{
	struct item *item;

	hash_for_each_possible(items, item, node, jhash(req->args, req->args_len, 0))
		if (item->name_len == req->args_len &&
		    !memcmp(item->data, req->args, req->args_len))
			return item;
	return NULL;
}

static void kv_forget(struct item *item)
{
	stored -= struct_size(item, data, item->name_len + item->len);
	hash_del(&item->node);
	kvfree(item);
}

static enum kv_status kv_put(const struct rio_rpc_request *req, struct item *old)
{
	size_t size = struct_size(old, data, req->args_len + req->payload.len);
	struct item *item = stored + size <= STORE_MAX ? kvmalloc(size, GFP_KERNEL) : NULL;

	if (!item)
		return KV_FULL;
	item->name_len = req->args_len;
	item->len = req->payload.len;
	memcpy(item->data, req->args, req->args_len);
	rio_buf_read(&req->payload, item->data + item->name_len, item->len);
	if (old)
		kv_forget(old);
	hash_add(items, &item->node, jhash(req->args, req->args_len, 0));
	stored += size;
	return KV_OK;
}

static void kv_handle(void *arg, struct rio_rpc_request *req)
{
	enum kv_status status = KV_MISSING;
	struct item *item;
	u32 len = 0;

	mutex_lock(&lock);
	item = kv_find(req);
	if (req->procedure == KV_PUT) {
		status = kv_put(req, item);
	} else if (item) {
		status = KV_OK;
		len = item->len;
		/* If the value does not fit, the caller is only told its length. */
		if (len <= req->reply.len)
			rio_buf_write(&req->reply, item->data + item->name_len, len);
		if (len <= req->reply.len && req->procedure == KV_TAKE)
			kv_forget(item);
	}
	mutex_unlock(&lock);
	rio_rpc_reply(req, status, NULL, 0, len);
}

static const struct rio_rpc_service kv_service = {
	.id = KV_SERVICE,
	.version = KV_VERSION,
	.nr_procedures = KV_PROCEDURES,
	.handle = kv_handle,
};

static int __init kv_init(void)
{
	const struct rio_rpc_server_config config = { .services = &kv_service, .nr_services = 1 };
	struct sockaddr_storage any = { .ss_family = AF_INET };
	struct rio_rpc_key key = { .name = "kv" };
	int err;

	if (rio_rpc_key_from_hex(key.secret, secret)) {
		pr_err("kv_server: secret= needs 64 hexadecimal digits\n");
		return -EINVAL;
	}
	server = rio_rpc_server_create(&config);
	if (IS_ERR(server))
		return PTR_ERR(server);
	((struct sockaddr_in *)&any)->sin_port = htons(KV_PORT);
	err = rio_rpc_server_set_keys(server, &key, 1) ?: rio_rpc_server_listen(server, &any);
	if (err)
		rio_rpc_server_destroy(server);
	return err;
}

static void __exit kv_exit(void)
{
	struct hlist_node *next;
	unsigned int bucket;
	struct item *item;

	rio_rpc_server_drain(server, DRAIN_MS);
	rio_rpc_server_destroy(server);
	hash_for_each_safe(items, bucket, next, item, node)
		kv_forget(item);
}

module_init(kv_init);
module_exit(kv_exit);

MODULE_DESCRIPTION("An example of a rio service");
MODULE_LICENSE("GPL");
