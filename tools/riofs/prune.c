// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel forgets a node only when it is short of memory, and it does not count
 * ours. So it is asked to when many have piled up.
 *
 * FUSE's own invalidation would also unhook names that are in use. Reconfiguring a
 * file system drops only the unused ones, even if no option changes.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "log.h"
#include "mount.h"
#include "prune.h"

#define UNUSED_MAX	16384

/* How many more nodes there are than at the lowest point since the last pruning. */
static unsigned int growth;
static atomic_bool pruning;
static atomic_int last_error;

static int reconfigure(void)
{
	int root = mount_open_root(), context, err;

	if (root < 0)
		return root;
	context = fspick(root, "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC);
	err = context < 0 ? -errno : 0;
	/* Unlike the context, this makes the mount busy. */
	close(root);
	if (err)
		return err;
	err = fsconfig(context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) ? -errno : 0;
	close(context);
	return err;
}

/*
 * This may wait for requests to the daemon. If that is killed meanwhile, they end
 * only when FUSE's descriptor is closed, so this thread gives up all that it has.
 */
static void *prune(void *unused)
{
	last_error = close_range(0, ~0U, CLOSE_RANGE_UNSHARE) ? -errno : reconfigure();
	pruning = false;
	return unused;
}

void prune_count_new(void)
{
	pthread_t thread;
	int err;

	if (++growth < UNUSED_MAX || atomic_exchange(&pruning, true))
		return;
	growth = 0;
	err = atomic_exchange(&last_error, 0);
	if (err)
		say("cannot make the kernel forget unused files: %s", strerror(-err));
	err = pthread_create(&thread, NULL, prune, NULL);
	if (err) {
		last_error = -err;
		pruning = false;
	} else {
		pthread_detach(thread);
	}
}

void prune_count_forgotten(void)
{
	growth -= !!growth;
}
