// SPDX-License-Identifier: GPL-2.0
/*
 * A program's memory, as pages for the RPC layer.
 *
 * A range that fits in a frame is copied, which costs less than a pin. Any
 * other is pinned, for the call or once as a registered buffer. All pins are
 * long-term, because a call waits for as long as its server is away.
 */
#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "private.h"

/* Referenced by its handle and by each call in it. Only @ref ever changes. */
struct rio_file_buffer {
	struct kref ref;
	u64 addr;
	u32 len;
	struct rio_pins pins;
};

static unsigned int rio_range_pages(const struct rio_dev_range *range)
{
	return range->len ? DIV_ROUND_UP(offset_in_page(range->addr) + range->len, PAGE_SIZE) : 0;
}

static bool rio_range_ok(const struct rio_dev_range *range)
{
	return range->addr == (uintptr_t)range->addr &&
	       access_ok(u64_to_user_ptr(range->addr), range->len);
}

static int rio_pins_add(struct rio_pins *pins, const struct rio_dev_range *range)
{
	unsigned int flags = FOLL_LONGTERM | (pins->writable ? FOLL_WRITE : 0);
	unsigned int left = rio_range_pages(range);
	unsigned long addr = range->addr & PAGE_MASK;

	while (left) {
		int got = pin_user_pages_fast(addr, left, flags, pins->pages + pins->nr);

		if (got <= 0)
			return got ?: -EFAULT;
		pins->nr += got;
		addr += got * PAGE_SIZE;
		left -= got;
	}
	return 0;
}

/* The charge is the one that the verbs make for a program's memory regions. */
static int rio_pins_get(struct rio_pins *pins, const struct rio_dev_range *ranges,
			unsigned int nr_ranges, bool writable)
{
	unsigned int i, total = 0;
	int err = -ENOMEM;

	for (i = 0; i < nr_ranges; i++)
		total += rio_range_pages(&ranges[i]);
	if (atomic64_add_return(total, &current->mm->pinned_vm) >
	    rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT && !capable(CAP_IPC_LOCK))
		goto uncharge;
	pins->pages = kvmalloc_array(total, sizeof(*pins->pages), GFP_KERNEL_ACCOUNT);
	if (!pins->pages)
		goto uncharge;

	pins->writable = writable;
	for (i = 0; i < nr_ranges; i++) {
		err = rio_pins_add(pins, &ranges[i]);
		if (err)
			goto unpin;
	}
	pins->mm = current->mm;
	mmgrab(pins->mm);
	return 0;

unpin:
	unpin_user_pages(pins->pages, pins->nr);
	kvfree(pins->pages);
uncharge:
	atomic64_sub(total, &current->mm->pinned_vm);
	return err;
}

static void rio_pins_put(struct rio_pins *pins)
{
	if (!pins->mm)
		return;
	unpin_user_pages_dirty_lock(pins->pages, pins->nr, pins->writable);
	kvfree(pins->pages);
	atomic64_sub(pins->nr, &pins->mm->pinned_vm);
	mmdrop(pins->mm);
}

static void rio_file_buffer_free(struct kref *ref)
{
	struct rio_file_buffer *buffer = container_of(ref, struct rio_file_buffer, ref);

	rio_pins_put(&buffer->pins);
	kfree(buffer);
}

static int rio_file_buffer_publish(struct rio_file *file, struct rio_file_buffer *buffer,
				   u32 __user *to)
{
	u32 handle;
	int err;

	err = xa_alloc_cyclic(&file->buffers, &handle, NULL, xa_limit_31b, &file->next_buffer,
			      GFP_KERNEL);
	if (err < 0)
		return err;
	if (put_user(handle, to)) {
		xa_release(&file->buffers, handle);
		return -EFAULT;
	}
	/* The slot is reserved, so this cannot fail. */
	xa_store(&file->buffers, handle, buffer, GFP_KERNEL);
	return 0;
}

int rio_file_buffer_register(struct rio_file *file, struct rio_dev_register __user *uarg)
{
	struct rio_file_buffer *buffer;
	struct rio_dev_register arg;
	struct rio_dev_range range;
	int err;

	err = rio_arg_from_user(&arg, sizeof(arg), uarg, RIO_DEV_REGISTER_SIZE_VER0, 0);
	if (err)
		return err;
	if (!arg.len || arg.len > RIO_DEV_BUFFER_SIZE_MAX)
		return -EINVAL;
	range = (struct rio_dev_range){ .addr = arg.addr, .len = arg.len };
	if (!rio_range_ok(&range))
		return -EFAULT;

	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL_ACCOUNT);
	if (!buffer)
		return -ENOMEM;
	kref_init(&buffer->ref);
	buffer->addr = arg.addr;
	buffer->len = arg.len;
	if (!rio_file_charge(file, &file->nr_buffers, RIO_DEV_BUFFERS_MAX)) {
		err = -EMFILE;
		goto put;
	}
	err = rio_pins_get(&buffer->pins, &range, 1, true);
	if (!err)
		err = rio_file_buffer_publish(file, buffer, &uarg->buffer);
	if (!err)
		return 0;

	rio_file_uncharge(file, &file->nr_buffers);
put:
	kref_put(&buffer->ref, rio_file_buffer_free);
	return err;
}

int rio_file_buffer_unregister(struct rio_file *file, u64 handle)
{
	struct rio_file_buffer *buffer = NULL;

	xa_lock(&file->buffers);
	if (handle <= INT_MAX && xa_load(&file->buffers, handle))
		buffer = __xa_erase(&file->buffers, handle);
	xa_unlock(&file->buffers);
	if (!buffer)
		return -EBADF;
	rio_file_uncharge(file, &file->nr_buffers);
	kref_put(&buffer->ref, rio_file_buffer_free);
	return 0;
}

/* Describes @ranges, whose @nr_pages pages follow one another in @pages. */
static int rio_memory_describe(struct rio_file_memory *memory, struct page **pages,
			       unsigned int nr_pages, const struct rio_dev_range *ranges,
			       struct rio_buf *buf)
{
	u32 offset = 0, left = 0;
	unsigned int i;

	memory->vec = kmalloc_array(nr_pages, sizeof(*memory->vec), GFP_KERNEL_ACCOUNT);
	if (!memory->vec)
		return -ENOMEM;
	for (i = 0; i < nr_pages; i++) {
		struct bio_vec *vec = &memory->vec[i];

		for (offset = 0; !left; ranges++) {
			offset = offset_in_page(ranges->addr);
			left = ranges->len;
		}
		vec->bv_page = pages[i];
		vec->bv_offset = offset;
		vec->bv_len = min_t(u32, left, PAGE_SIZE - offset);
		left -= vec->bv_len;
		buf->len += vec->bv_len;
	}
	buf->vec = memory->vec;
	buf->nr = nr_pages;
	return 0;
}

static int rio_memory_copy(struct rio_file_memory *memory, const struct rio_dev_range *range,
			   bool writable, struct rio_buf *buf)
{
	memory->user = u64_to_user_ptr(range->addr);
	memory->copy = kmalloc(range->len, GFP_KERNEL_ACCOUNT);
	if (!memory->copy)
		return -ENOMEM;
	if (!writable && copy_from_user(memory->copy, memory->user, range->len))
		return -EFAULT;
	memory->copy_vec.bv_page = virt_to_page(memory->copy);
	memory->copy_vec.bv_offset = offset_in_page(memory->copy);
	memory->copy_vec.bv_len = range->len;
	*buf = (struct rio_buf){ .vec = &memory->copy_vec, .nr = 1, .len = range->len };
	return 0;
}

static int rio_memory_pin(struct rio_file_memory *memory, const struct rio_dev_range *ranges,
			  unsigned int nr_ranges, bool writable, struct rio_buf *buf)
{
	int err = rio_pins_get(&memory->pins, ranges, nr_ranges, writable);

	return err ?: rio_memory_describe(memory, memory->pins.pages, memory->pins.nr, ranges, buf);
}

static int rio_memory_borrow(struct rio_file *file, struct rio_file_memory *memory,
			     const struct rio_dev_range *range, struct rio_buf *buf)
{
	struct rio_file_buffer *buffer;
	unsigned long first;

	xa_lock(&file->buffers);
	buffer = xa_load(&file->buffers, range->buffer);
	if (buffer)
		kref_get(&buffer->ref);
	xa_unlock(&file->buffers);
	if (!buffer)
		return -EBADF;
	memory->buffer = buffer;

	if (range->addr < buffer->addr || range->len > buffer->len ||
	    range->addr - buffer->addr > buffer->len - range->len)
		return -EFAULT;
	first = (range->addr >> PAGE_SHIFT) - (buffer->addr >> PAGE_SHIFT);
	return rio_memory_describe(memory, buffer->pins.pages + first, rio_range_pages(range),
				   range, buf);
}

static int rio_memory_gather(struct rio_file_memory *memory, const struct rio_dev_range *vector,
			     bool writable, struct rio_buf *buf)
{
	struct rio_dev_range *ranges;
	unsigned int i;
	u64 total = 0;
	int err = 0;

	if (vector->buffer || vector->len > RIO_DEV_SEGMENTS_MAX)
		return -EINVAL;
	ranges = memdup_user(u64_to_user_ptr(vector->addr), vector->len * sizeof(*ranges));
	if (IS_ERR(ranges))
		return PTR_ERR(ranges);

	for (i = 0; !err && i < vector->len; i++) {
		total += ranges[i].len;
		if (ranges[i].buffer)
			err = -EINVAL;
		else if (total > RIO_PAYLOAD_MAX)
			err = -EMSGSIZE;
		else if (!rio_range_ok(&ranges[i]))
			err = -EFAULT;
	}
	if (!err && total)
		err = rio_memory_pin(memory, ranges, vector->len, writable, buf);
	kfree(ranges);
	return err;
}

/* @memory and @buf start zeroed. Even after a failure, @memory must be put. */
int rio_file_memory_get(struct rio_file *file, struct rio_file_memory *memory,
			const struct rio_dev_range *range, bool vector, bool writable,
			struct rio_buf *buf)
{
	if (!range->len)
		return 0;
	if (vector)
		return rio_memory_gather(memory, range, writable, buf);
	if (range->len > RIO_PAYLOAD_MAX)
		return -EMSGSIZE;
	if (range->buffer)
		return rio_memory_borrow(file, memory, range, buf);
	if (!rio_range_ok(range))
		return -EFAULT;
	if (range->len <= RIO_INLINE_MAX)
		return rio_memory_copy(memory, range, writable, buf);
	return rio_memory_pin(memory, range, 1, writable, buf);
}

/* Dirtying a page may sleep, which is why calls are freed in process context. */
void rio_file_memory_put(struct rio_file_memory *memory)
{
	kfree(memory->copy);
	kfree(memory->vec);
	rio_pins_put(&memory->pins);
	if (memory->buffer)
		kref_put(&memory->buffer->ref, rio_file_buffer_free);
}
