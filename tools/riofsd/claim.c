// SPDX-License-Identifier: GPL-2.0
/*
 * No system call tells which file an unlink or a rename has hit. The server looks first, and
 * recalls the leases of what it found. A claim keeps other clients from putting another file
 * there in between. Claims are exact, so a change that hangs holds up only its own names.
 */
#include <string.h>

#include "claim.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, claim) claims;

static uint64_t name_hash(const struct op *op, const struct rio_fs_handle *dir, const char *name,
			  size_t len)
{
	struct fid fid;
	uint64_t hash;

	fid_decode(op->export, dir, &fid);
	hash = fid_hash(&fid);
	for (size_t i = 0; i < len; i++)
		hash = mix64(hash ^ (unsigned char)name[i]);
	return hash;
}

static bool is_claimed(uint64_t name)
{
	const struct claim *claim;

	LIST_FOREACH(claim, &claims, entry)
		if (claim->names[0] == name || claim->names[1] == name)
			return true;
	return false;
}

int claim_names(struct claim *claim, const struct op *op)
{
	const struct request *req = &op->req;
	bool busy;

	claim->names[0] = name_hash(op, &req->args.user.fh, req->name, strlen(req->name));
	claim->names[1] = req->proc != RIO_FS_RENAME ? claim->names[0] :
			  name_hash(op, &req->args.rename.new_dir, req->data, req->data_len);

	pthread_mutex_lock(&lock);
	while ((busy = is_claimed(claim->names[0]) || is_claimed(claim->names[1])) && on_worker())
		pthread_cond_wait(&released, &lock);
	if (!busy)
		LIST_INSERT_HEAD(&claims, claim, entry);
	pthread_mutex_unlock(&lock);
	return busy ? NEED_WORKER : 0;
}

void claim_release(struct claim *claim)
{
	pthread_mutex_lock(&lock);
	LIST_REMOVE(claim, entry);
	pthread_cond_broadcast(&released);
	pthread_mutex_unlock(&lock);
}
