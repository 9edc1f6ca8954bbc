/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of the structures that a program hands to an ioctl. The program may have
 * been built against an earlier or a later release, so its size for a structure
 * need not be ours.
 */
#ifndef _RIO_SIZED_H
#define _RIO_SIZED_H

#include <linux/minmax.h>
#include <linux/uaccess.h>

/* How every ioctl's argument starts. */
struct rio_arg_head {
	u32 size;
	u32 flags;
};

/**
 * rio_arg_from_user() - fetch an ioctl's argument
 * @to: gets it, with zeros in the members that the program lacks
 * @size: of @to
 * @from: the program's
 * @first_size: the structure's size in the first release that had it
 * @known_flags: the flags that may be set
 *
 * The size that is left in @to is the program's, and has been checked.
 *
 * Return: 0; -EINVAL for too short a structure or an unknown flag; -E2BIG if a
 * member that we lack is not zero; or -EFAULT.
 */
static inline int rio_arg_from_user(void *to, size_t size, const void __user *from,
				    size_t first_size, u32 known_flags)
{
	struct rio_arg_head *head = to;
	u32 user_size;
	int err;

	if (get_user(user_size, (const u32 __user *)from))
		return -EFAULT;
	if (user_size < first_size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(to, size, from, user_size);
	if (err)
		return err;
	/* Another thread may have changed it between the two reads. */
	head->size = user_size;
	return head->flags & ~known_flags ? -EINVAL : 0;
}

/* Stores exactly @user_size bytes: as much of @from as fits, and then zeros. */
static inline int rio_sized_to_user(void __user *to, size_t user_size, const void *from,
				    size_t size)
{
	if (copy_to_user(to, from, min(size, user_size)))
		return -EFAULT;
	return user_size > size && clear_user(to + size, user_size - size) ? -EFAULT : 0;
}

/* Stores an argument that rio_arg_from_user() fetched. */
static inline int rio_arg_to_user(void __user *to, const void *from, size_t size)
{
	const struct rio_arg_head *head = from;

	return rio_sized_to_user(to, head->size, from, size);
}

/* Whether a program may give @size for a structure that does not hold its own. */
static inline bool rio_size_valid(u32 size, size_t first_size)
{
	return size >= first_size && size <= PAGE_SIZE;
}

#endif /* _RIO_SIZED_H */
