// SPDX-License-Identifier: GPL-2.0
/* The cluster folder: making it, its version and secret, and the ways to use what is in it. */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "../log.h"
#include "common/mounts.h"
#include "common/parse.h"
#include "private.h"

#define HEADING		"riofsd cluster, version "
#define VERSION		1
#define DRAFT		"cluster.new-"

int cluster_fd = -1;
uint16_t cluster_id;
char own_ceph_client[CEPH_CLIENT_MAX];
static dev_t device;
static ino_t inode;

const char *cluster_path(char *path, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(path, CLUSTER_PATH_MAX, format, args);
	va_end(args);
	return path;
}

static int is_name(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int cluster_list(const char *folder, int (*visit)(const char *name, void *arg), void *arg)
{
	struct dirent **entries;
	int count = scandirat(cluster_fd, folder, &entries, is_name, NULL), err = 0;

	if (count < 0)
		return errno == ENOENT ? 0 : -errno;
	for (int i = 0; i < count; i++) {
		err = err ?: visit(entries[i]->d_name, arg);
		free(entries[i]);
	}
	free(entries);
	return err;
}

int cluster_create(const char *path)
{
	return mknodat(cluster_fd, path, S_IFREG | 0600, 0) && errno != EEXIST ? -errno : 0;
}

int cluster_remove(const char *path, int flags)
{
	return unlinkat(cluster_fd, path, flags) && errno != ENOENT ? -errno : 0;
}

int cluster_sync(const char *folder)
{
	int fd = sys(openat(cluster_fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)), err;

	if (fd < 0)
		return fd;
	err = sys(fsync(fd));
	close(fd);
	return err;
}

/* The thread starts with its maker's credentials, which must be the server's. */
int cluster_thread(const char *name, void *(*run)(void *arg), void *arg)
{
	pthread_t thread;
	int err = pthread_create(&thread, NULL, run, arg);

	if (err)
		return -err;
	pthread_setname_np(thread, name);
	pthread_detach(thread);
	return 0;
}

static int check_ceph_options(const char *given)
{
	/* Such a mount comes back by itself, and the calls that were under way with it. */
	if (strstr(given, ",recover_session=clean"))
		return fail("the file system of %s is mounted with recover_session=clean, which undoes a fence; mount it without",
			    options.cluster);
	if (!strstr(given, ",wsync"))
		say("warning: mount the file system of %s with wsync, or a fence undoes this gateway's latest creations and removals",
		    options.cluster);
	return 0;
}

int cluster_prepare(void)
{
	struct rio_mounts mounts;
	struct rio_place place;
	int fd = rio_place_open(options.cluster, O_DIRECTORY, &place), err = 0;

	if (fd == -ENOENT)
		fd = rio_place_open(dirname(strdupa(options.cluster)), O_DIRECTORY, &place);
	if (fd < 0)
		return fail("cannot use %s as the cluster folder: %s", options.cluster,
			    strerror(-fd));
	close(fd);
	device = place.dev;
	if (rio_mounts_open_at(&mounts, place.mount_id) && !strcmp(mounts.type, "ceph"))
		err = check_ceph_options(mounts.super_options);
	rio_mounts_close(&mounts);
	return err;
}

/* A fence cuts a gateway off from one file system, and takes its locks there. */
const char *cluster_check_export(const struct export *folder)
{
	if (!options.cluster || folder->root.dev == device)
		return NULL;
	return "it is not on the file system of the cluster folder; is that mounted?";
}

bool cluster_hides(const struct stat *st)
{
	return options.cluster && st->st_ino == inode && st->st_dev == device;
}

bool cluster_contains(int fd)
{
	/* Its folders are no deeper. */
	static const char *const ways_up[] = { ".", "..", "../..", NULL };
	struct stat st;

	for (const char *const *way = ways_up; *way; way++)
		if (!fstatat(fd, *way, &st, 0) && cluster_hides(&st))
			return true;
	return false;
}

/* Ceph's fsync() sends such a change, and does not wait for it. A question has to follow it. */
int cluster_push_attributes(int fd)
{
	struct statx st;

	return sys(statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE | STATX_MTIME, &st));
}

static int open_folder(void)
{
	struct stat st;

	if (mkdir(options.cluster, 0700) && errno != EEXIST)
		return fail("cannot create the cluster folder %s: %m", options.cluster);
	cluster_fd = open(options.cluster, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (cluster_fd < 0 || fstat(cluster_fd, &st))
		return fail("cannot open the cluster folder %s: %m", options.cluster);
	if (st.st_uid)
		return fail("the cluster folder %s belongs to user %u, who could forge handles; use one that is root's",
			    options.cluster, st.st_uid);
	inode = st.st_ino;
	fgetxattr(cluster_fd, "ceph.client_id", own_ceph_client, CEPH_CLIENT_MAX - 1);
	return 0;
}

static int is_stranger(const char *name, void *unused)
{
	(void)unused;
	return strncmp(name, DRAFT, strlen(DRAFT)) ? -ENOTEMPTY : 0;
}

/* Several gateways may start at once. The first link wins, and all then read what it leads to. */
static int found_cluster(const unsigned char *secret)
{
	const char *draft = CLUSTER_PATH(DRAFT "%08x", arc4random());
	char hex[2 * SECRET_SIZE + 1];
	int fd, err;

	err = cluster_list(".", is_stranger, NULL) ?: sys(fchmod(cluster_fd, 0700));
	fd = err ?: sys(openat(cluster_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
	if (fd < 0)
		return fd;
	OPENSSL_buf2hexstr_ex(hex, sizeof(hex), NULL, secret, SECRET_SIZE, '\0');
	if (dprintf(fd, HEADING "%d\n%s\n", VERSION, hex) < 0 || fsync(fd) ||
	    linkat(cluster_fd, draft, cluster_fd, "cluster", 0))
		err = -errno;
	close(fd);
	cluster_remove(draft, 0);
	return err;
}

static int read_secret(unsigned char *secret)
{
	int fd = openat(cluster_fd, "cluster", O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	char text[128] = "", *hex = text;
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	unsigned long version = 0;
	size_t len = 0;

	if (size < 0)
		say("cannot read %s/cluster: %m", options.cluster);
	if (fd >= 0)
		close(fd);
	if (size < 0)
		return -1;
	if (!strncmp(text, HEADING, strlen(HEADING)))
		version = strtoul(text + strlen(HEADING), &hex, 10);
	if (version && version != VERSION)
		return fail("the cluster folder %s has format version %lu, and this riofsd reads version %d; upgrade it",
			    options.cluster, version, VERSION);
	if (!version || !OPENSSL_hexstr2buf_ex(secret, SECRET_SIZE, &len, rio_trim(hex), '\0') ||
	    len != SECRET_SIZE)
		return fail("%s/cluster is damaged; restore it, or stop all gateways, remove the folder and start them again",
			    options.cluster);
	return 0;
}

static int agree_on_secret(struct state *state)
{
	unsigned char secret[SECRET_SIZE], digest[SHA256_DIGEST_LENGTH];
	int err = faccessat(cluster_fd, "cluster", F_OK, 0) ? found_cluster(state->secret) : 0;

	if (err && faccessat(cluster_fd, "cluster", F_OK, 0))
		return fail("cannot make %s a cluster folder: %s", options.cluster, strerror(-err));
	if (read_secret(secret))
		return -1;
	if (!state->is_new && CRYPTO_memcmp(secret, state->secret, SECRET_SIZE))
		return fail("%s is of a server that is not in the cluster of %s; unmount that server's clients, and remove the file",
			    STATE_PATH("state"), options.cluster);
	memcpy(state->secret, secret, SECRET_SIZE);
	SHA256(secret, SECRET_SIZE, digest);
	cluster_id = digest[0] << 8 | digest[1];
	return 0;
}

static int furnish(void)
{
	static const char *const folders[] = {
		"keys", "running", "requests", "holders", "awaited", "verifiers", NULL
	};

	for (const char *const *name = folders; *name; name++)
		if (mkdirat(cluster_fd, *name, 0700) && errno != EEXIST)
			return -errno;
	return cluster_create("alive") ?: cluster_create("appends") ?: cluster_sync(".");
}

int cluster_open(struct state *state)
{
	int err;

	if (open_folder() || agree_on_secret(state))
		return -1;
	err = furnish();
	return err ? fail("cannot write in the cluster folder %s: %s", options.cluster,
			  strerror(-err)) : 0;
}
