/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FSDIFF_H
#define FSDIFF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define PICK(a, r)	((a)[(r) % ARRAY_SIZE(a)])

#define NR_SLOTS	8
#define BLOCK		4096
#define MAX_IO		(2 << 20)
#define MAP_SPAN	(256 << 10)
/* The times that operations set are older than this, and those from the clock are not. */
#define SET_TIME_MAX	1000000000

/* An open file, and a mapping that may outlive its descriptor. */
struct slot {
	int fd;
	int flags;
	char *map;
	int map_fd;		/* O_PATH: gives the size without holding it open */
	bool map_writable;
};

/* One of the two trees, and what the current operation saw in it. */
struct side {
	const char *path;
	bool is_reference;
	int root;
	struct slot slots[NR_SLOTS];
	int held[NR_SLOTS];
	struct stat st;		/* st_ino is 0 if it saw none */
	char *seen;
	size_t seen_len;
};

/* The random choices for one operation. Both sides get the same ones. */
struct draw {
	char path[32];
	char path2[32];
	unsigned int slot;
	unsigned int slot2;
	off_t off;
	off_t off2;
	size_t len;
	mode_t mode;
	uint32_t r;
	uint32_t r2;
	bool squashed;		/* the user is root, whom the subject's server takes for nobody */
	const char *data;	/* MAX_IO bytes, aligned to BLOCK */
};

enum op_kind {
	ON_FILE,		/* path mostly names a file */
	ON_DIR,			/* path mostly names a directory */
	OPENS,			/* as ON_FILE, and fills the slot */
	ON_SLOT,		/* runs as the user who filled the slot */
};

/* @run returns -1 and sets errno, as a system call does. */
struct op {
	const char *name;
	unsigned int weight;
	enum op_kind kind;
	long (*run)(struct side *s, const struct draw *d);
};

extern const struct op name_ops[];
extern const struct op data_ops[];
extern const struct op held_ops[];

void see(struct side *s, const char *fmt, ...) __attribute__((format(printf, 2, 3)));
long see_stat(struct side *s, int dirfd, const char *path);
long see_listing(struct side *s, int dirfd, const char *path);
long set_times(struct side *s, const struct draw *d, int dirfd, const char *path);
void slot_close(struct slot *slot);
void slot_unmap(struct slot *slot);

int64_t times_now(void);
void times_note_store(const struct side *s, const struct stat *st, bool stored_to);
/* Returns NULL, or what is wrong with the times that an operation saw. */
const char *times_compare(const struct side *sides, int64_t started);

#endif
