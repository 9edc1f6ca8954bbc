// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <rio/rpc.h>

#include "server.h"

pid_t server_pid;

void enter_new_folder(void)
{
	char path[] = "/scratch/riofsd-XXXXXX";

	umask(0);
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(mkdtemp(path) && !chmod(path, 0755) && !chdir(path) && !mkdir("export", 0777));
}

void shell(const char *code)
{
	if (system(code))
		errx(1, "failed: %s", code);
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);

	must(fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text) && !close(fd));
}

void write_key(const char *path, char digit, const char *settings)
{
	char secret[2 * RIO_RPC_KEY_SIZE + 1] = "", text[1024];

	memset(secret, digit, sizeof(secret) - 1);
	snprintf(text, sizeof(text), "secret = %s\n%s", secret, settings);
	write_file(path, text);
}

const char *read_file(const char *path)
{
	static char text[65536];
	int fd = open(path, O_RDONLY);
	ssize_t len;

	must(fd >= 0);
	len = read(fd, text, sizeof(text) - 1);
	must(len >= 0 && !close(fd));
	text[len] = '\0';
	return text;
}

int server_said(const char *text)
{
	int count = 0;

	for (const char *at = read_file("log"); (at = strstr(at, text)); at++)
		count++;
	return count;
}

void server_start_limited(unsigned int descriptors, const char *args)
{
	char command[512];

	snprintf(command, sizeof(command), "ulimit -n %u; exec riofsd --state state %s >>log 2>&1",
		 descriptors, args);
	write_file("log", "");
	server_pid = fork();
	must(server_pid >= 0);
	if (!server_pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	wait_until(server_said("exporting ") || waitpid(server_pid, NULL, WNOHANG));
	if (!server_said("exporting "))
		errx(1, "riofsd did not start: %s", read_file("log"));
}

void server_start(const char *args)
{
	server_start_limited(4096, args);
}

int server_stop(int signal)
{
	int status = 0;

	if (server_pid)
		must(!kill(server_pid, signal) && waitpid(server_pid, &status, 0) == server_pid);
	if (status && signal != SIGKILL)
		fputs(read_file("log"), stderr);
	server_pid = 0;
	return status;
}

void server_reload(void)
{
	int before = server_said("reloaded the keys");

	must(!kill(server_pid, SIGHUP));
	wait_until(server_said("reloaded the keys") > before);
}

int server_descriptors(void)
{
	char path[32];
	int count = -2;
	DIR *dir;

	snprintf(path, sizeof(path), "/proc/%d/fd", server_pid);
	dir = opendir(path);
	must(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}
