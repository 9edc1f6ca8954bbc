// SPDX-License-Identifier: GPL-2.0
/*
 * The records of unstable changes.
 *
 * They outlive the nodes, since a folder may be synced long after the kernel has
 * forgotten it. A record is fresh until a sweep either ends it or finds that it
 * is from before a crash. Those that are doubtful in that way, or known to be
 * lost, are kept for an fsync() that may never come, up to a limit.
 */
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "ledger.h"

#define KEPT_MAX	65536

TAILQ_HEAD(lines, line);

/* One file or folder that has records. It starts with its key. */
struct account {
	struct rio_fs_handle fh;
	void *by_name;		/* the lines of @open */
	struct lines open;	/* oldest first */
	struct lines lost;
};

struct age {
	struct lines lines;	/* oldest first */
	int count;
};

struct line {
	const char *name;	/* the key; it points to @text */
	struct account *account;
	TAILQ_ENTRY(line) account_link;
	struct age *age;
	TAILQ_ENTRY(line) age_link;
	struct record record;
	uint64_t lost_ns;	/* when it was found to be lost, or 0 */
	char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *accounts;
static struct age fresh = { .lines = TAILQ_HEAD_INITIALIZER(fresh.lines) };
static struct age kept = { .lines = TAILQ_HEAD_INITIALIZER(kept.lines) };
static _Atomic uint64_t next_seq;

static int compare_handles(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct rio_fs_handle));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct account *find_account(const struct rio_fs_handle *fh)
{
	struct account **found = tfind(fh, &accounts, compare_handles);

	return found ? *found : NULL;
}

static struct account *open_account(const struct rio_fs_handle *fh)
{
	struct account *account = malloc(sizeof(*account));

	if (!account)
		return NULL;
	*account = (struct account){
		.fh = *fh,
		.open = TAILQ_HEAD_INITIALIZER(account->open),
		.lost = TAILQ_HEAD_INITIALIZER(account->lost),
	};
	if (tsearch(account, &accounts, compare_handles))
		return account;
	free(account);
	return NULL;
}

static void close_if_empty(struct account *account)
{
	if (!TAILQ_EMPTY(&account->open) || !TAILQ_EMPTY(&account->lost))
		return;
	tdelete(account, &accounts, compare_handles);
	free(account);
}

static struct line *find_line(const struct rio_fs_handle *fh, const char *name)
{
	struct account *account = find_account(fh);
	struct line **found = account ? tfind(&name, &account->by_name, compare_names) : NULL;

	return found ? *found : NULL;
}

/* Moves @line to the end of @age, or with NULL to none. */
static void set_age(struct line *line, struct age *age)
{
	if (line->age) {
		TAILQ_REMOVE(&line->age->lines, line, age_link);
		line->age->count--;
	}
	line->age = age;
	if (age) {
		TAILQ_INSERT_TAIL(&age->lines, line, age_link);
		age->count++;
	}
}

static void leave_account(struct line *line)
{
	struct account *account = line->account;

	if (line->lost_ns) {
		TAILQ_REMOVE(&account->lost, line, account_link);
	} else {
		TAILQ_REMOVE(&account->open, line, account_link);
		tdelete(line, &account->by_name, compare_names);
	}
}

static void erase(struct line *line)
{
	leave_account(line);
	close_if_empty(line->account);
	set_age(line, NULL);
	free(line);
}

static void keep(struct line *line)
{
	if (line->age != &kept && kept.count == KEPT_MAX) {
		say_limited("forgot a change that the server may have lost: more than %d await an fsync()",
			    KEPT_MAX);
		erase(TAILQ_FIRST(&kept.lines));
	}
	set_age(line, &kept);
}

/* Returns the line of @name, which is on the account's open list, or NULL. */
static struct line *need_line(struct account *account, const char *name)
{
	size_t size = strlen(name) + 1;
	struct line *line = malloc(sizeof(*line) + size), **found;

	if (!line)
		return NULL;
	*line = (struct line){ .name = line->text, .account = account };
	memcpy(line->text, name, size);
	found = tsearch(line, &account->by_name, compare_names);
	if (!found || *found != line)
		free(line);
	else
		TAILQ_INSERT_TAIL(&account->open, line, account_link);
	return found ? *found : NULL;
}

uint64_t ledger_next_seq(void)
{
	return next_seq;
}

int ledger_put(const struct rio_fs_handle *fh, const char *name, const struct record *record)
{
	struct account *account;
	struct line *line;
	int ret = -ENOMEM;

	pthread_mutex_lock(&lock);
	account = find_account(fh) ?: open_account(fh);
	line = account ? need_line(account, name) : NULL;
	if (line) {
		line->record = *record;
		line->record.seq = next_seq++;
		TAILQ_REMOVE(&account->open, line, account_link);
		TAILQ_INSERT_TAIL(&account->open, line, account_link);
		set_age(line, &fresh);
		ret = fresh.count;
	} else if (account) {
		close_if_empty(account);
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

bool ledger_take(const struct rio_fs_handle *fh, const char *name, struct record *record)
{
	struct line *line;
	bool found;

	pthread_mutex_lock(&lock);
	line = find_line(fh, name);
	found = line;
	if (found) {
		*record = line->record;
		erase(line);
	}
	pthread_mutex_unlock(&lock);
	return found;
}

bool ledger_oldest(const struct rio_fs_handle *fh, char name[RIO_FS_NAME_MAX + 1],
		   struct record *record)
{
	struct account *account;
	struct line *line;

	pthread_mutex_lock(&lock);
	account = find_account(fh);
	line = account ? TAILQ_FIRST(&account->open) : NULL;
	if (line) {
		*record = line->record;
		if (name)
			snprintf(name, RIO_FS_NAME_MAX + 1, "%s", line->name);
	}
	pthread_mutex_unlock(&lock);
	return line;
}

static void mark_lost(struct line *line)
{
	leave_account(line);
	line->lost_ns = now_ns();
	TAILQ_INSERT_TAIL(&line->account->lost, line, account_link);
	keep(line);
}

void ledger_settle(const struct rio_fs_handle *fh, const char *name, uint64_t seq, bool lost)
{
	struct line *line;

	pthread_mutex_lock(&lock);
	line = find_line(fh, name);
	if (line && line->record.seq == seq)
		(lost ? mark_lost : erase)(line);
	pthread_mutex_unlock(&lock);
}

bool ledger_tell(const struct rio_fs_handle *fh, pid_t pid, _Atomic uint64_t *heard_ns)
{
	struct account *account;
	bool news = false;
	struct line *line;

	pthread_mutex_lock(&lock);
	account = find_account(fh);
	for (line = account ? TAILQ_FIRST(&account->lost) : NULL; line;
	     line = TAILQ_NEXT(line, account_link)) {
		news |= line->lost_ns > *heard_ns;
		if (pid && line->record.pid == pid) {
			line->record.pid = 0;
			news = true;
		}
	}
	*heard_ns = now_ns();
	pthread_mutex_unlock(&lock);
	return news;
}

void ledger_sweep(uint64_t seq, __le64 verifier)
{
	struct line *line, *next;

	pthread_mutex_lock(&lock);
	for (line = TAILQ_FIRST(&fresh.lines); line && line->record.seq < seq; line = next) {
		next = TAILQ_NEXT(line, age_link);
		if (verifier && line->record.verifier == verifier)
			erase(line);
		else
			keep(line);
	}
	pthread_mutex_unlock(&lock);
}
