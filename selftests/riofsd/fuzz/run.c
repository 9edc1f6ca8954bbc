// SPDX-License-Identifier: GPL-2.0
/* Runs the calls of one input in two sessions, and checks their answers. */
#include <fcntl.h>
#include <semaphore.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fuzz.h"
#include "riofsd/access.h"
#include "riofsd/change.h"
#include "riofsd/creds.h"
#include "riofsd/desc.h"
#include "riofsd/grace.h"
#include "riofsd/holder.h"
#include "riofsd/lock.h"
#include "riofsd/service.h"
#include "riofsd/serving.h"
#include "riofsd/terms.h"
#include "riofsd/watch.h"

#define CALLS_MAX	32

struct call {
	struct rio_request req;
	struct message m;
	sem_t answered;
	atomic_uint answers;
	uint32_t status;
	size_t results_len;
	union {
		union rio_fs_res res;
		char res_bytes[RIO_RPC_ARGS_MAX];
	};
};

static void *sessions[2];
static uint64_t succeeded;

__le64 lease_stamps[2];

/* What riofsd needs of the library. library.c has the rest. */

void rio_request_reply(struct rio_request *req, uint32_t status, const void *results,
		       size_t results_len, size_t reply_len)
{
	struct call *call = container_of(req, struct call, req);

	insist(!call->answers++);
	insist(status <= EHWPOISON || status == RIO_FS_EGRACE);
	insist(!status || (!results_len && !reply_len));
	insist(results_len <= RIO_RPC_ARGS_MAX);
	insist(reply_len <= req->reply_max || req->procedure == RIO_FS_READLINK);
	call->status = status;
	call->results_len = results_len;
	if (results_len)
		memcpy(call->res_bytes, results, results_len);
	sem_post(&call->answered);
}

void rio_request_fail(struct rio_request *req, enum rio_rpc_error error)
{
	insist(error == RIO_RPC_E_PROCEDURE);
	rio_request_reply(req, ENOSYS, NULL, 0, 0);
}

/* Each call brings its own rights, as if there had been a reload before it. */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_access_handle(struct op *op, uint32_t id);
int __wrap_access_handle(struct op *op, uint32_t id);
int __real_access_mount(struct op *op, const char *path, const char **rest);
int __wrap_access_mount(struct op *op, const char *path, const char **rest);

static int with_own_rights(struct op *op, int err)
{
	op->rights = container_of(op->call, struct call, req)->m.rights;
	return err;
}

int __wrap_access_handle(struct op *op, uint32_t id)
{
	return with_own_rights(op, __real_access_handle(op, id));
}

int __wrap_access_mount(struct op *op, const char *path, const char **rest)
{
	return with_own_rights(op, __real_access_mount(op, path, rest));
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct call *start_call(const struct message *m)
{
	struct call *call = calloc(1, sizeof(*call));
	struct client *client = sessions[m->session];

	insist(call);
	call->m = *m;
	sem_init(&call->answered, 0, 0);
	call->req = (struct rio_request){
		.state = client,
		.scratch = malloc(file_service.request_size),
		.procedure = m->proc,
		.args = m->args,
		.args_len = m->args_len,
		.payload = m->payload,
		.payload_len = m->payload_len,
		.reply = m->reply_max ? malloc(m->reply_max) : NULL,
		.reply_max = m->reply_max,
	};
	file_service.handle(NULL, &call->req);
	return call;
}

static bool only_reads(unsigned int proc)
{
	if (proc == RIO_FS_LOCK_WAKEUPS)
		return true;
	return !(proc == RIO_FS_SETATTR || !rio_fs_idempotent(proc) || proc == RIO_FS_WRITE ||
		 (proc >= RIO_FS_FSETATTR && proc <= RIO_FS_COPY));
}

static void check_success(const struct call *call)
{
	unsigned int proc = call->m.proc;

	insist(!call->m.forged);
	insist(!call->m.rights.read_only || only_reads(proc));
	succeeded |= 1ULL << proc;

	/* All of these results start with a handle and its attributes. */
	if (proc <= RIO_FS_LOOKUP || (proc >= RIO_FS_OPEN && proc <= RIO_FS_LINK)) {
		insist(!tree_is_outside(le64toh(call->res.entry.attr.ino)));
		handles_learn(&call->res.entry.fh);
	}
	if (proc == RIO_FS_RENEW)
		lease_stamps[call->m.session] = call->res.renew.stamp;
	if (proc == RIO_FS_CREATE)
		handles_learn(&call->res.create.grant);
}

static void end_call(struct call *call)
{
	while (sem_wait(&call->answered))
		insist(errno == EINTR);
	if (!call->status)
		check_success(call);
	free(call->m.args);
	free(call->m.payload);
	free(call->req.scratch);
	free(call->req.reply);
	free(call);
}

static void learn(const struct export *export, const char *name, uint8_t rights)
{
	int fd = openat(export->root_fd, name, O_PATH | O_NOFOLLOW);
	struct handle h = { .rights = rights };
	struct rio_fs_handle fh;
	struct fid fid;

	insist(!fid_of(export, fd, &fid) && !handle_sign(export, &fid, &h, "", &fh));
	handles_learn(&fh);
	close(fd);
}

static void start_sessions(void)
{
	handles_forget();
	for (unsigned int i = 0; i < 2; i++) {
		learn(exports[i], ".", 0);
		learn(exports[i], "link", 0);
		learn(exports[i], "file", RIO_FS_OPEN_READ | RIO_FS_OPEN_WRITE);
		insist(!file_service.session_start(NULL, NULL, &sessions[i]));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input in = { data, data + size };
	struct call *locks[CALLS_MAX];
	int nr_locks = 0;

	tree_reset();
	start_sessions();
	for (int i = 0; i < CALLS_MAX && in.at < in.end; i++) {
		struct message m;

		compose(&in, &m);
		/* A lock may wait for a later call, or for ever. */
		if (m.proc == RIO_FS_LOCK || m.proc == RIO_FS_LOCK_WAKEUPS ||
		    m.proc == RIO_FS_RECALLS)
			locks[nr_locks++] = start_call(&m);
		else
			end_call(start_call(&m));
	}
	while (nr_locks--) {
		file_service.cancel(NULL, &locks[nr_locks]->req);
		end_call(locks[nr_locks]);
	}
	file_service.session_end(NULL, sessions[0]);
	file_service.session_end(NULL, sessions[1]);
	tree_check_outside();
	return 0;
}

static void report(void)
{
	printf("procedures that succeeded: %d\n", __builtin_popcountll(succeeded));
}

/* The limits are low enough for one input to reach. Leaked descriptors soon run out. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static char *args[] = { "riofsd", "--no-auth", "--state", "state", "one", "two", NULL };
	static struct state state;

	(void)argc;
	(void)argv;
	client_limits = (struct client_limits){ .opens = 6, .locks = 4 };
	descs_init(4);
	changes_init(1);
	/* Nobody acknowledges in time, so a change waits for the term. */
	lease_limits = (struct lease_limits){ .term_ms = 1, .per_holder = 4, .total = 6 };
	watch_prepare();
	insist(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 128, 128 }) && !creds_init());
	tree_create(getenv("FUZZ_TREE"));
	insist(!options_parse(6, args));
	insist(!state_open("state", 1, &state) && !grace_start(&state, 0, locks_retry));
	insist(!terms_open("state", 1) && !watch_start() && !holders_start());
	serving_set_limit(FILES_MIN + 24);
	insist(!serving_init(state.secret, 1));
	tree_export();
	atexit(report);
	return 0;
}
