// SPDX-License-Identifier: GPL-2.0
/*
 * Handles and grants: the kernel's own file handle, which outlives a restart,
 * with a 128-bit SipHash under the export's key. A grant's MAC also covers the
 * name of the client's key, which makes it useless under any other.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>

#include "export.h"

_Static_assert(sizeof(struct handle) == sizeof(struct rio_fs_handle), "handle size");

/* The kernel's FILEID_BTRFS_WITHOUT_PARENT: an inode, its subvolume, and a generation. */
#define FID_BTRFS		0x4d
#define FID_BTRFS_SUBVOLUME_AT	8
#define SUBVOLUME_SHIFT		40

union kernel_handle {
	struct file_handle fh;
	unsigned char room[sizeof(struct file_handle) + FID_MAX];
};

/* It follows no symbolic link. An empty @name stands for @dir itself. */
int fid_of_name(const struct export *export, int dir, const char *name, struct fid *fid)
{
	union kernel_handle k = { .fh.handle_bytes = FID_MAX };
	int mount_id;

	if (name_to_handle_at(dir, name, &k.fh, &mount_id, AT_EMPTY_PATH))
		return -errno;
	if (k.fh.handle_type > UINT8_MAX)
		return -EOVERFLOW;
	*fid = (struct fid){ export->root.dev, k.fh.handle_type, k.fh.handle_bytes, { 0 } };
	memcpy(fid->bytes, k.fh.f_handle, fid->len);
	return 0;
}

int fid_of(const struct export *export, int fd, struct fid *fid)
{
	return fid_of_name(export, fd, "", fid);
}

/* The thread must be acting as the server. Returns a descriptor or -errno. */
int fid_open(const struct export *export, const struct fid *fid, int flags)
{
	union kernel_handle k;
	int fd;

	k.fh.handle_bytes = fid->len;
	k.fh.handle_type = (int)fid->type;
	memcpy(k.fh.f_handle, fid->bytes, FID_MAX);
	fd = open_by_handle_at(export->root_fd, &k.fh, flags | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	return errno == ENOENT ? -ESTALE : -errno;
}

bool fid_equal(const struct fid *a, const struct fid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

bool fid_has_subvolume(const struct fid *fid)
{
	return fid->type == FID_BTRFS;
}

/*
 * The number that clients see for the inode @ino, which has the device @dev and
 * lies in the same subvolume as @fid. Each subvolume numbers its inodes from the
 * start, and has a device of its own to tell them apart. A mount has only one,
 * so outside the export's own subvolume the high bits take that part. They come
 * from the subvolume's id, since its device changes with each boot.
 */
uint64_t fid_inode_number(const struct fid *fid, dev_t dev, uint64_t ino)
{
	uint64_t subvolume;

	if (dev == fid->dev || !fid_has_subvolume(fid))
		return ino;
	memcpy(&subvolume, fid->bytes + FID_BTRFS_SUBVOLUME_AT, sizeof(subvolume));
	return ino ^ (subvolume << SUBVOLUME_SHIFT | subvolume >> (64 - SUBVOLUME_SHIFT));
}

uint64_t fid_hash(const struct fid *fid)
{
	uint64_t words[FID_MAX / 8], hash = fid->dev;

	memcpy(words, fid->bytes, sizeof(words));
	for (size_t i = 0; i < FID_MAX / 8; i++)
		hash = mix64(hash ^ words[i]);
	return hash;
}

/* Only the MAC is a secret, and CRYPTO_memcmp() is slow. */
bool handle_equal(const struct handle *a, const struct handle *b)
{
	return !memcmp(a, b, offsetof(struct handle, mac)) &&
	       !CRYPTO_memcmp(a->mac, b->mac, MAC_SIZE);
}

void handle_decode(struct handle *h, const struct rio_fs_handle *wire)
{
	memcpy(h, wire, sizeof(*h));
}

/* Safe on a handle that has not been verified. */
void handle_fid(const struct export *export, const struct handle *h, struct fid *fid)
{
	fid->dev = export->root.dev;
	fid->type = h->type;
	fid->len = h->len;
	memcpy(fid->bytes, h->bytes, FID_MAX);
}

void fid_decode(const struct export *export, const struct rio_fs_handle *wire, struct fid *fid)
{
	struct handle h;

	handle_decode(&h, wire);
	handle_fid(export, &h, fid);
}

static pthread_key_t mac_slot;

static void mac_free(void *ctx)
{
	EVP_MAC_CTX_free(ctx);
}

static void mac_slot_create(void)
{
	pthread_key_create(&mac_slot, mac_free);
}

static EVP_MAC_CTX *thread_mac(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	EVP_MAC_CTX *ctx;
	EVP_MAC *mac;

	pthread_once(&once, mac_slot_create);
	ctx = pthread_getspecific(mac_slot);
	if (ctx)
		return ctx;
	mac = EVP_MAC_fetch(NULL, "SIPHASH", NULL);
	if (!mac)
		return NULL;
	ctx = EVP_MAC_CTX_new(mac);
	EVP_MAC_free(mac);
	pthread_setspecific(mac_slot, ctx);
	return ctx;
}

static int handle_mac(const struct export *export, const struct handle *h, const char *key_name,
		      unsigned char *mac)
{
	/* Without a key, EVP_MAC_init() starts again from the last one's state. */
	static __thread uint64_t keyed;
	const unsigned char *key = keyed == export->serial ? NULL : export->mac_key;
	EVP_MAC_CTX *ctx = thread_mac();
	size_t len;

	keyed = 0;
	if (ctx && EVP_MAC_init(ctx, key, key ? MAC_SIZE : 0, NULL) &&
	    EVP_MAC_update(ctx, (const unsigned char *)h, offsetof(struct handle, mac)) &&
	    (!h->rights ||
	     EVP_MAC_update(ctx, (const unsigned char *)key_name, strlen(key_name))) &&
	    EVP_MAC_final(ctx, mac, &len, MAC_SIZE))
		keyed = export->serial;
	return keyed ? 0 : -ENOMEM;
}

/* Completes @h, which is all zero but for a grant's rights, uid and gid. */
int handle_sign(const struct export *export, const struct fid *fid, struct handle *h,
		const char *key_name, struct rio_fs_handle *wire)
{
	int err;

	h->export_id = htole32(export->id);
	h->type = fid->type;
	h->len = fid->len;
	memcpy(h->bytes, fid->bytes, FID_MAX);
	err = handle_mac(export, h, key_name, h->mac);
	memcpy(wire, h, sizeof(*wire));
	return err;
}

int handle_verify(const struct export *export, const struct handle *h, const char *key_name)
{
	unsigned char mac[MAC_SIZE];
	int err = handle_mac(export, h, key_name, mac);

	if (err)
		return err;
	return CRYPTO_memcmp(mac, h->mac, MAC_SIZE) ? -ESTALE : 0;
}
