// SPDX-License-Identifier: GPL-2.0
/* Joins the file service to librio-server. */
#include <stdlib.h>
#include <string.h>

#include "access.h"
#include "clock.h"
#include "dispatch.h"
#include "folder.h"
#include "handover.h"
#include "held.h"
#include "holder.h"
#include "lock.h"
#include "open.h"
#include "records.h"
#include "service.h"

static atomic_bool stopping;

void service_freeze(void)
{
	stopping = true;
}

static void handle(void *arg, struct rio_request *call)
{
	struct op *op = call->scratch;
	int err;

	(void)arg;
	home_loop = call->loop;
	memset(op, 0, offsetof(struct op, req));
	op->call = call;
	op->client = call->state;
	op->out = call->reply;
	op->out_max = call->reply_max;
	op->start_ns = now_ns();
	address_of(rio_request_address(call), &op->origin.address);
	op->origin.encrypted = rio_request_encrypted(call);

	err = request_parse(&op->req, call->procedure, call->args, call->args_len, call->payload,
			    call->payload_len);
	if (err == -ENOSYS)
		rio_request_fail(call, RIO_RPC_E_PROCEDURE);
	else if (err)
		op_reply(op, -err, 0);
	else
		dispatch_start(op);
}

static void cancel(void *arg, struct rio_request *call)
{
	(void)arg;
	if (held_cancel(call->scratch))
		return;
	if (call->procedure == RIO_FS_LOCK || call->procedure == RIO_FS_GETLK ||
	    call->procedure == RIO_FS_LOCK_WAKEUPS) {
		lock_cancel(call->scratch);
		return;
	}
	if (!dispatch_cancel(call->scratch))
		holder_cancel(call->scratch);
}

static int session_start(void *arg, struct rio_server_session *session, void **state)
{
	struct client *client = client_create(session);

	(void)arg;
	if (!client)
		return -ENOMEM;
	access_enter(client);
	handover_adopt(client);
	*state = client;
	return 0;
}

static void release(struct client *client)
{
	locks_release(client);
	access_forget(client);
	client_put(client);
}

static void session_end(void *arg, void *state)
{
	struct client *client = state;

	(void)arg;
	access_leave(client, stopping);
	if (stopping && !client->dismissed)
		handover_keep(client);
	holder_end(client);
	open_close_all(client);
	folders_forget(client);
	if (stopping)
		client->moves = true;
	record_ops->leave(client, release);
}

uint64_t file_share_key(void *arg, const struct rio_request *call)
{
	(void)arg;
	return dispatch_file_key(call->args, call->args_len);
}

#define BULK(proc, number, family, args, res, name, data, ...) \
	| (uint64_t)(RIO_FS_TEXT_##data == RIO_FS_TEXT_DATA) << (number)

const struct rio_service file_service = {
	.id = RIO_FS_SERVICE,
	.version = RIO_FS_VERSION,
	.nr_procedures = RIO_FS_NR_PROCS,
	.bulk_procedures = 0 RIO_FS_PROCEDURES(BULK),
	.request_size = sizeof(struct op),
	.handle = handle,
	.cancel = cancel,
	.session_start = session_start,
	.session_end = session_end,
};
