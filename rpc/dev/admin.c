// SPDX-License-Identifier: GPL-2.0
/* The view of the whole module: counters, and everybody's sessions and calls. */
#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "rio/stats.h"
#include "rpc/client/inspect.h"
#include "private.h"

/* Keeps @to's size, and sets all the rest. */
int rio_admin_describe(struct rio_rpc_session *rpc, struct rio_session_info *to)
{
	struct rio_rpc_session_info *info;

	if (to->reserved)
		return -EINVAL;
	info = kzalloc(sizeof(*info), GFP_KERNEL);
	if (!info)
		return -ENOMEM;
	rio_rpc_session_query(rpc, info);
	to->id = info->id;
	to->epoch = info->epoch;
	to->state = info->state;
	to->error = info->error;
	to->max_payload = info->max_payload;
	to->max_pages = info->max_pages;
	to->lanes = info->lanes;
	to->lanes_up = info->lanes_up;
	to->slots = info->slots;
	to->calls = info->calls;
	memcpy(&to->peer, &info->peer, sizeof(to->peer));
	strscpy_pad(to->label, info->label, sizeof(to->label));
	strscpy_pad(to->reason, info->reason, sizeof(to->reason));
	memcpy(to->tos, info->tos, sizeof(to->tos));
	to->tos_lanes = info->tos_lanes;
	to->vectors = min_t(u32, info->vectors, U16_MAX);
	to->proto = info->proto;
	to->tcp_lanes = info->tcp_lanes;
	kfree(info);
	return 0;
}

static int rio_list_copy_arg(struct rio_dev_list *list, struct rio_dev_list __user *uarg,
			     size_t first_entry_size)
{
	int err = rio_arg_from_user(list, sizeof(*list), uarg, RIO_DEV_LIST_SIZE_VER0, 0);

	if (err)
		return err;
	return rio_size_valid(list->entry_size, first_entry_size) ? 0 : -EINVAL;
}

static int rio_list_store(const struct rio_dev_list *list, u32 index, const void *entry,
			  size_t size)
{
	void __user *to = u64_to_user_ptr(list->entries + (u64)index * list->entry_size);

	return rio_sized_to_user(to, list->entry_size, entry, size);
}

int rio_admin_counters(struct rio_dev_list __user *uarg)
{
	struct rio_dev_list list;
	u32 i;
	int err;

	err = rio_list_copy_arg(&list, uarg, RIO_COUNTER_SIZE_VER0);
	if (!err && list.id)
		err = -EINVAL;
	for (i = 0; !err && i < min_t(u32, list.count, RIO_NR_STATS); i++) {
		struct rio_counter counter = {
			.value = rio_stat_read(i),
			.flags = i < RIO_NR_TOTALS ? 0 : RIO_COUNTER_GAUGE,
		};

		strscpy(counter.name, rio_stat_name(i), sizeof(counter.name));
		err = rio_list_store(&list, i, &counter, sizeof(counter));
	}
	return err ?: put_user(RIO_NR_STATS, &uarg->count);
}

static struct rio_rpc_session *rio_admin_find(u64 id, bool exact)
{
	struct rio_rpc_session_info info;
	struct rio_rpc_session *rpc;

	if (!capable(CAP_SYS_ADMIN))
		return ERR_PTR(-EPERM);
	rpc = rio_rpc_session_find_from(id);
	if (!rpc)
		return ERR_PTR(-ENOENT);
	rio_rpc_session_query(rpc, &info);
	if (exact && info.id != id) {
		rio_rpc_session_put(rpc);
		return ERR_PTR(-ENOENT);
	}
	return rpc;
}

int rio_admin_next(struct rio_session_info __user *uarg)
{
	struct rio_rpc_session *rpc;
	struct rio_session_info arg;
	int err;

	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_SESSION_INFO_SIZE_VER0, 0);
	if (err)
		return err;
	rpc = rio_admin_find(arg.id, false);
	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	err = rio_admin_describe(rpc, &arg);
	rio_rpc_session_put(rpc);
	return err ?: rio_arg_to_user(uarg, &arg, sizeof(arg));
}

static int rio_admin_store_call(const struct rio_dev_list *list, u32 index,
				const struct rio_rpc_call_info *from)
{
	struct rio_call_info call = {
		.xid = from->xid,
		.service = from->service,
		.version = from->version,
		.procedure = from->procedure,
		.age_ms = from->age_ms,
		.payload_len = from->payload_len,
		.reply_max = from->reply_max,
		.flags = from->abandoned ? RIO_CALL_INFO_ABANDONED : 0,
	};

	strscpy(call.awaits, from->awaits, sizeof(call.awaits));
	return rio_list_store(list, index, &call, sizeof(call));
}

int rio_admin_calls(struct rio_dev_list __user *uarg)
{
	struct rio_rpc_call_info *calls;
	struct rio_rpc_session *rpc;
	struct rio_dev_list list;
	u32 i, room, count;
	int err;

	err = rio_list_copy_arg(&list, uarg, RIO_CALL_INFO_SIZE_VER0);
	if (err)
		return err;
	rpc = rio_admin_find(list.id, true);
	if (IS_ERR(rpc))
		return PTR_ERR(rpc);

	/* The program's count alone must not size an allocation. */
	room = min(list.count, rio_rpc_session_calls(rpc, NULL, 0) + RIO_RPC_SLOTS_MAX);
	calls = kvcalloc(room, sizeof(*calls), GFP_KERNEL);
	if (!calls) {
		err = -ENOMEM;
		goto put;
	}
	count = rio_rpc_session_calls(rpc, calls, room);
	for (i = 0; !err && i < min(count, room); i++)
		err = rio_admin_store_call(&list, i, &calls[i]);
	if (!err)
		err = put_user(room < list.count ? i : count, &uarg->count);
	kvfree(calls);
put:
	rio_rpc_session_put(rpc);
	return err;
}

int rio_admin_abort(u64 id)
{
	struct rio_rpc_session *rpc = rio_admin_find(id, true);

	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	rio_rpc_session_abort(rpc);
	rio_rpc_session_put(rpc);
	return 0;
}
