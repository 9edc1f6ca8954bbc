/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Circular lists whose members, unlike those of <sys/queue.h>, can leave any list. */
#ifndef RS_LIST_H
#define RS_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* A head, or a member's link. A link that is on no list points to itself. */
struct rs_list {
	struct rs_list *next, *prev;
};

#define rs_entry(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
#define rs_first(head, type, member) \
	(rs_list_empty(head) ? NULL : rs_entry((head)->next, type, member))

/* The body may remove @pos, and no other member. */
#define rs_for_each(pos, head, member)						\
	for (struct rs_list *at_ = (head)->next, *next_ = at_->next;		\
	     at_ != (head) && ((pos) = rs_entry(at_, typeof(*(pos)), member));	\
	     at_ = next_, next_ = at_->next)

static inline void rs_list_init(struct rs_list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool rs_list_empty(const struct rs_list *list)
{
	return list->next == list;
}

static inline void rs_list_remove(struct rs_list *link)
{
	link->next->prev = link->prev;
	link->prev->next = link->next;
	rs_list_init(link);
}

/* Moves @link from wherever it is to the end of @head. */
static inline void rs_list_append(struct rs_list *head, struct rs_list *link)
{
	rs_list_remove(link);
	link->prev = head->prev;
	link->next = head;
	head->prev->next = link;
	head->prev = link;
}

#endif /* RS_LIST_H */
