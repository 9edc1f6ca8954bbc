// SPDX-License-Identifier: GPL-2.0
/*
 * TESTD_COUNT and TESTD_DELAY of rio-testd, on the kernel server. Writing N to
 * "restart" drains the server for N ms and replaces it. The ledger outlives that,
 * and is rio_kcounter in debugfs.
 */
#include <linux/debugfs.h>
#include <linux/in.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include <rio/import.h>
#include <rio/key.h>
#include <rio/server.h>

#include "../server/testd.h"

struct kcounter_call {
	struct delayed_work work;
	struct rio_rpc_request *req;
	struct testd_results results;
};

static ushort port;
module_param(port, ushort, 0);
static ushort tcp_port;
module_param(tcp_port, ushort, 0);
static char *secret = "";
module_param(secret, charp, 0);

static struct rio_rpc_key key = { .name = "soak" };
static struct rio_rpc_server *server;
static struct workqueue_struct *wq;
static atomic_t *ledger;
static struct debugfs_blob_wrapper blob = { .size = TESTD_TAGS * sizeof(*ledger) };
static struct dentry *ledger_file;

static u8 *kcounter_byte(const struct rio_buf *buf, u32 offset)
{
	return page_address(buf->vec[offset / PAGE_SIZE].bv_page) + offset % PAGE_SIZE;
}

static void kcounter_answer(struct kcounter_call *call)
{
	struct rio_rpc_request *req = call->req;
	const struct testd_args *args = req->args;
	u32 i;

	for (i = 0; i < min(args->reply_len, req->reply.len); i++)
		*kcounter_byte(&req->reply, i) = testd_byte(args->tag, i);
	rio_rpc_reply(req, args->status, &call->results, sizeof(call->results), args->reply_len);
}

static void kcounter_work(struct work_struct *work)
{
	kcounter_answer(container_of(work, struct kcounter_call, work.work));
}

static void kcounter_handle(void *arg, struct rio_rpc_request *req)
{
	const struct testd_args *args = req->args;
	struct kcounter_call *call = req->scratch;
	u32 i;

	if (req->args_len != sizeof(*args) || args->tag >= TESTD_TAGS) {
		rio_rpc_fail(req, RIO_RPC_E_ARGS);
		return;
	}
	call->req = req;
	call->results.runs = atomic_inc_return(&ledger[args->tag]);
	call->results.payload_len = req->payload.len;
	for (i = 0; i < req->payload.len; i++)
		if (*kcounter_byte(&req->payload, i) != testd_byte(args->tag, i))
			call->results.payload_errors++;

	if (req->procedure == TESTD_COUNT) {
		kcounter_answer(call);
		return;
	}
	INIT_DELAYED_WORK(&call->work, kcounter_work);
	queue_delayed_work(wq, &call->work, msecs_to_jiffies(args->delay_ms));
}

static const struct rio_rpc_service service = {
	.id = TESTD_SERVICE,
	.version = TESTD_VERSION,
	.nr_procedures = TESTD_DELAY + 1,
	.request_size = sizeof(struct kcounter_call),
	.handle = kcounter_handle,
};

static int kcounter_start(void)
{
	struct sockaddr_storage addr = { .ss_family = AF_INET };
	struct rio_rpc_server *new;
	int err;

	((struct sockaddr_in *)&addr)->sin_port = htons(port);
	new = rio_rpc_server_create(&(struct rio_rpc_server_config) {
		.services = &service, .nr_services = 1, .lease_ms = 5000,
	});
	if (IS_ERR(new))
		return PTR_ERR(new);
	err = rio_rpc_server_set_keys(new, &key, 1);
	if (!err && port)
		err = rio_rpc_server_listen(new, &addr);
	((struct sockaddr_in *)&addr)->sin_port = htons(tcp_port);
	if (!err && tcp_port)
		err = rio_rpc_server_listen_tcp(new, &addr);
	if (err)
		rio_rpc_server_destroy(new);
	else
		server = new;
	return err;
}

static int kcounter_restart(const char *text, const struct kernel_param *param)
{
	u32 ms;
	int err = server ? kstrtou32(text, 0, &ms) : -ENODEV;

	if (err)
		return err;
	rio_rpc_server_drain(server, ms);
	rio_rpc_server_destroy(server);
	server = NULL;
	return kcounter_start();
}

static const struct kernel_param_ops restart_ops = { .set = kcounter_restart };
module_param_cb(restart, &restart_ops, NULL, 0200);

static int __init kcounter_init(void)
{
	int err = -ENOMEM;

	if (rio_rpc_key_from_hex(key.secret, secret))
		return -EINVAL;
	ledger = vzalloc(blob.size);
	if (!ledger)
		return -ENOMEM;
	wq = alloc_workqueue("rio-kcounter", WQ_UNBOUND, 0);
	if (!wq)
		goto free_ledger;
	err = kcounter_start();
	if (err)
		goto destroy_wq;
	blob.data = ledger;
	ledger_file = debugfs_create_blob(KBUILD_MODNAME, 0400, NULL, &blob);
	return 0;

destroy_wq:
	destroy_workqueue(wq);
free_ledger:
	vfree(ledger);
	return err;
}

static void __exit kcounter_exit(void)
{
	debugfs_remove(ledger_file);
	if (server)
		rio_rpc_server_destroy(server);
	destroy_workqueue(wq);
	vfree(ledger);
}

module_init(kcounter_init);
module_exit(kcounter_exit);

MODULE_DESCRIPTION("A counting service for rio's soak");
MODULE_LICENSE("GPL");
