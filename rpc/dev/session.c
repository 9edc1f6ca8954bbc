// SPDX-License-Identifier: GPL-2.0
/* A descriptor's sessions, and the events that tell of their changes. */
#include <linux/in.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "private.h"

static_assert(RIO_DEV_ADDRS_MAX == RIO_RPC_ADDRS_MAX);
static_assert(RIO_DEV_GATEWAYS_MAX == RIO_RPC_GATEWAYS_MAX);
static_assert(RIO_DEV_LABEL_MAX == RIO_RPC_LABEL_MAX);
static_assert(RIO_DEV_ACK_TIMEOUT_MAX == RIO_RPC_ACK_TIMEOUT_MAX);
static_assert((int)RIO_SESSION_CONNECTING == RIO_RPC_CONNECTING);
static_assert((int)RIO_SESSION_CONNECTED == RIO_RPC_CONNECTED);
static_assert((int)RIO_SESSION_RECONNECTING == RIO_RPC_RECONNECTING);
static_assert((int)RIO_SESSION_ENDED == RIO_RPC_ENDED);

/* Too large for the stack, and wiped afterwards since it holds the key. */
struct rio_opening {
	struct rio_dev_open arg;
	struct rio_rpc_config config;
	struct rio_rpc_session_info info;
};

struct rio_file_session *rio_file_session_get(struct rio_file *file, u64 handle)
{
	struct rio_file_session *session;

	if (handle > INT_MAX)
		return NULL;
	xa_lock(&file->sessions);
	session = xa_load(&file->sessions, handle);
	if (session)
		kref_get(&session->ref);
	xa_unlock(&file->sessions);
	return session;
}

static void rio_file_session_free(struct kref *ref)
{
	struct rio_file_session *session = container_of(ref, struct rio_file_session, ref);

	rio_rpc_unwatch(session->rpc, &session->watcher);
	rio_rpc_session_put(session->rpc);
	rio_file_uncharge(session->file, &session->file->nr_sessions);
	kfree(session);
}

void rio_file_session_put(struct rio_file_session *session)
{
	kref_put(&session->ref, rio_file_session_free);
}

/* Changes merge into one event, which is filled in when it is reaped. */
static void rio_file_session_announce(struct rio_file_session *session)
{
	struct rio_file *file = session->file;

	lockdep_assert_held(&file->lock);
	if (list_empty(&session->changed))
		list_add_tail(&session->changed, &file->changed);
	wake_up_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
}

static void rio_file_session_changed(struct rio_rpc_watcher *watcher,
				     const struct rio_rpc_session_info *info)
{
	struct rio_file_session *session = container_of(watcher, struct rio_file_session, watcher);
	struct rio_file *file = session->file;

	spin_lock_bh(&file->lock);
	if (session->visible && (session->state != info->state || session->epoch != info->epoch))
		rio_file_session_announce(session);
	session->state = info->state;
	session->error = info->error;
	session->epoch = info->epoch;
	if (info->state != RIO_RPC_CONNECTING)
		complete_all(&session->decided);
	spin_unlock_bh(&file->lock);
}

static bool rio_addr_import(struct sockaddr_storage *to, const struct rio_dev_addr *from)
{
	memcpy(to, from, sizeof(*from));
	return from->family == AF_INET || from->family == AF_INET6;
}

static int rio_addrs_import(struct sockaddr_storage *to, const struct rio_dev_addr *from, u32 nr)
{
	unsigned int i;

	if (!nr || nr > RIO_DEV_ADDRS_MAX)
		return -EINVAL;
	for (i = 0; i < nr; i++)
		if (!rio_addr_import(&to[i], &from[i]))
			return -EAFNOSUPPORT;
	return 0;
}

/* The caller frees @config->gateways, even after an error. */
static int rio_gateways_import(struct rio_rpc_config *config, const struct rio_dev_open *arg)
{
	const struct rio_dev_gateway __user *from = u64_to_user_ptr(arg->gateways);
	struct rio_dev_gateway gateway;
	struct rio_rpc_gateway *to;
	unsigned int i;
	int err;

	if (arg->nr_gateways >= RIO_DEV_GATEWAYS_MAX)
		return -EINVAL;
	to = kvcalloc(arg->nr_gateways, sizeof(*to), GFP_KERNEL);
	if (!to)
		return -ENOMEM;
	config->gateways = to;
	config->nr_gateways = arg->nr_gateways;
	for (i = 0; i < arg->nr_gateways; i++) {
		if (copy_from_user(&gateway, &from[i], sizeof(gateway)))
			return -EFAULT;
		if (gateway.reserved)
			return -EINVAL;
		err = rio_addrs_import(to[i].addrs, gateway.addrs, gateway.nr_addrs);
		if (err)
			return err;
		to[i].nr_addrs = gateway.nr_addrs;
	}
	return 0;
}

/* The RPC layer checks the ranges of what is passed on as it is. */
static int rio_config_import(struct rio_rpc_config *config, const struct rio_dev_open *arg)
{
	int err;

	if (arg->reserved || arg->reserved1 || arg->tos > U8_MAX || arg->ack_timeout > U8_MAX ||
	    !memchr(arg->label, 0, sizeof(arg->label)))
		return -EINVAL;
	err = rio_addrs_import(config->addrs, arg->addrs, arg->nr_addrs);
	if (err)
		return err;
	if (arg->source.family != AF_UNSPEC && !rio_addr_import(&config->source, &arg->source))
		return -EAFNOSUPPORT;
	/* A kernel thread binds it, and may have any port. */
	if (((struct sockaddr_in *)&config->source)->sin_port)
		return -EINVAL;

	config->no_auth = arg->flags & RIO_DEV_OPEN_NO_AUTH;
	if (config->no_auth && memchr_inv(arg->key, 0, sizeof(arg->key)))
		return -EINVAL;
	config->key = config->no_auth ? NULL : arg->key;
	config->nr_addrs = arg->nr_addrs;
	config->tos = arg->tos;
	config->ack_timeout = arg->ack_timeout;
	config->lanes = arg->lanes;
	config->slots = arg->slots;
	config->queue_depth = arg->queue_depth;
	config->connect_timeout_ms = arg->connect_timeout_ms;
	config->away_timeout_ms = arg->away_timeout_ms;
	config->keepalive_ms = arg->keepalive_ms;
	config->response_timeout_ms = arg->response_timeout_ms;
	config->cancel_grace_ms = arg->cancel_grace_ms;
	config->label = arg->label;
	config->proto = arg->proto;
	config->tcp_port = arg->tcp_port;
	return rio_gateways_import(config, arg);
}

static struct rio_file_session *rio_file_session_create(struct rio_file *file,
							const struct rio_rpc_config *config)
{
	struct rio_file_session *session;
	int err = -ENOMEM;

	if (!rio_file_charge(file, &file->nr_sessions, RIO_DEV_SESSIONS_MAX))
		return ERR_PTR(-EMFILE);
	session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session)
		goto uncharge;
	session->rpc = rio_rpc_session_open(config);
	if (IS_ERR(session->rpc)) {
		err = PTR_ERR(session->rpc);
		goto free;
	}

	kref_init(&session->ref);
	session->file = file;
	init_completion(&session->decided);
	INIT_LIST_HEAD(&session->changed);
	INIT_LIST_HEAD(&session->calls);
	session->watcher.changed = rio_file_session_changed;
	rio_rpc_watch(session->rpc, &session->watcher);
	return session;

free:
	kfree(session);
uncharge:
	rio_file_uncharge(file, &file->nr_sessions);
	return ERR_PTR(err);
}

static int rio_file_session_await(struct rio_file_session *session,
				  struct rio_rpc_session_info *info,
				  struct rio_dev_open __user *uarg)
{
	int err = wait_for_completion_interruptible(&session->decided);

	if (err)
		return err;
	rio_rpc_session_query(session->rpc, info);
	if (info->state != RIO_RPC_ENDED)
		return 0;
	if (copy_to_user(uarg->reason, info->reason, strlen(info->reason) + 1))
		return -EFAULT;
	return info->error ?: -ESHUTDOWN;
}

/*
 * The handle is reserved first and filled last, so no other thread can use or
 * close the session until nothing here can fail. @assumed is the state that the
 * program takes it to be in: any other is an event.
 */
static int rio_file_session_publish(struct rio_file_session *session, u32 __user *handle,
				    enum rio_rpc_session_state assumed)
{
	struct rio_file *file = session->file;
	int err;

	err = xa_alloc_cyclic(&file->sessions, &session->handle, NULL, xa_limit_31b,
			      &file->next_session, GFP_KERNEL);
	if (err < 0)
		return err;
	if (put_user(session->handle, handle)) {
		xa_release(&file->sessions, session->handle);
		return -EFAULT;
	}

	xa_lock(&file->sessions);
	__xa_store(&file->sessions, session->handle, session, GFP_NOWAIT);
	spin_lock_bh(&file->lock);
	session->visible = true;
	if (session->state != assumed)
		rio_file_session_announce(session);
	spin_unlock_bh(&file->lock);
	xa_unlock(&file->sessions);
	return 0;
}

int rio_file_session_open(struct rio_file *file, struct rio_dev_open __user *uarg)
{
	struct rio_opening *opening = kzalloc(sizeof(*opening), GFP_KERNEL);
	struct rio_file_session *session;
	bool wait;
	int err;

	if (!opening)
		return -ENOMEM;
	err = rio_arg_from_user(&opening->arg, sizeof(opening->arg), uarg, RIO_DEV_OPEN_SIZE_VER0,
				RIO_DEV_OPEN_NO_AUTH | RIO_DEV_OPEN_NO_WAIT);
	if (!err)
		err = rio_config_import(&opening->config, &opening->arg);
	if (err)
		goto wipe;
	session = rio_file_session_create(file, &opening->config);
	if (IS_ERR(session)) {
		err = PTR_ERR(session);
		goto wipe;
	}

	wait = !(opening->arg.flags & RIO_DEV_OPEN_NO_WAIT);
	if (wait)
		err = rio_file_session_await(session, &opening->info, uarg);
	if (!err)
		err = rio_file_session_publish(session, &uarg->session,
					       wait ? RIO_RPC_CONNECTED : RIO_RPC_CONNECTING);
	if (err)
		rio_file_session_put(session);
wipe:
	kvfree(opening->config.gateways);
	kfree_sensitive(opening);
	return err;
}

int rio_file_session_close(struct rio_file *file, u64 handle)
{
	struct rio_file_session *session = NULL;

	/* A bare erase would also take a handle that is only reserved. */
	xa_lock(&file->sessions);
	if (handle <= INT_MAX && xa_load(&file->sessions, handle))
		session = __xa_erase(&file->sessions, handle);
	xa_unlock(&file->sessions);
	if (!session)
		return -EBADF;

	spin_lock_bh(&file->lock);
	session->visible = false;
	list_del_init(&session->changed);
	spin_unlock_bh(&file->lock);
	rio_file_call_cancel_all(session);
	rio_file_session_put(session);
	return 0;
}

int rio_file_session_abort(struct rio_file *file, u64 handle)
{
	struct rio_file_session *session = rio_file_session_get(file, handle);

	if (!session)
		return -EBADF;
	rio_rpc_session_abort(session->rpc);
	rio_file_session_put(session);
	return 0;
}

int rio_file_session_away(struct rio_file *file, struct rio_dev_away __user *uarg)
{
	struct rio_file_session *session;
	struct rio_dev_away arg;
	int err;

	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_DEV_AWAY_SIZE_VER0,
				RIO_DEV_AWAY_OUTLAST_REFUSAL);
	if (err)
		return err;
	session = rio_file_session_get(file, arg.session);
	if (!session)
		return -EBADF;
	rio_rpc_session_set_away_timeout(session->rpc, arg.away_timeout_ms);
	if (arg.flags & RIO_DEV_AWAY_OUTLAST_REFUSAL)
		rio_rpc_session_outlast_refusal(session->rpc);
	rio_file_session_put(session);
	return 0;
}

int rio_file_session_query(struct rio_file *file, struct rio_session_info __user *uarg)
{
	struct rio_file_session *session;
	struct rio_session_info arg;
	int err;

	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_SESSION_INFO_SIZE_VER0, 0);
	if (err)
		return err;
	session = rio_file_session_get(file, arg.id);
	if (!session)
		return -EBADF;
	err = rio_admin_describe(session->rpc, &arg);
	rio_file_session_put(session);
	return err ?: rio_arg_to_user(uarg, &arg, sizeof(arg));
}
