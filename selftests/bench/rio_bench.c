// SPDX-License-Identifier: GPL-2.0
/*
 * Measures calls through the kernel API. Loading the module makes them, and leaves
 * the time that they took in the parameter "ns".
 */
#include <linux/completion.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <rio/client.h>

#define BENCH_BYTES 64

static char *server, *port = __stringify(RIO_DEFAULT_PORT);
static unsigned int depth = 1, count = 1000;
static unsigned long long ns;

module_param(server, charp, 0);
module_param(port, charp, 0);
static bool tcp;
module_param(tcp, bool, 0);
module_param(depth, uint, 0);
module_param(count, uint, 0);
module_param(ns, ullong, 0444);

/* @chains calls are in flight, and each sends the next until @unsent runs out. */
struct bench {
	struct rio_rpc_session *session;
	struct rio_diag_bench_args args;
	struct bio_vec payload;
	struct bio_vec reply;
	atomic_t unsent;
	atomic_t chains;
	int error;
	struct completion finished;
};

static struct bench bench;

static void bench_continue(struct rio_rpc_call *call)
{
	int err = call->error;

	if (!err && atomic_dec_return(&bench.unsent) >= 0) {
		err = rio_rpc_submit(bench.session, call, GFP_NOWAIT);
		if (!err)
			return;
	}
	if (err)
		WRITE_ONCE(bench.error, err);
	if (atomic_dec_and_test(&bench.chains))
		complete(&bench.finished);
}

/* At depth 1 a thread sleeps for each call, as the raw verbs' does. */
static int bench_run(struct rio_rpc_call *calls, unsigned int total)
{
	unsigned int i;
	int err = 0;

	if (depth == 1) {
		while (total-- && !err)
			err = rio_rpc_call_sync(bench.session, calls);
		return err;
	}
	atomic_set(&bench.unsent, total);
	atomic_set(&bench.chains, depth);
	init_completion(&bench.finished);
	for (i = 0; i < depth; i++)
		bench_continue(&calls[i]);
	wait_for_completion(&bench.finished);
	return bench.error;
}

static int bench_measure(struct rio_rpc_call *calls, struct page *page)
{
	unsigned int i;
	u64 start;
	int err;

	bench.args.reply_len = cpu_to_le32(BENCH_BYTES);
	bench.payload = (struct bio_vec){ page, BENCH_BYTES, 0 };
	bench.reply = (struct bio_vec){ page, BENCH_BYTES, BENCH_BYTES };
	for (i = 0; i < depth; i++)
		calls[i] = (struct rio_rpc_call){
			.service = RIO_SERVICE_DIAG,
			.version = RIO_DIAG_VERSION,
			.procedure = RIO_DIAG_BENCH,
			.flags = RIO_RPC_IDEMPOTENT,
			.timeout_ms = 10 * MSEC_PER_SEC,
			.args = &bench.args,
			.args_len = sizeof(bench.args),
			.payload = { &bench.payload, 1, BENCH_BYTES },
			.reply = { &bench.reply, 1, BENCH_BYTES },
			.done = bench_continue,
		};

	err = rio_rpc_session_wait(bench.session);
	if (err)
		return err;
	start = ktime_get_ns();
	err = bench_run(calls, count);
	ns = ktime_get_ns() - start;
	return err;
}

static struct rio_rpc_session *bench_connect(void)
{
	static struct rio_rpc_config config = { .nr_addrs = 1, .no_auth = true };

	if (!server || inet_pton_with_scope(&init_net, AF_UNSPEC, server, port, config.addrs))
		return ERR_PTR(-EINVAL);
	config.proto = tcp ? RIO_PROTO_TCP : RIO_PROTO_RDMA;
	return rio_rpc_session_open(&config);
}

static int __init bench_init(void)
{
	struct rio_rpc_call *calls;
	struct page *page;
	int err = -ENOMEM;

	if (!depth || depth > 4096 || count > INT_MAX)
		return -EINVAL;
	bench.session = bench_connect();
	if (IS_ERR(bench.session))
		return PTR_ERR(bench.session);
	calls = kvcalloc(depth, sizeof(*calls), GFP_KERNEL);
	page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (calls && page)
		err = bench_measure(calls, page);

	rio_rpc_session_put(bench.session);
	if (page)
		__free_page(page);
	kvfree(calls);
	return err;
}
module_init(bench_init);

static void __exit bench_exit(void)
{
}
module_exit(bench_exit);

MODULE_DESCRIPTION("Benchmark of rio's kernel API");
MODULE_LICENSE("GPL");
/* MODULE_IMPORT_NS() takes a bare word before Linux 6.13, and a string since. */
MODULE_INFO(import_ns, "RIO");
