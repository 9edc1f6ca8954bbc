// SPDX-License-Identifier: GPL-2.0
/*
 * A file that was removed while open lives only as long as a descriptor. A server that stops
 * puts one for each into systemd's descriptor store, and with them a list, in a memfd, of which
 * session has which file open. The list has the files with names too: a client opens nothing
 * again after a restart, and one that is removed afterwards must be known to be open.
 *
 * The next run empties the store. A stand-in holds a session's files open until that session makes
 * a call, or has no connection when the time for its expiry has passed. A removed file is pinned
 * through any export of its disk. If those are all left out, its descriptor waits here.
 */
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "access.h"
#include "common/parse.h"
#include "desc.h"
#include "handover.h"
#include "log.h"
#include "open.h"

/* The names in the store. The list's has the version of its format. */
#define FILE_NAME	"removed"
#define LIST_NAME	"opens-1"

#define STORE_SIZE	1025	/* as in riofsd.service; systemd tells from version 254 on */
#define RECORDS_LIMIT	(1 << 20)
#define BARRIER_US	(10 * 1000 * 1000)

/* It never leaves the boot that wrote it, so it is in the host's byte order. */
struct record {
	uint8_t session[RIO_RPC_SESSION_ID_SIZE];
	char key_name[RIO_KEYFILE_NAME_MAX];
	uint64_t open_id;
	struct fid fid;
	uint64_t dev, ino;		/* of its descriptor in the store; zero if it has none */
	uint32_t export_id, reserved;
};

struct inherited {
	struct record record;
	struct client *stand_in;	/* NULL once its session has it, or is given up */
	bool connected;
};

/* A descriptor from the store, or for it. */
struct stored {
	uint64_t dev, ino;
	int fd;
};

/* A removed file that is open, and has no export to be pinned through. */
struct homeless {
	LIST_ENTRY(homeless) entry;
	struct fid fid;
	uint32_t export_id;
	int fd;
	struct job closer;
};

/* Guards all that follows. It comes before node_lock and the RPC library's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct inherited *entries;	/* from the last run, in the order of their sessions */
static size_t nr_entries;
static void *stored;			/* for tsearch() */
static unsigned int nr_stored, nr_lost;
static LIST_HEAD(, homeless) homeless;
static struct pool *closers;		/* the last close of a removed file waits for its disk */
static int list_fd = -1, timer = -1;
static struct rio_server *server;

static FILE *new_list;
static size_t nr_listed;

static int compare_stored(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct stored, fd));
}

static int compare_sessions(const void *a, const void *b)
{
	return memcmp(a, b, RIO_RPC_SESSION_ID_SIZE);
}

static int compare_owners(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return compare_sessions(a, b) ?: strncmp(a->key_name, b->key_name, sizeof(a->key_name));
}

static struct stored *find_stored(uint64_t dev, uint64_t ino)
{
	struct stored **found = tfind(&(struct stored){ dev, ino, -1 }, &stored, compare_stored);

	return found ? *found : NULL;
}

/* Takes over @fd, which is of the file @st. */
static bool add_stored(int fd, const struct stat *st)
{
	struct stored *new = malloc(sizeof(*new)), **found = NULL;

	if (new) {
		*new = (struct stored){ st->st_dev, st->st_ino, fd };
		found = tsearch(new, &stored, compare_stored);
	}
	if (found && *found == new) {
		nr_stored++;
		return true;
	}
	close(fd);
	free(new);
	return found;
}

static void free_stored(void *arg)
{
	struct stored *file = arg;

	if (file->fd >= 0)
		close(file->fd);
	free(file);
}

static void forget_stored(void)
{
	tdestroy(stored, free_stored);
	stored = NULL;
	nr_stored = 0;
}

void handover_prepare(void)
{
	char **names = NULL;
	int count = sd_listen_fds_with_names(true, &names);

	for (int i = 0; i < count; i++) {
		int fd = SD_LISTEN_FDS_START + i;
		struct stat st;

		if (!strcmp(names[i], LIST_NAME) && list_fd < 0)
			list_fd = fd;
		else if (!strcmp(names[i], FILE_NAME) && !fstat(fd, &st))
			add_stored(fd, &st);
		else
			close(fd);
		free(names[i]);
	}
	free((void *)names);
}

/* The same disk may have been mounted again, but a descriptor has kept its device number. */
static const struct export *home_of(const struct homeless *file, const struct policy *policy)
{
	const struct export *home = NULL;

	for (const struct export_id *e = policy->ids; e && e < policy->ids + policy->nr_ids; e++)
		if (e->export && e->export->root.dev == file->fid.dev &&
		    (!home || e->id == file->export_id))
			home = e->export;
	return home;
}

static bool awaits_an_export(const struct policy *policy)
{
	for (size_t i = 0; i < policy->nr_ids; i++)
		if (!policy->ids[i].export)
			return true;
	return false;
}

static void close_homeless(struct job *job)
{
	struct homeless *file = container_of(job, struct homeless, closer);

	close(file->fd);
	free(file);
}

static void drop_homeless(struct homeless *file)
{
	LIST_REMOVE(file, entry);
	file->closer.run = close_homeless;
	if (closers)
		pool_submit(closers, &file->closer);
	else
		close_homeless(&file->closer);
}

/* Returns how many files are pinned, or still wait. */
static unsigned int pin_homeless(const struct policy *policy)
{
	bool may_wait = awaits_an_export(policy);
	unsigned int count = 0;

	for (struct homeless *file = LIST_FIRST(&homeless), *next; file; file = next) {
		const struct export *home = home_of(file, policy);

		next = LIST_NEXT(file, entry);
		if (!file_is_open(&file->fid) || (!home && !may_wait)) {
			drop_homeless(file);
			continue;
		}
		count++;
		if (!home)
			continue;
		file_pin(home, &file->fid, file->fd);
		LIST_REMOVE(file, entry);
		free(file);
	}
	return count;
}

void handover_retry(const struct policy *policy)
{
	pthread_mutex_lock(&lock);
	pin_homeless(policy);
	pthread_mutex_unlock(&lock);
}

/* The first open of a removed file takes its descriptor. */
static void take_stored(const struct record *record)
{
	struct stored *found = find_stored(record->dev, record->ino);
	struct homeless *file = found && found->fd >= 0 ? malloc(sizeof(*file)) : NULL;

	if (!file)
		return;
	*file = (struct homeless){ .fid = record->fid, .export_id = record->export_id,
				   .fd = found->fd };
	found->fd = -1;
	LIST_INSERT_HEAD(&homeless, file, entry);
}

static void restore_entries(void)
{
	qsort(entries, nr_entries, sizeof(*entries), compare_owners);
	for (struct inherited *e = entries; e && e < entries + nr_entries; e++) {
		if (e > entries && e[-1].stand_in && !compare_owners(e - 1, e)) {
			e->stand_in = e[-1].stand_in;
			e->stand_in->refs++;
		} else {
			e->stand_in = client_create_stand_in();
		}
		if (e->stand_in)
			open_restore(e->stand_in, e->record.open_id, &e->record.fid);
		take_stored(&e->record);
	}
}

static void read_list(void)
{
	const size_t size = sizeof(struct record);
	struct stat st;
	size_t count = fstat(list_fd, &st) ? 0 : MIN(st.st_size / size, RECORDS_LIMIT);

	entries = calloc(count ?: 1, sizeof(*entries));
	while (entries && nr_entries < count &&
	       pread(list_fd, &entries[nr_entries].record, size, nr_entries * size) > 0)
		nr_entries++;
	close(list_fd);
}

static struct inherited *first_of(const uint8_t *session)
{
	struct inherited *e = NULL;

	if (nr_entries)
		e = bsearch(session, entries, nr_entries, sizeof(*entries), compare_sessions);
	while (e && e > entries && !compare_sessions(session, e - 1))
		e--;
	return e;
}

static struct inherited *next_of(struct inherited *e)
{
	return e + 1 < entries + nr_entries && !compare_sessions(e, e + 1) ? e + 1 : NULL;
}

static void finish(struct inherited *e)
{
	if (!e->stand_in)
		return;
	open_close(e->stand_in, e->record.open_id);
	client_put(e->stand_in);
	e->stand_in = NULL;
}

static void note_connected(void *arg, struct rio_server_session *session)
{
	(void)arg;
	for (struct inherited *e = first_of(rio_server_session_id(session)); e; e = next_of(e))
		e->connected = true;
}

static void on_timer(void *arg)
{
	bool waiting = false;
	uint64_t ticks;

	(void)arg;
	if (read(timer, &ticks, sizeof(ticks)) < 0)
		return;
	pthread_mutex_lock(&lock);
	rio_server_sessions(server, note_connected, NULL);
	for (struct inherited *e = entries; e && e < entries + nr_entries; e++) {
		if (!e->connected)
			finish(e);
		e->connected = false;
		waiting |= !!e->stand_in;
	}
	for (struct homeless *file = LIST_FIRST(&homeless), *next; file; file = next) {
		next = LIST_NEXT(file, entry);
		if (!file_is_open(&file->fid))
			drop_homeless(file);
	}
	if (!waiting && LIST_EMPTY(&homeless)) {
		free(entries);
		entries = NULL;
		nr_entries = 0;
		rio_server_unwatch(server, timer);
		close(timer);
	}
	pthread_mutex_unlock(&lock);
}

static int start_timer(void)
{
	uint32_t ms = options.server.lease_ms;
	struct timespec period = { ms / 1000, ms % 1000 * 1000000L };

	timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (timer < 0 || timerfd_settime(timer, 0, &(struct itimerspec){ period, period }, NULL))
		return -errno;
	return rio_server_watch(server, timer, on_timer, NULL);
}

void handover_start(struct rio_server *rpc_server)
{
	unsigned int pinned;

	server = rpc_server;
	if (list_fd < 0 && !nr_stored)
		return;
	if (list_fd >= 0)
		read_list();
	if (nr_entries)
		restore_entries();
	pinned = pin_homeless(access_lock());
	access_unlock();
	if (!LIST_EMPTY(&homeless))
		closers = pool_create(1);
	if (nr_stored)
		say("took over %u of %u file(s) that were removed while open", pinned, nr_stored);
	forget_stored();
	sd_notify(0, "FDSTOREREMOVE=1\nFDNAME=" FILE_NAME);
	sd_notify(0, "FDSTOREREMOVE=1\nFDNAME=" LIST_NAME);
	if (nr_entries && start_timer())
		say("warning: cannot start a timer; files of clients that never come back stay open");
}

/* A session's id is no secret, so the key must be the same too. */
void handover_adopt(struct client *client)
{
	pthread_mutex_lock(&lock);
	for (struct inherited *e = first_of(client->session_id); e; e = next_of(e)) {
		if (!e->stand_in ||
		    strncmp(e->record.key_name, client->key_name, RIO_KEYFILE_NAME_MAX))
			continue;
		open_restore(client, e->record.open_id, &e->record.fid);
		finish(e);
	}
	pthread_mutex_unlock(&lock);
}

/* The most descriptors of files that the service manager takes. One more is for the list. */
static unsigned int store_room(void)
{
	const char *text = getenv("FDSTORE");
	uint64_t size = getenv("NOTIFY_SOCKET") ? STORE_SIZE : 0;

	if (size && text)
		rio_parse_number(text, 0, UINT32_MAX, &size);
	return size ? size - 1 : 0;
}

/* A new descriptor has neither a kernel lease nor the right to write. */
static void store_if_removed(struct record *record, int own_fd, uint32_t export_id)
{
	struct stat st;
	int fd;

	if (fstat(own_fd, &st) || st.st_nlink)
		return;
	if (!find_stored(st.st_dev, st.st_ino)) {
		fd = nr_stored < store_room() ? open(FD_PATH(own_fd), O_PATH | O_CLOEXEC) : -1;
		if (fd < 0 || !add_stored(fd, &st)) {
			nr_lost++;
			return;
		}
	}
	record->dev = st.st_dev;
	record->ino = st.st_ino;
	record->export_id = export_id;
}

static void keep(struct record *record)
{
	struct desc *desc = file_descriptor(&record->fid);
	const struct homeless *file;

	record->dev = 0;
	record->ino = 0;
	LIST_FOREACH(file, &homeless, entry)
		if (fid_equal(&file->fid, &record->fid))
			break;
	if (file)
		store_if_removed(record, file->fd, file->export_id);
	else if (desc)
		store_if_removed(record, desc->fd, desc->export->id);
	desc_put(desc);

	/* The last part of the list is kept for files that have been removed. */
	if (!store_room() || nr_listed >= (record->ino ? RECORDS_LIMIT : RECORDS_LIMIT / 8 * 7))
		return;
	new_list = new_list ?: fdopen(memfd_create(LIST_NAME, MFD_CLOEXEC), "w");
	if (new_list)
		nr_listed += fwrite(record, sizeof(*record), 1, new_list);
}

void handover_keep(struct client *client)
{
	struct record record = {};
	struct open_info *opens;
	int count = open_list(client, &opens);

	memcpy(record.session, client->session_id, sizeof(record.session));
	memcpy(record.key_name, client->key_name, sizeof(record.key_name));
	pthread_mutex_lock(&lock);
	for (int i = 0; i < count; i++) {
		record.open_id = opens[i].id;
		record.fid = opens[i].fid;
		keep(&record);
	}
	pthread_mutex_unlock(&lock);
	free(opens);
}

static int send_to_store(const char *name, int fd)
{
	char text[64];

	snprintf(text, sizeof(text), "FDSTORE=1\nFDPOLL=0\nFDNAME=%s", name);
	return MIN(sd_pid_notify_with_fds(0, false, text, &fd, 1), 0);
}

static void send_file(const void *node, VISIT visit, void *arg)
{
	int *err = arg;

	if ((visit == postorder || visit == leaf) && !*err)
		*err = send_to_store(FILE_NAME, (*(struct stored *const *)node)->fd);
}

/* The service manager knows our messages by our process, so they must arrive before its end. */
static int send_all(void)
{
	int err = !new_list ? -ENOMEM : fflush(new_list) ? -errno :
		  send_to_store(LIST_NAME, fileno(new_list));

	twalk_r(stored, send_file, &err);
	return err ?: MIN(sd_notify_barrier(false, BARRIER_US), 0);
}

void handover_finish(void)
{
	int err;

	/* A reload may still be under way. */
	pthread_mutex_lock(&lock);
	for (struct inherited *e = entries; e && e < entries + nr_entries; e++) {
		if (e->stand_in)
			keep(&e->record);
		finish(e);
	}
	pthread_mutex_unlock(&lock);
	err = nr_listed || nr_stored ? send_all() : 0;
	if (err)
		say("cannot hand the open files to the service manager: %s", strerror(-err));
	else if (nr_stored)
		say("handed %u file(s) that were removed while open to the service manager",
		    nr_stored);
	if (nr_lost && store_room())
		say("%u open(s) of removed files end here, since the service manager keeps %u files; raise FileDescriptorStoreMax=",
		    nr_lost, store_room());
	else if (nr_lost)
		say("%u open(s) of removed files end here, since no service manager keeps descriptors for us",
		    nr_lost);
	forget_stored();
}
