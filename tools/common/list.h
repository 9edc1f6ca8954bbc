/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Circular lists whose members, unlike those of <sys/queue.h>, can leave any list.
 * They have the kernel's names, so that rpc/engine/ compiles against either.
 */
#ifndef RIO_COMMON_LIST_H
#define RIO_COMMON_LIST_H

#include <stdbool.h>

#include "container.h"

/* A head, or a member's node. A node that is on no list points to itself. */
struct list_head {
	struct list_head *next, *prev;
};

#define list_first_entry_or_null(head, type, member) \
	(list_empty(head) ? NULL : container_of((head)->next, type, member))

#define list_entry_like(pos, node, member) container_of(node, typeof(*(pos)), member)

/* Here, but not in the kernel, the body may remove @pos. */
#define list_for_each_entry(pos, head, member)					\
	for (struct list_head *at_ = (head)->next, *next_ = at_->next;		\
	     at_ != (head) && ((pos) = list_entry_like(pos, at_, member));	\
	     at_ = next_, next_ = at_->next)

#define list_for_each_entry_safe(pos, unused, head, member) \
	list_for_each_entry(pos, ((void)&(unused), head), member)

static inline void INIT_LIST_HEAD(struct list_head *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool list_empty(const struct list_head *list)
{
	return list->next == list;
}

static inline void list_add_tail(struct list_head *node, struct list_head *head)
{
	node->prev = head->prev;
	node->next = head;
	head->prev->next = node;
	head->prev = node;
}

static inline void list_del_init(struct list_head *node)
{
	node->next->prev = node->prev;
	node->prev->next = node->next;
	INIT_LIST_HEAD(node);
}

/* Moves @node from wherever it is, which may be nowhere, to the end of @head. */
static inline void list_move_tail(struct list_head *node, struct list_head *head)
{
	list_del_init(node);
	list_add_tail(node, head);
}

#endif /* RIO_COMMON_LIST_H */
