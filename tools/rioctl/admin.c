// SPDX-License-Identifier: GPL-2.0
/* Asks riofsd through the socket in its state folder. */
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <rio/wire.h>

#include "admin.h"
#include "common/admin.h"
#include "common/parse.h"

#define PATIENCE_S	60

#define explain(error, err, ...) \
	(snprintf((error)->text, sizeof((error)->text), __VA_ARGS__), (err))

struct admin_place admin_place;

const struct option_spec admin_options[] = {
	ADMIN_STATE_OPTION,
	{ "port N", 'p', OPTION_NUMBER, &admin_place.port, 1, UINT16_MAX,
	  "that server's port, if several have the folder (7471)" },
	{ }
};

static const char *state_dir(void)
{
	return admin_place.state_dir ?: RIO_STATE_DIR;
}

/* The port in a name such as "@prefix7471", or 0. */
static uint64_t port_in(const char *name, const char *prefix)
{
	uint64_t port;

	return strncmp(name, prefix, strlen(prefix)) ||
	       rio_parse_number(name + strlen(prefix), 1, UINT16_MAX, &port) ? 0 : port;
}

bool admin_has_state(void)
{
	DIR *dir = opendir(state_dir());
	const struct dirent *entry;
	bool found = false;

	if (!dir)
		return errno == EACCES;
	while (!found && (entry = readdir(dir)))
		found = port_in(entry->d_name, "state-");
	closedir(dir);
	return found;
}

/* A server that was killed leaves its socket behind. */
static int connect_to(DIR *dir, uint64_t port, int timeout_s)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), err;
	const struct timeval patience = { .tv_sec = timeout_s };
	struct sockaddr_un address;

	if (fd < 0)
		return -errno;
	rio_admin_address(dirfd(dir), port, &address);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	err = errno;
	close(fd);
	return err == ECONNREFUSED ? -ENOENT : -err;
}

/* Without --port: the usual one, or else the only one. */
static int find_server(DIR *dir, int timeout_s)
{
	int fd = connect_to(dir, admin_place.port ?: RIO_DEFAULT_PORT, timeout_s);
	const struct dirent *entry;

	if (fd != -ENOENT || admin_place.port)
		return fd;
	while ((entry = readdir(dir))) {
		uint64_t port = port_in(entry->d_name, RIO_ADMIN_SOCKET "-");
		int other = port ? connect_to(dir, port, timeout_s) : -ENOENT;

		if (other >= 0 && fd >= 0) {
			close(other);
			close(fd);
			return -ENOTUNIQ;
		}
		if (other != -ENOENT && fd < 0)
			fd = other;
	}
	return fd;
}

static int open_connection(int timeout_s, struct rio_error *error)
{
	const char *shown = RIO_ESCAPED(state_dir());
	DIR *dir = opendir(state_dir());
	int fd = dir ? find_server(dir, timeout_s) : -errno;

	if (dir)
		closedir(dir);
	if (fd >= 0)
		return fd;
	if (fd == -ENOENT)
		return explain(error, fd, "no riofsd is running with the state folder %.120s%s", shown,
			       admin_place.port ? " and that port" : "; name another with --state");
	if (fd == -ENOTUNIQ)
		return explain(error, fd, "several servers have the state folder %.120s; give --port",
			       shown);
	return explain(error, fd, "cannot reach riofsd through %.120s: %s%s", shown, strerror(-fd),
		       fd == -EACCES ? "; only root may" : "");
}

static int read_answer(FILE *in, json_t **answer, struct rio_error *error)
{
	json_error_t why;
	int err;

	*answer = json_loadf(in, 0, &why);
	if (!*answer && ferror(in) && errno == EAGAIN)
		return explain(error, -ETIMEDOUT,
			       "riofsd does not answer; it may be stopped, or waiting for a disk");
	if (!*answer)
		return explain(error, -EPROTO, "riofsd gave no complete answer%s",
			       geteuid() ? "; only root gets one" : "");
	err = (int)number_of(*answer, "error");
	if (!err)
		return 0;
	json_decref(*answer);
	return explain(error, -EPROTO, "riofsd cannot answer: %s", strerror(err));
}

int admin_try(const char *request, int timeout_s, json_t **answer, struct rio_error *error)
{
	int fd = open_connection(timeout_s, error), err;
	FILE *in;

	if (fd < 0)
		return fd;
	in = fdopen(fd, "r");
	if (!in)
		die("out of memory");
	/* If the server has refused us, reading shows it. */
	send(fd, request, strlen(request), MSG_NOSIGNAL);
	shutdown(fd, SHUT_WR);
	err = read_answer(in, answer, error);
	fclose(in);
	return err;
}

json_t *admin_ask(const char *request)
{
	struct rio_error error;
	json_t *answer = NULL;

	if (admin_try(request, PATIENCE_S, &answer, &error))
		die("%s", error.text);
	return answer;
}

json_int_t number_of(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

bool flag_of(const json_t *object, const char *name)
{
	return json_is_true(json_object_get(object, name));
}

const char *text_of(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name)) ?: "-";
}

const json_t *find_same(const json_t *array, const json_t *like, const char *name)
{
	const json_t *item;
	size_t i;

	json_array_foreach(array, i, item)
		if (json_equal(json_object_get(item, name), json_object_get(like, name)))
			return item;
	return NULL;
}

void print_file_name(const json_t *file)
{
	if (json_is_string(json_object_get(file, "path")))
		fputs(SHOWN(file, "path"), stdout);
	else
		printf("inode %s", SHOWN(file, "inode"));
	if (flag_of(file, "removed"))
		fputs(" (removed)", stdout);
}

void print_json_value(const json_t *value)
{
	json_dumpf(value, stdout, JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
}
