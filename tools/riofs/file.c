// SPDX-License-Identifier: GPL-2.0
/* The table of open files. open.c has the requests that open and close them. */
#include <stdlib.h>

#include "file.h"
#include "ids.h"

static pthread_mutex_t ids_lock = PTHREAD_MUTEX_INITIALIZER;
static struct ids ids;
static _Atomic unsigned int count;

int file_register(struct file *file)
{
	pthread_mutex_lock(&ids_lock);
	file->id = ids_add(&ids, file);
	pthread_mutex_unlock(&ids_lock);
	if (!file->id)
		return -ENOMEM;
	count++;
	return 0;
}

int file_restore(struct file *file)
{
	count++;
	return ids_restore(&ids, file->id, file);
}

void files_restored(void)
{
	ids_restored(&ids);
}

void file_discard(struct file *file)
{
	if (file->id) {
		pthread_mutex_lock(&ids_lock);
		ids_remove(&ids, file->id);
		pthread_mutex_unlock(&ids_lock);
		count--;
	}
	free(file->data);
	free(file);
}

struct file *file_find(uint64_t id)
{
	struct file *file;

	pthread_mutex_lock(&ids_lock);
	file = ids_find(&ids, id);
	pthread_mutex_unlock(&ids_lock);
	return file;
}

struct file *file_of(const struct fuse_file_info *fi)
{
	return file_find(fi->fh);
}

void file_save_reports(uint64_t id, uint32_t errors, uint64_t reported_ns)
{
	struct file *file;

	pthread_mutex_lock(&ids_lock);
	file = ids_find(&ids, id);
	if (file) {
		file->stored->errors = errors;
		file->stored->reported_ns = reported_ns;
		STORE_SET(file->stored->lost_lock, false);
		if (file->lost_lock)
			STORE_SET(file->stored->lost_lock, true);
	}
	pthread_mutex_unlock(&ids_lock);
}

unsigned int files_count(void)
{
	return count;
}
