// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A new connection on the first loop, until its request has come and names its loop.
 *
 * Anyone can get this far, so a caller has a few hundred bytes, a deadline, and a place that
 * the oldest gives up to the newest. One that leaves without a word, as a port scan does, is
 * not logged.
 */
#include <stdlib.h>

#include "private.h"

/* The socket stays open. */
static void leave(struct rs_caller *caller)
{
	struct rs_tcp *tcp = caller->tcp;

	rs_source_remove(tcp->loop, &caller->source);
	list_del_init(&caller->task.node);
	list_del_init(&caller->stranger.node);
	tcp->nr_callers--;
	tcp->loop->count.handshakes--;
	tcp->loop->count.connections--;
}

static void drop(struct rs_caller *caller)
{
	leave(caller);
	rs_socket_reset(caller->source.fd);
	free(caller);
}

static enum rio_refusal hand_over(struct rs_caller *caller)
{
	struct rs_transports *all = caller->tcp->all;
	enum rio_refusal reason;
	int loop;

	reason = rio_connect_parse(&caller->request.wire, caller->request.len, &caller->asked);
	if (reason)
		return reason;
	if (caller->asked.features & RIO_FEATURE_TLS && !caller->tls)
		return RIO_REFUSE_TLS_UNUSED;
	if (caller->tcp->draining)
		return RIO_REFUSE_STOPPING;
	/* The loops are behind. */
	if (all->tcp_arriving >= all->config->max_handshakes)
		return RIO_REFUSE_LIMIT;
	loop = rs_place_get(&all->places, caller->asked.affinity);
	if (loop < 0)
		return RIO_REFUSE_RESOURCES;
	all->connections++;
	all->tcp_arriving++;
	caller->tcp = rs_tcp_of(all->of[RS_TCP][loop]);
	caller->task.run = rs_tcp_conn_start;
	rs_loop_send(caller->tcp->loop, &caller->task);
	return RIO_REFUSE_NONE;
}

static void read_request(struct rs_task *task)
{
	struct rs_caller *caller = container_of(task, struct rs_caller, task);
	struct rio_greeting *request = &caller->request;
	enum rio_refusal reason;
	ssize_t len = recv(caller->source.fd, (char *)&request->wire + request->len,
			   sizeof(request->wire) - request->len, 0);

	list_del_init(&task->node);
	if (!len || (len < 0 && errno != EAGAIN && errno != EINTR)) {
		drop(caller);
		return;
	}
	request->len += MAX(len, 0);
	if (rio_greeting_is_partial(request))
		return;
	leave(caller);
	reason = hand_over(caller);
	if (reason) {
		rs_caller_refuse(caller, reason);
		free(caller);
	}
}

static void ready(void *arg)
{
	struct rs_caller *caller = arg;

	rs_task_wake(caller->tcp->loop, &caller->task);
}

/* There is at least one. @newcomer is NULL if it is not known yet. */
void rs_callers_make_way(struct rs_tcp *tcp, const char *newcomer)
{
	struct rs_caller *loser = container_of(tcp->callers.next, struct rs_caller, stranger.node);

	if (newcomer)
		loser = container_of(rio_crowd_loser(&tcp->callers, tcp->nr_callers, newcomer),
				     struct rs_caller, stranger);
	tcp->loop->count.refusals++;
	rs_log(tcp->loop, LOG_WARNING, "closed %s: its handshake is the oldest of too many",
	       loser->name);
	drop(loser);
}

void rs_caller_start(struct rs_tcp *tcp, int fd, const struct sockaddr_storage *peer,
		     struct rs_tls *tls)
{
	struct rs_caller *caller = calloc(1, sizeof(*caller));

	if (!caller || rs_source_add(tcp->loop, &caller->source, fd, ready, caller)) {
		rs_log(tcp->loop, LOG_WARNING, "cannot take a TCP connection: %s", strerror(errno));
		rs_socket_reset(fd);
		free(caller);
		return;
	}
	caller->stranger.name = rio_address_format(peer, caller->name);
	if (tcp->nr_callers == tcp->all->config->max_handshakes)
		rs_callers_make_way(tcp, caller->name);
	caller->tcp = tcp;
	caller->tls = tls;
	caller->peer = *peer;
	caller->task.run = read_request;
	caller->deadline = tcp->loop->now + tcp->all->config->handshake_ms;
	list_add_tail(&caller->stranger.node, &tcp->callers);
	list_add_tail(&caller->task.node, &tcp->loop->runnable);
	tcp->nr_callers++;
	tcp->loop->count.handshakes++;
	tcp->loop->count.connections++;
	rs_tick_at(tcp->loop, caller->deadline);
}

void rs_callers_tick(struct rs_tcp *tcp)
{
	struct rs_caller *caller;

	list_for_each_entry(caller, &tcp->callers, stranger.node) {
		if (!rs_due(tcp->loop, caller->deadline))
			break;
		tcp->loop->count.timeouts++;
		rs_log(tcp->loop, LOG_WARNING, "closed %s: no handshake for %u ms", caller->name,
		       tcp->all->config->handshake_ms);
		drop(caller);
	}
}

void rs_callers_exit(struct rs_tcp *tcp)
{
	struct rs_caller *caller;

	list_for_each_entry(caller, &tcp->callers, stranger.node)
		drop(caller);
}
