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

struct file *file_of(const struct fuse_file_info *fi)
{
	struct file *file;

	pthread_mutex_lock(&ids_lock);
	file = ids_find(&ids, fi->fh);
	pthread_mutex_unlock(&ids_lock);
	return file;
}

unsigned int files_count(void)
{
	return count;
}
