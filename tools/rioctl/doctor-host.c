// SPDX-License-Identifier: GPL-2.0
/* The doctor's checks of the module, of FUSE and of this process's limits. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/address.h"
#include "common/escape.h"
#include "doctor.h"

/* The memory that a server pins for one busy session and its receive buffers. */
#define LOCKED_BYTES_WANTED (96 << 20)

/* From linux/fuse.h of Linux 6.9, which the host that compiles this may predate. */
#define FUSE_BACKING_CLOSE _IOW(229, 2, uint32_t)

struct rio *check_module(void)
{
	struct rio_error error;
	struct rio *rio;
	int err = rio_open(&rio, 0, &error);

	if (!err) {
		report(GOOD, "module", "rio is loaded, and %s opens", RIO_DEV_PATH);
		return rio;
	}
	report(FAILURE, "module", "%s", error.text);
	if (err == -EACCES || err == -EPERM)
		advise("run as root, or: usermod -aG rio USER, and log in again");
	else if (access("/sys/module/rio", F_OK))
		advise("if modprobe does not find it, build it for this kernel: make && make install");
	else
		advise("mknod -m 600 %s c $(tr : ' ' </sys/class/misc/rio/dev)", RIO_DEV_PATH);
	return NULL;
}

/* Lanes on different ports can have different defaults, so each class gets a line. */
void report_traffic_class(const struct rio_session_info *session)
{
	char peer[RIO_ADDRESS_TEXT_MAX];

	rio_address_format(&session->peer, peer);
	if (session->lanes_up && !session->tos_lanes)
		report(GOOD, "tos", "session %llu (%s) with %s does not report its traffic class",
		       session->id, RIO_ESCAPED(session->label), peer);
	for (unsigned int tos = 0; tos <= UINT8_MAX; tos++) {
		unsigned int lanes = 0;

		for (unsigned int i = 0; i < RIO_RPC_LANES_MAX; i++)
			lanes += (session->tos_lanes >> i & 1) && session->tos[i] == tos;
		if (!lanes)
			continue;
		report(GOOD, "tos",
		       "session %llu (%s) with %s uses traffic class %u (DSCP %u) on %u of %u connections",
		       session->id, RIO_ESCAPED(session->label), peer, tos, tos >> 2, lanes,
		       session->lanes);
	}
}

static void check_session(const struct rio_session_info *session)
{
	char peer[RIO_ADDRESS_TEXT_MAX];

	if (session->proto == RIO_PROTO_AUTO && session->tcp_lanes && has_rdma_device()) {
		report(WARNING, "sessions", "session %llu (%s) with %s has fallen back to TCP",
		       session->id, RIO_ESCAPED(session->label),
		       rio_address_format(&session->peer, peer));
		advise("it moves back by itself. To find out why RDMA fails: rioctl doctor HOST");
	}
	if (session->state == RIO_SESSION_CONNECTED && session->lanes_up == session->lanes)
		return;
	report(WARNING, "sessions", "session %llu (%s) with %s is %s, with %u of %u connections: %s",
	       session->id, RIO_ESCAPED(session->label), rio_address_format(&session->peer, peer),
	       session_state_name(session), session->lanes_up, session->lanes,
	       RIO_ESCAPED(session->reason));
	advise("to see what waits: rioctl calls. To give up: rioctl abort --session %llu", session->id);
}

bool check_sessions(struct rio *rio)
{
	struct rio_session_info *sessions;
	struct process *stopped;
	int nr_sessions = list_sessions(rio, &sessions);
	size_t nr_stopped = find_stopped(&stopped);
	bool has_tcp = false;

	for (int i = 0; i < nr_sessions; i++) {
		check_session(&sessions[i]);
		report_traffic_class(&sessions[i]);
		has_tcp |= sessions[i].proto != RIO_PROTO_RDMA;
	}
	for (size_t i = 0; i < nr_stopped; i++) {
		report(FAILURE, "sessions", "%s (process %d) is stopped, and all that needs it waits",
		       RIO_ESCAPED(stopped[i].name), stopped[i].pid);
		advise("kill -CONT %d", stopped[i].pid);
	}
	free(sessions);
	free(stopped);
	return has_tcp;
}

static bool may_lock_any_amount(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3] = { };

	return !syscall(SYS_capget, &header, caps) && caps[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

void check_locked_memory(void)
{
	struct rlimit limit = { };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || may_lock_any_amount()) {
		report(GOOD, "memlock", "locked memory is not limited");
		return;
	}
	if (limit.rlim_cur >= LOCKED_BYTES_WANTED) {
		report(GOOD, "memlock", "%llu MiB may be locked", (unsigned long long)limit.rlim_cur >> 20);
		return;
	}
	report(limit.rlim_cur < 2 << 20 ? FAILURE : WARNING, "memlock",
	       "only %llu KiB may be locked; a large call needs 2 MiB, and a server %u MiB or more",
	       (unsigned long long)limit.rlim_cur >> 10, LOCKED_BYTES_WANTED >> 20);
	advise("ulimit -l unlimited, or LimitMEMLOCK=infinity in a systemd unit, or");
	advise("'USER - memlock unlimited' in /etc/security/limits.conf");
}

/* Only a server uses these: a client's verbs run in the kernel. */
void check_verbs(bool is_server)
{
	static const struct {
		const char *pattern;
		const char *module;
	} nodes[] = {
		{ "/dev/infiniband/rdma_cm", "rdma_ucm" },
		{ "/dev/infiniband/uverbs*", "ib_uverbs" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		glob_t found;
		int missing = glob(nodes[i].pattern, GLOB_NOSORT, NULL, &found);

		globfree(&found);
		if (missing) {
			report(is_server ? FAILURE : WARNING, "verbs",
			       "there is no %s, so no server can run here", nodes[i].pattern);
			advise("modprobe %s", nodes[i].module);
			return;
		}
	}
	report(GOOD, "verbs", "the device files that a server needs are there");
}

/* The parameter is swiotlb=[SLABS][,AREAS][,force]. What follows "--" is for init. */
static bool swiotlb_is_forced(void)
{
	static const char name[] = "swiotlb=";
	char line[4096], *rest = line, *word;

	read_line(line, sizeof(line), "/proc/cmdline");
	while ((word = strsep(&rest, " \t")) && strcmp(word, "--")) {
		if (strncmp(word, name, strlen(name)))
			continue;
		word += strlen(name);
		if (!strcmp(strrchr(word, ',') ? strrchr(word, ',') + 1 : word, "force"))
			return true;
	}
	return false;
}

/* Memory that a program registers is mapped once, so the adapter would see only a stale copy. */
void check_dma(void)
{
	const char *cause;

	if (!access("/sys/class/misc/sev-guest", F_OK) || !access("/sys/class/misc/tdx_guest", F_OK))
		cause = "this is a confidential guest";
	else if (swiotlb_is_forced())
		cause = "the kernel was booted with swiotlb=force";
	else
		return;
	report(WARNING, "dma", "%s, so all DMA is bounced, and no userspace server can use an adapter",
	       cause);
	advise("run riofsd, and other programs that use librio-server, on another host.");
	advise("Mounts work, through the bounce pool. To size it, boot with swiotlb=N, in units of 2 KiB");
}

void check_fuse(void)
{
	int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	uint32_t no_id = 0;

	if (fd < 0) {
		int err = errno;

		report(WARNING, "fuse", "cannot open /dev/fuse, so riofs cannot mount here: %s",
		       strerror(err));
		advise(err == EACCES ? "run as root" : "modprobe fuse");
		return;
	}
	/* This always fails without a mount, but the errno shows whether passthrough exists. */
	if (ioctl(fd, FUSE_BACKING_CLOSE, &no_id) && (errno == ENOTTY || errno == EOPNOTSUPP)) {
		report(WARNING, "fuse", "this kernel has no FUSE passthrough, so file data takes the daemon");
		advise("boot Linux 6.12 or later, built with CONFIG_FUSE_PASSTHROUGH");
	} else {
		report(GOOD, "fuse", "this kernel has the interface for passthrough");
	}
	close(fd);
}
