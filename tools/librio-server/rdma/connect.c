// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* A connect request, from the listener on the first loop to the loop that is to serve it. */
#include <stdlib.h>

#include "private.h"

static void refuse(struct rs_rdma *srv, struct rdma_cm_id *id, enum rio_refusal reason, int error)
{
	rs_reject(srv, id, reason, error);
	rdma_destroy_id(id);
}

static void take_request(struct rs_task *task)
{
	struct rs_connect *req = container_of(task, struct rs_connect, task);
	int err = rs_conn_create(req);

	if (err) {
		refuse(req->srv, req->id, RIO_REFUSE_RESOURCES, -err);
		req->srv->all->handshakes--;
		rs_transports_uncount(req->srv->all, req->srv->loop, req->asked.affinity);
	}
	req->first->users--;
	list_del_init(&task->node);
	free(req);
}

/* Once the id has moved, this loop gets no event for it, and the other may destroy it. */
static int hand_over(struct rs_rdma *srv, struct rs_connect *req)
{
	int loop = rs_place_get(&srv->all->places, req->asked.affinity);

	if (loop < 0)
		return loop;
	req->srv = rs_rdma_at(srv, loop);
	if (loop && rdma_migrate_id(req->id, req->srv->channel)) {
		rs_place_put(&srv->all->places, req->asked.affinity);
		return -ENOMEM;
	}
	srv->all->connections++;
	srv->all->handshakes++;
	req->first->users++;
	req->task.run = take_request;
	rs_loop_send(req->srv->loop, &req->task);
	return 0;
}

static enum rio_refusal judge(struct rs_rdma *srv, const struct rdma_conn_param *param,
			      struct rio_terms *asked)
{
	enum rio_refusal reason;

	reason = rio_connect_parse(param->private_data, param->private_data_len, asked);
	if (reason)
		return reason;
	if (srv->all->handshakes >= srv->config->max_handshakes)
		return RIO_REFUSE_LIMIT;
	return srv->draining ? RIO_REFUSE_STOPPING : RIO_REFUSE_NONE;
}

void rs_connect_request(struct rs_rdma *srv, struct rdma_cm_id *id,
			const struct rdma_conn_param *param)
{
	/* Even a refusal has opened the device, whose removal must then be noticed. */
	struct rs_device *dev = rs_device_get(srv, id->verbs, NULL);
	struct rs_connect *req = dev ? calloc(1, sizeof(*req)) : NULL;
	int err = req ? 0 : -errno;
	struct rio_terms asked;
	enum rio_refusal reason = judge(srv, param, &asked);

	if (req && !reason) {
		req->first = dev;
		req->id = id;
		req->asked = asked;
		memcpy(&req->wire, param->private_data, sizeof(req->wire));
		req->initiator_depth = param->initiator_depth;
		req->responder_resources = param->responder_resources;
		err = hand_over(srv, req);
		if (!err)
			return;
	}
	refuse(srv, id, reason ?: RIO_REFUSE_RESOURCES, -err);
	free(req);
}
