// SPDX-License-Identifier: GPL-2.0
/* Batches: submitting calls, reaping events, and saying when either can be done. */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "rpc/poll.h"
#include "private.h"

__poll_t rio_file_readiness(struct rio_file *file)
{
	__poll_t mask = 0;

	spin_lock_bh(&file->lock);
	if (!list_empty(&file->ready) || !list_empty(&file->changed))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (file->unreaped < file->depth)
		mask |= EPOLLOUT | EPOLLWRNORM;
	spin_unlock_bh(&file->lock);
	return mask;
}

static int rio_enter_submit(struct rio_file *file, struct rio_dev_enter *arg)
{
	const void __user *from = u64_to_user_ptr(arg->requests);
	struct rio_dev_request request;
	struct rio_file_call *call;
	int err;

	for (; arg->submitted < arg->nr_requests; arg->submitted++) {
		err = copy_struct_from_user(&request, sizeof(request), from, arg->request_size);
		if (err)
			return err;
		call = rio_file_call_start(file, &request, false);
		if (IS_ERR(call))
			return PTR_ERR(call);
		rio_file_call_put(call);
		from += arg->request_size;
		cond_resched();
	}
	return 0;
}

static int rio_enter_store(struct rio_dev_enter *arg, const struct rio_dev_event *event)
{
	void __user *to = u64_to_user_ptr(arg->events + (u64)arg->reaped * arg->event_size);

	if (rio_sized_to_user(to, arg->event_size, event, sizeof(*event)))
		return -EFAULT;
	arg->reaped++;
	return 0;
}

/*
 * These two give -EAGAIN if there is nothing to reap. An event that cannot be
 * stored goes back to the head of its list, so that none is ever lost.
 */
static int rio_reap_session(struct rio_file *file, struct rio_dev_enter *arg)
{
	struct rio_dev_event event = { .type = RIO_EVENT_SESSION };
	struct rio_file_session *session;
	int err;

	spin_lock_bh(&file->lock);
	session = list_first_entry_or_null(&file->changed, struct rio_file_session, changed);
	if (session) {
		list_del_init(&session->changed);
		kref_get(&session->ref);
		event.session = session->handle;
		event.state = session->state;
		event.error = session->error;
		event.epoch = session->epoch;
	}
	spin_unlock_bh(&file->lock);
	if (!session)
		return -EAGAIN;

	err = rio_enter_store(arg, &event);
	if (err) {
		spin_lock_bh(&file->lock);
		if (session->visible)
			list_move(&session->changed, &file->changed);
		wake_up_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
		spin_unlock_bh(&file->lock);
	}
	rio_file_session_put(session);
	return err;
}

static int rio_reap_call(struct rio_file *file, struct rio_dev_enter *arg)
{
	struct rio_file_call *call;
	struct rio_dev_event event;
	int err;

	spin_lock_bh(&file->lock);
	call = list_first_entry_or_null(&file->ready, struct rio_file_call, node);
	if (call) {
		list_del(&call->node);
		if (!rio_file_call_owes_event(call))
			rio_file_make_room(file, call);
	}
	spin_unlock_bh(&file->lock);
	if (!call)
		return -EAGAIN;

	rio_file_call_collect(call, &event);
	err = rio_enter_store(arg, &event);
	if (!err) {
		rio_file_call_put(call);
		return 0;
	}

	spin_lock_bh(&file->lock);
	list_add(&call->node, &file->ready);
	if (!rio_file_call_owes_event(call))
		++*(call->blocking ? &file->blocking : &file->unreaped);
	wake_up_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
	spin_unlock_bh(&file->lock);
	return err;
}

/* Sessions come first, so that a stream of completions cannot hide their news. */
static int rio_reap_ready(struct rio_file *file, struct rio_dev_enter *arg)
{
	int err = 0;

	while (!err && arg->reaped < arg->max_events)
		err = rio_reap_session(file, arg);
	if (err != -EAGAIN)
		return err;
	for (err = 0; !err && arg->reaped < arg->max_events; cond_resched())
		err = rio_reap_call(file, arg);
	return err;
}

static int rio_enter_reap(struct rio_file *file, struct rio_dev_enter *arg, bool may_wait)
{
	long left = arg->timeout_ms < 0 ? MAX_SCHEDULE_TIMEOUT : msecs_to_jiffies(arg->timeout_ms);
	int err;

	for (;;) {
		err = rio_reap_ready(file, arg);
		if (err != -EAGAIN || arg->reaped >= arg->min_events || !may_wait || !left)
			return err;
		rio_poll_for(!list_empty(&file->ready));
		left = wait_event_interruptible_timeout(file->wait,
							rio_file_readiness(file) & EPOLLIN, left);
		/* A restart would begin a timeout afresh. */
		if (left < 0)
			return arg->timeout_ms < 0 ? -ERESTARTSYS : -EINTR;
	}
}

int rio_file_enter(struct rio_file *file, struct rio_dev_enter __user *uarg, bool may_wait)
{
	struct rio_dev_enter arg;
	int err;

	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_DEV_ENTER_SIZE_VER0, 0);
	if (err)
		return err;
	if (arg.reserved || arg.min_events > arg.max_events ||
	    (arg.nr_requests && !rio_size_valid(arg.request_size, RIO_DEV_REQUEST_SIZE_VER0)) ||
	    (arg.max_events && !rio_size_valid(arg.event_size, RIO_DEV_EVENT_SIZE_VER0)))
		return -EINVAL;

	arg.submitted = 0;
	arg.reaped = 0;
	arg.refusal = rio_enter_submit(file, &arg);
	err = rio_enter_reap(file, &arg, may_wait && !arg.refusal);
	if (put_user(arg.submitted, &uarg->submitted) || put_user(arg.reaped, &uarg->reaped) ||
	    put_user(arg.refusal, &uarg->refusal))
		return -EFAULT;
	if (arg.submitted || arg.reaped)
		return 0;
	return arg.refusal ?: err;
}
