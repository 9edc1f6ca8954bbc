// SPDX-License-Identifier: GPL-2.0
/*
 * fileop STEP...: runs steps such as "write 4k 100 7" in one process, so that a
 * test decides when a descriptor is closed. The first failure ends it.
 *
 * Data is a function of a seed and the offset; seed 0 stands for zeros.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libaio.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define AIO_MAX		256
#define GAP		64

struct args {
	const char *text;
	off_t offset;
	size_t len;
	unsigned int seed;
};

static const char *step;
static int fd = -1, earlier_fd = -1;
static uint8_t *map;
static size_t map_len, skew, segment;
static io_context_t aio;
static struct iocb iocbs[AIO_MAX];
static unsigned int submitted;

static long must(long result)
{
	if (result < 0)
		err(1, "%s", step);
	return result;
}

static uint8_t pattern(unsigned int seed, uint64_t offset)
{
	return seed ? seed + offset + (offset >> 8) * 7 + (offset >> 16) * 13 : 0;
}

static void fill(uint8_t *to, off_t offset, size_t len, unsigned int seed)
{
	for (size_t i = 0; i < len; i++)
		to[i] = pattern(seed, offset + i);
}

static void compare(const uint8_t *data, off_t offset, size_t len, unsigned int seed)
{
	for (size_t i = 0; i < len; i++)
		if (data[i] != pattern(seed, offset + i))
			errx(1, "%s: byte %zu is %#x, not %#x", step, offset + i, data[i],
			     pattern(seed, offset + i));
}

/* Buffers start @skew bytes into a page, and last until the process ends. */
static uint8_t *buffer(size_t len)
{
	uint8_t *pages = mmap(NULL, len + skew, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		must(-1);
	return pages + skew;
}

/* Return: the number of segments, which have gaps between them. */
static int scatter(struct iovec *iov, size_t len)
{
	size_t size = segment ?: len, count = howmany(len, size);
	uint8_t *data = buffer(len + count * GAP);

	if (count > IOV_MAX)
		errx(1, "%s: too many segments", step);
	for (size_t i = 0; i < count; i++)
		iov[i] = (struct iovec){ data + i * (size + GAP), MIN(size, len - i * size) };
	return (int)count;
}

static void expect(long found, long expected)
{
	if (must(found) != expected)
		errx(1, "%s: %ld, not %ld", step, found, expected);
}

static void do_open(const struct args *a)
{
	int flags = !strncmp(step, "open-ro", 7) ? O_RDONLY : O_RDWR;

	if (!strncmp(step, "create", 6))
		flags |= O_CREAT;
	if (!strncmp(step, "open-direct", 11))
		flags |= O_DIRECT;
	if (!strncmp(step, "open-append", 11))
		flags |= O_APPEND;
	if (!strncmp(step, "open-sync", 9))
		flags |= O_DSYNC;
	earlier_fd = fd;
	fd = (int)must(open(a->text, flags, 0644));
}

static void do_swap(const struct args *a)
{
	int other = earlier_fd;

	earlier_fd = fd;
	fd = other;
}

static void do_write(const struct args *a)
{
	struct iovec iov[IOV_MAX];
	int count = scatter(iov, a->len);
	off_t offset = a->offset;

	for (int i = 0; i < count; offset += (off_t)iov[i++].iov_len)
		fill(iov[i].iov_base, offset, iov[i].iov_len, a->seed);
	expect(pwritev(fd, iov, count, a->offset), (long)a->len);
}

static void do_read(const struct args *a)
{
	struct iovec iov[IOV_MAX];
	int count = scatter(iov, a->len);
	off_t offset = a->offset;

	expect(preadv(fd, iov, count, a->offset), (long)a->len);
	for (int i = 0; i < count; offset += (off_t)iov[i++].iov_len)
		compare(iov[i].iov_base, offset, iov[i].iov_len, a->seed);
}

static void do_submit(const struct args *a)
{
	struct iocb *iocb = &iocbs[submitted++ % AIO_MAX];
	uint8_t *data = buffer(a->len);

	if (!aio && io_setup(AIO_MAX, &aio))
		errx(1, "%s: no AIO context", step);
	fill(data, a->offset, a->len, a->seed);
	io_prep_pwrite(iocb, fd, data, a->len, a->offset);
	if (io_submit(aio, 1, &iocb) != 1)
		errx(1, "%s: not submitted", step);
}

static void do_reap(const struct args *a)
{
	struct io_event event;

	for (; submitted; submitted--) {
		if (io_getevents(aio, 1, 1, &event, NULL) != 1)
			errx(1, "%s: no event", step);
		errno = -(int)event.res;
		expect((long)event.res, (long)event.obj->u.c.nbytes);
	}
}

static void do_map(const struct args *a)
{
	map_len = a->offset;
	map = mmap(NULL, map_len, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED)
		must(-1);
}

static void do_store(const struct args *a)
{
	fill(map + a->offset, a->offset, a->len, a->seed);
}

static void do_churn(const struct args *a)
{
	while (!usleep(200))
		do_store(a);
}

static void do_load(const struct args *a)
{
	compare(map + a->offset, a->offset, a->len, a->seed);
}

static void do_read_into_map(const struct args *a)
{
	expect(pread(fd, map + a->offset, a->len, a->offset), (long)a->len);
}

static void do_msync(const struct args *a)
{
	must(msync(map, map_len, MS_SYNC));
}

static void do_unmap(const struct args *a)
{
	must(munmap(map, map_len));
}

static void do_truncate(const struct args *a)
{
	must(ftruncate(fd, a->offset));
}

static void do_punch(const struct args *a)
{
	must(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, a->offset, (off_t)a->len));
}

static void do_advise(const struct args *a)
{
	errno = posix_fadvise(fd, a->offset, (off_t)a->len, POSIX_FADV_WILLNEED);
	must(-errno);
}

static void do_size(const struct args *a)
{
	struct stat st;

	must(fstat(fd, &st));
	expect(st.st_size, a->offset);
}

static void do_times(const struct args *a)
{
	struct stat st;

	must(fstat(fd, &st));
	fprintf(stderr, "%jd.%09ld %jd.%09ld\n", (intmax_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec,
		(intmax_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
}

static void do_seek_end(const struct args *a)
{
	expect(lseek(fd, 0, SEEK_END), a->offset);
}

static void do_exit(const struct args *a)
{
	_exit((int)a->offset);
}

static void do_fsync(const struct args *a)
{
	must(fsync(fd));
}

static void do_lock(const struct args *a)
{
	must(flock(fd, LOCK_EX));
}

static void do_lock_records(const struct args *a)
{
	must(lockf(fd, F_LOCK, 0));
}

static void do_close(const struct args *a)
{
	must(close(fd));
}

static void do_skew(const struct args *a)
{
	skew = a->offset;
	segment = a->len;
}

static void do_pause(const struct args *a)
{
	must(raise(SIGSTOP));
}

static const struct {
	const char *name;
	void (*run)(const struct args *a);
} steps[] = {
	{ "create", do_open },		/* PATH; the earlier descriptor stays open */
	{ "open", do_open },
	{ "open-ro", do_open },
	{ "open-direct", do_open },
	{ "open-append", do_open },
	{ "open-sync", do_open },
	{ "write", do_write },		/* OFFSET LENGTH SEED */
	{ "read", do_read },
	{ "submit", do_submit },	/* an asynchronous write */
	{ "store", do_store },		/* through the mapping */
	{ "churn", do_churn },		/* stores until it is killed */
	{ "load", do_load },
	{ "read-into-map", do_read_into_map },	/* OFFSET LENGTH */
	{ "punch", do_punch },
	{ "advise", do_advise },	/* that it will be needed */
	{ "map", do_map },		/* LENGTH */
	{ "truncate", do_truncate },
	{ "size", do_size },
	{ "seek-end", do_seek_end },
	{ "exit", do_exit },		/* STATUS */
	{ "times", do_times },		/* prints mtime and ctime among the complaints */
	{ "skew", do_skew },		/* BYTES [SEGMENT], for later buffers */
	{ "swap", do_swap },		/* back to the earlier descriptor */
	{ "reap", do_reap },
	{ "msync", do_msync },
	{ "unmap", do_unmap },
	{ "fsync", do_fsync },
	{ "lock", do_lock },
	{ "lock-records", do_lock_records },
	{ "close", do_close },
	{ "pause", do_pause },		/* until SIGCONT */
};

static uint64_t next_number(char **text)
{
	static const char units[] = "kmg";
	uint64_t number = strtoull(*text, text, 10);
	const char *unit = **text ? strchr(units, **text) : NULL;

	if (!unit)
		return number;
	++*text;
	return number << (10 * (unit - units + 1));
}

static void run_step(char *text)
{
	size_t name_len = strcspn(text, " ");
	char *rest = text + name_len + !!text[name_len];
	struct args a = { .text = rest };

	step = text;
	a.offset = (off_t)next_number(&rest);
	a.len = next_number(&rest);
	a.seed = next_number(&rest);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (strlen(steps[i].name) == name_len && !strncmp(steps[i].name, text, name_len)) {
			steps[i].run(&a);
			return;
		}
	}
	errx(2, "no such step: %s", text);
}

static void on_signal(int signal)
{
}

int main(int argc, char **argv)
{
	/* Without SA_RESTART, so that a call which it cuts short fails. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	/* Tests expect this death, which a sanitizer would report. */
	signal(SIGBUS, SIG_DFL);
	for (int i = 1; i < argc; i++)
		run_step(argv[i]);
	return 0;
}
