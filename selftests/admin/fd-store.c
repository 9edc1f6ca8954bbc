// SPDX-License-Identifier: GPL-2.0
/*
 * fd-store PIDFILE COMMAND...: the part of systemd that keeps a service's descriptors, as
 * sd_notify(3) and sd_listen_fds(3) describe it. It holds up to $FDSTORE of them, and starts the
 * command again each time that it has ended.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define STORE_MAX	64
#define NAME_SIZE	32
#define FIRST_FD	3
#define HIGH_FD		(FIRST_FD + STORE_MAX)

static struct {
	int fd;
	char name[NAME_SIZE];
} store[STORE_MAX];
static int nr_stored, limit;

static void remove_named(const char *name)
{
	for (int i = nr_stored; i--;) {
		if (strcmp(store[i].name, name))
			continue;
		close(store[i].fd);
		store[i] = store[--nr_stored];
	}
}

/* Any descriptor that is not stored is closed, which is also the answer to a barrier. */
static void take_message(int sock)
{
	char text[512] = "", name[NAME_SIZE] = "stored";
	union {
		struct cmsghdr head;
		char room[CMSG_SPACE(sizeof(int))];
	} control;
	struct iovec iov = { text, sizeof(text) - 1 };
	struct msghdr msg = { .msg_iov = &iov, .msg_iovlen = 1, .msg_control = &control,
			      .msg_controllen = sizeof(control) };
	int fd = -1;

	if (recvmsg(sock, &msg, MSG_CMSG_CLOEXEC) < 0 || msg.msg_flags & MSG_CTRUNC)
		errx(1, "cannot take a message");
	if (msg.msg_controllen)
		memcpy(&fd, CMSG_DATA(&control.head), sizeof(fd));
	if (strstr(text, "FDNAME="))
		sscanf(strstr(text, "FDNAME="), "FDNAME=%31s", name);
	if (strstr(text, "FDSTOREREMOVE=1"))
		remove_named(name);
	if (fd < 0)
		return;
	if (strstr(text, "FDSTORE=1") && nr_stored < limit) {
		store[nr_stored].fd = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_FD);
		memcpy(store[nr_stored++].name, name, sizeof(name));
	}
	close(fd);
}

static void set_number(const char *name, int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", value);
	setenv(name, text, 1);
}

static void run(const char *pid_file, char **argv)
{
	char names[STORE_MAX * NAME_SIZE + 1] = ":", *end = names;
	FILE *file = fopen(pid_file, "we");

	if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file))
		err(1, "%s", pid_file);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int i = 0; i < nr_stored; i++) {
		dup2(store[i].fd, FIRST_FD + i);
		end += sprintf(end, ":%s", store[i].name);
	}
	if (nr_stored) {
		set_number("LISTEN_PID", getpid());
		set_number("LISTEN_FDS", nr_stored);
		setenv("LISTEN_FDNAMES", names + 1, 1);
	}
	execvp(argv[0], argv);
	err(1, "%s", argv[0]);
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int sock = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), status = 0;

	limit = (int)strtol(getenv("FDSTORE") ?: "0", NULL, 10);
	if (argc < 3 || limit > STORE_MAX)
		errx(2, "usage: FDSTORE=N fd-store PIDFILE COMMAND...");
	snprintf(address.sun_path, sizeof(address.sun_path), "%s.notify", argv[1]);
	unlink(address.sun_path);
	if (sock < 0 || bind(sock, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", address.sun_path);
	setenv("NOTIFY_SOCKET", address.sun_path, 1);

	while (!status) {
		struct pollfd fds[] = { { sock, POLLIN, 0 }, { -1, POLLIN, 0 } };
		pid_t child = fork();

		if (!child)
			run(argv[1], argv + 2);
		fds[1].fd = pidfd_open(child, 0);
		if (fds[1].fd < 0)
			err(1, "cannot start %s", argv[2]);
		while (poll(fds, 2, -1) > 0 && fds[0].revents)
			take_message(sock);
		waitpid(child, &status, 0);
		close(fds[1].fd);
	}
	errx(1, "%s ended with the status %#x", argv[2], status);
}
