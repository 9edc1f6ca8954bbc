// SPDX-License-Identifier: GPL-2.0
/*
 * A kernel server that tests steer through its module parameters.
 *
 * Procedure 1 of its service returns the arguments and the payload, with the
 * number of that run as its status. While "hold" is set such calls wait, even
 * when they are cancelled, and clearing it answers them. Procedure 0 answers
 * with as many bytes of results as the call has room for a payload, up to a page.
 */
#include <linux/highmem.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <net/net_namespace.h>

#include <rio/import.h>
#include <rio/key.h>
#include <rio/server.h>

#define KTESTD_SERVICE	256

struct ktestd_call {
	struct list_head node;
	struct rio_rpc_request *req;
	u32 run;
};

static bool tcp;
module_param(tcp, bool, 0);

static struct rio_rpc_server_config config = { .no_auth = true };
module_param_named(no_shared_receives, config.no_shared_receives, bool, 0);
module_param_named(max_payload, config.max_payload, uint, 0);
module_param_named(depth, config.depth, uint, 0);
module_param_named(slots, config.slots, uint, 0);
module_param_named(lease_ms, config.lease_ms, uint, 0);
module_param_named(keepalive_ms, config.keepalive_ms, uint, 0);
module_param_named(handshake_ms, config.handshake_ms, uint, 0);
module_param_named(stall_ms, config.stall_ms, uint, 0);
module_param_named(max_sessions, config.max_sessions, uint, 0);
module_param_named(max_handshakes, config.max_handshakes, uint, 0);
module_param_named(lane_memory, config.lane_memory, uint, 0);

static char *address = "0.0.0.0";
module_param(address, charp, 0);
static char *port = __stringify(RIO_DEFAULT_PORT);
module_param(port, charp, 0);

static DEFINE_MUTEX(lock);	/* guards all that follows but the server */
static LIST_HEAD(calls);
static bool hold;
static unsigned int runs, interrupts, held;
module_param(runs, uint, 0444);
module_param(interrupts, uint, 0444);
module_param(held, uint, 0444);

static struct rio_rpc_server *server;
static struct rio_rpc_key keys[] = { { .name = "first" }, { .name = "second" } };
static unsigned int nr_keys;

static void ktestd_answer(struct ktestd_call *call)
{
	struct rio_rpc_request *req = call->req;
	unsigned int i;

	if (!req->procedure) {
		rio_rpc_reply(req, 0, page_address(ZERO_PAGE(0)),
			      min_t(u32, req->reply.len, PAGE_SIZE), 0);
		return;
	}
	for (i = 0; i < min(req->payload.nr, req->reply.nr); i++)
		copy_highpage(req->reply.vec[i].bv_page, req->payload.vec[i].bv_page);
	rio_rpc_reply(req, call->run, req->args, req->args_len,
		      min(req->payload.len, req->reply.len));
}

static void ktestd_handle(void *arg, struct rio_rpc_request *req)
{
	struct ktestd_call *call = req->scratch;

	mutex_lock(&lock);
	call->req = req;
	call->run = ++runs;
	if (hold) {
		list_add_tail(&call->node, &calls);
		held++;
	} else {
		ktestd_answer(call);
	}
	mutex_unlock(&lock);
}

static void ktestd_cancel(void *arg, struct rio_rpc_request *req)
{
	mutex_lock(&lock);
	interrupts += rio_rpc_cancelled(req);
	mutex_unlock(&lock);
}

static void ktestd_hold(bool on)
{
	struct ktestd_call *call, *next;

	mutex_lock(&lock);
	hold = on;
	if (!hold) {
		list_for_each_entry_safe(call, next, &calls, node)
			ktestd_answer(call);
		INIT_LIST_HEAD(&calls);
		held = 0;
	}
	mutex_unlock(&lock);
}

static int ktestd_set_hold(const char *text, const struct kernel_param *param)
{
	bool on;
	int err = kstrtobool(text, &on);

	if (!err)
		ktestd_hold(on);
	return err;
}

static const struct kernel_param_ops hold_ops = { .set = ktestd_set_hold };
module_param_cb(hold, &hold_ops, NULL, 0200);

/* One or two keys in hexadecimal, with nothing between them. */
static int ktestd_set_keys(const char *text, const struct kernel_param *param)
{
	const size_t digits = 2 * RIO_RPC_KEY_SIZE;
	char hex[2 * RIO_RPC_KEY_SIZE + 1] = "";
	unsigned int i;

	nr_keys = min(strlen(text) / digits, ARRAY_SIZE(keys));
	for (i = 0; i < nr_keys; i++) {
		memcpy(hex, text + i * digits, digits);
		if (rio_rpc_key_from_hex(keys[i].secret, hex))
			return -EINVAL;
	}
	config.no_auth = false;
	return server ? rio_rpc_server_set_keys(server, keys, nr_keys) : 0;
}

static const struct kernel_param_ops keys_ops = { .set = ktestd_set_keys };
module_param_cb(keys, &keys_ops, NULL, 0200);

/* Starts a drain, and waits for it for this many milliseconds. */
static int ktestd_set_drain(const char *text, const struct kernel_param *param)
{
	u32 ms;
	int err = server ? kstrtou32(text, 0, &ms) : -ENODEV;

	if (!err)
		rio_rpc_server_drain(server, ms);
	return err;
}

static const struct kernel_param_ops drain_ops = { .set = ktestd_set_drain };
module_param_cb(drain, &drain_ops, NULL, 0200);

static const struct rio_rpc_service service = {
	.id = KTESTD_SERVICE,
	.version = 1,
	.nr_procedures = RIO_DIAG_ECHO + 1,
	.request_size = sizeof(struct ktestd_call),
	.handle = ktestd_handle,
	.cancel = ktestd_cancel,
};

static int __init ktestd_init(void)
{
	struct sockaddr_storage addr = {};
	struct rio_rpc_server *new;
	int err;

	config.services = &service;
	config.nr_services = 1;
	new = rio_rpc_server_create(&config);
	if (IS_ERR(new))
		return PTR_ERR(new);
	err = config.no_auth ? 0 : rio_rpc_server_set_keys(new, keys, nr_keys);
	err = err ?: inet_pton_with_scope(&init_net, AF_UNSPEC, address, port, &addr) ?:
	      (tcp ? rio_rpc_server_listen_tcp : rio_rpc_server_listen)(new, &addr);
	if (err)
		rio_rpc_server_destroy(new);
	else
		server = new;
	return err;
}

static void __exit ktestd_exit(void)
{
	ktestd_hold(false);
	rio_rpc_server_destroy(server);
}

module_init(ktestd_init);
module_exit(ktestd_exit);

MODULE_DESCRIPTION("A rio server for tests");
MODULE_LICENSE("GPL");
