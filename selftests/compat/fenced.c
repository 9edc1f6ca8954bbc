// SPDX-License-Identifier: GPL-2.0
/*
 * rio-fenced HOST: hands every kind of structure to the libraries and the module,
 * each with an inaccessible page behind it. Whoever reads or writes past the size
 * that this program was built with gets a fault. It uses only the first release's
 * names, since it is built against each release's headers.
 */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rio-server.h>
#include <rio/backing.h>
#include <rio/librio.h>

#define must(condition) \
	((condition) ? (void)0 : err(1, "line %d: failed: %s", __LINE__, #condition))

#define FENCED(type, ...) \
	((struct type *)fence(&(struct type){ __VA_ARGS__ }, sizeof(struct type)))
#define SIZED(type, ...) FENCED(type, .size = sizeof(struct type), __VA_ARGS__)
#define ON_FILE(type, ...) FENCED(type, .file.size = sizeof(struct type), __VA_ARGS__)

#define ECHO .service = RIO_SERVICE_DIAG, .version = RIO_DIAG_VERSION, .procedure = RIO_DIAG_ECHO

static struct rio *rio;
static int session;

static void *fence(const void *from, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *map = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(map != MAP_FAILED && !mprotect(map, page, PROT_READ | PROT_WRITE));
	return memcpy(map + page - size, from, size);
}

static void use_sessions(void)
{
	struct rio_session_info *info = FENCED(rio_session_info, 0);
	struct rio_call_info *calls;
	struct rio_counter *counters;
	int count;

	must(!rio_session_query(rio, session, info) && info->state == RIO_SESSION_CONNECTED);
	must(info->size == sizeof(*info));
	must(!rio_admin_next(rio, info->id, info) && !strcmp(info->label, "fenced"));
	must(!rio_admin_calls(rio, info->id, &calls));
	free(calls);
	count = rio_counters(rio, &counters);
	must(count > 1);
	for (int i = 0; i < count; i++)
		must(counters[i].name[0] >= 'a' && !counters[i].reserved);
	free(counters);
}

static void use_calls(void)
{
	struct rio_call *calls[] = {
		FENCED(rio_call, .session = session, ECHO),
		FENCED(rio_call, .session = session, ECHO),
	};
	struct rio_event *events = fence((struct rio_event[2]){}, 2 * sizeof(*events));
	struct rio_batch *batch = FENCED(rio_batch, .calls = calls, .nr_calls = 2, .events = events,
					 .max_events = 2, .min_events = 2, .timeout_ms = -1);

	must(!rio_call(rio, calls[0]) && calls[0]->outcome == RIO_RAN);
	must(!rio_enter(rio, batch) && batch->reaped == 2);
	must(events[0].call == calls[0] || events[0].call == calls[1]);
	must(events[1].call == calls[events[0].call == calls[0]]);
}

static void use_device(void)
{
	const struct rio_dev_request echo = { .cookie = 7, .session = session, ECHO };
	struct rio_session_info *info = SIZED(rio_session_info, .id = session);
	struct rio_dev_call *call = SIZED(rio_dev_call, .request = echo);
	struct rio_dev_event *event = FENCED(rio_dev_event, 0);
	struct rio_counter *counter = FENCED(rio_counter, .value = 0);
	int fd = rio_fd(rio);

	must(!ioctl(fd, RIO_DEV_SETUP, SIZED(rio_dev_setup, .depth = 8)));
	must(!ioctl(fd, RIO_DEV_SESSION_QUERY, info) && info->size == sizeof(*info));
	must(!ioctl(fd, RIO_DEV_ADMIN_NEXT, info) && !strcmp(info->label, "fenced"));
	must(!ioctl(fd, RIO_DEV_SESSION_AWAY, SIZED(rio_dev_away, .session = session)));
	must(!ioctl(fd, RIO_DEV_REGISTER, SIZED(rio_dev_register, .addr = (uintptr_t)info, .len = 1)));
	must(ioctl(fd, RIO_DEV_CANCEL, SIZED(rio_dev_target, .id = 1)) && errno == ENOENT);
	must(!ioctl(fd, RIO_DEV_SESSION_OPEN, SIZED(rio_dev_open, .flags = RIO_DEV_OPEN_NO_AUTH,
						    .addrs = { info->peer }, .nr_addrs = 1)));
	must(!ioctl(fd, RIO_DEV_CALL, call) && call->event.cookie == 7 && !call->event.error);
	must(!ioctl(fd, RIO_DEV_ENTER,
		    SIZED(rio_dev_enter, .requests = (uintptr_t)fence(&echo, sizeof(echo)),
			  .request_size = sizeof(echo), .nr_requests = 1, .events = (uintptr_t)event,
			  .event_size = sizeof(*event), .max_events = 1, .min_events = 1,
			  .timeout_ms = -1)));
	must(event->cookie == 7 && !event->error);
	must(!ioctl(fd, RIO_DEV_COUNTERS, SIZED(rio_dev_list, .entries = (uintptr_t)counter,
						.entry_size = sizeof(*counter), .count = 1)));
	must(counter->name[0]);
}

/* The file is made up, so the server never hears of more than its CLOSE. */
static void use_backing(void)
{
	int fd = ioctl(rio_fd(rio), RIO_BACKING_MOUNT, SIZED(rio_backing_mount, .session = session));

	/* Before Linux 6.9 the module has no backing files. */
	if (fd < 0 && errno == EOPNOTSUPP)
		return;
	must(fd >= 0);
	must(!ioctl(fd, RIO_BACKING_OPEN, ON_FILE(rio_backing_open, .open_id = 1)));
	must(!ioctl(fd, RIO_BACKING_ATTR, ON_FILE(rio_backing_attr)));
	must(!ioctl(fd, RIO_BACKING_SYNC, ON_FILE(rio_backing_sync)));
	must(ioctl(fd, RIO_BACKING_CALL, ON_FILE(rio_backing_call, .procedure = RIO_FS_FALLOCATE,
						 .args.fallocate.mode = ~0U)) && errno == EOPNOTSUPP);
	must(!ioctl(fd, RIO_BACKING_RELEASE, SIZED(rio_backing_file)));
	must(!close(fd));
}

static void handle(void *arg, struct rio_request *req)
{
	(void)arg;
	rio_request_fail(req, RIO_RPC_E_ARGS);
}

static void use_server(void)
{
	struct rio_server *server;

	must(!rio_server_create(SIZED(rio_server_config), &server));
	must(!rio_server_add_service(server, FENCED(rio_service, .id = 1000, .handle = handle)));
	must(!rio_server_set_keys(server, FENCED(rio_server_key, .name = "key"), 1));
	rio_server_destroy(server);
}

int main(int argc, char **argv)
{
	struct rio_error *error = FENCED(rio_error, .text = "");

	if (argc != 2)
		errx(2, "usage: rio-fenced HOST");
	if (rio_open(&rio, 0, error))
		errx(1, "%s", error->text);
	session = rio_session_open(rio, FENCED(rio_config, .server = argv[1], .no_auth = true,
					       .label = "fenced"), error);
	if (session < 0)
		errx(1, "%s", error->text);
	use_device();
	use_sessions();
	use_calls();
	use_backing();
	use_server();
	rio_close(rio);
	return 0;
}
