// SPDX-License-Identifier: GPL-2.0
/* rioctl doctor: the order of the checks, and those that call the server. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rio/wire.h>

#include "admin.h"
#include "common/escape.h"
#include "common/key.h"
#include "common/proto.h"
#include "doctor.h"
#include "target.h"

/* Larger than any link's MTU, and too large to travel inside a SEND. */
#define LARGE_ECHO (64 << 10)

static bool check_key_file(const char *path)
{
	char why[RIO_KEYFILE_WHY_MAX];
	struct rio_keyfile key;
	struct stat st;

	if (rio_keyfile_load(&key, path, why, sizeof(why))) {
		report(FAILURE, "key", "%s", why);
		advise("copy the server's key file here, or make one for both: rioctl keygen FILE");
		return false;
	}
	if (!stat(path, &st) && S_ISREG(st.st_mode) && st.st_mode & S_IROTH) {
		report(WARNING, "key", "every user can read the key '%s'", key.name);
		advise("chmod 600 FILE, where FILE is %s", RIO_ESCAPED(path));
	} else {
		report(GOOD, "key", "%s holds the key '%s'", RIO_ESCAPED(path), key.name);
	}
	rio_keyfile_clear(&key);
	return true;
}

static void advise_on_connecting(int err, const struct rio_config *config)
{
	bool refused = err == -ENOKEY || err == -EKEYREJECTED || err == -EKEYREVOKED;

	if (err == -ESRCH) {
		advise("install ktls-utils, and: systemctl enable --now tlshd");
	} else if (!refused && config->proto != RIO_PROTO_RDMA) {
		advise("on the server, 'ss -ltn' must list this port, and a firewall must pass it.");
		advise("To start it: riofsd --%s --key FILE DIR",
		       config->proto == RIO_PROTO_TLS ? "tls" : "tcp");
	} else if (!refused) {
		advise("on the server, 'rdma resource show cm_id' must list a LISTEN on this port,");
		advise("and 'rioctl doctor' must pass. To start it: riofsd --key FILE DIR");
		advise("A firewall must pass UDP port 4791 for RoCE, or the port in TCP for iWARP.");
	} else if (config->key_file) {
		advise("give the server this key (riofsd --key FILE, then kill -HUP after a change),");
		advise("or use --no-auth here if it runs with --no-auth");
	} else {
		advise("copy one of the server's key files here, and add: --key FILE");
	}
}

static void check_echoes(const struct target *target, const char *netdev)
{
	size_t large = MIN(LARGE_ECHO, target->max_payload);
	const char *failure;
	uint64_t ns;

	failure = target_echo(target, 64, 1, &ns);
	if (failure) {
		report(FAILURE, "calls", "a small call failed: %s", failure);
		advise("read the server's log, and 'dmesg' here");
		return;
	}
	report(GOOD, "calls", "a small call took %.0f us", ns / 1e3);

	failure = target_echo(target, large, 2, &ns);
	if (!failure) {
		report(GOOD, "calls", "%zu KiB went there and back in %.0f us", large >> 10, ns / 1e3);
		return;
	}
	report(FAILURE, "mtu", "small calls pass, but one of %zu KiB does not: %s", large >> 10,
	       failure);
	advise("both hosts and every switch between them need the same MTU. To try the least:");
	advise("ip link set %s mtu 1500", RIO_ESCAPED(netdev));
}

static void check_server(struct rio *rio, const struct rio_config *config, const char *netdev)
{
	struct target target = { .rio = rio };
	struct rio_session_info info;
	struct rio_error error;
	int err = target_try_open(&target, config, &error);

	if (err) {
		report(FAILURE, "server", "%s", error.text);
		advise_on_connecting(err, config);
		return;
	}
	if (config->key_file)
		report(GOOD, "server", "%s accepts the key, and has proved it too", target.peer);
	else
		report(GOOD, "server", "%s admits clients without a key", target.peer);
	check_echoes(&target, netdev);
	if (!rio_session_query_sized(rio, target.session, &info, sizeof(info)))
		report_traffic_class(&info);
}

/* A host that has no device, and has chosen TCP, lacks nothing. */
static void check_rdma(bool is_server, bool has_tcp)
{
	if (has_tcp && !has_rdma_device()) {
		report(GOOD, "devices", "this host has no RDMA device, and TCP needs none");
		return;
	}
	check_devices();
	check_verbs(is_server);
	check_dma();
}

int doctor_main(int argc, char **argv)
{
	static const struct option_spec options[] = { ADMIN_STATE_OPTION, { } };
	const struct syntax syntax = { "doctor", "[HOST]", 0, 1, { target_options, options } };
	struct rio_config config = target_config(*parse_arguments(&syntax, argc, argv));
	bool is_client = config.server || !access("/sys/module/rio", F_OK), is_server, ready;
	bool has_tcp = false;
	char netdev[IF_NAMESIZE];
	struct rio *rio = NULL;

	setlinebuf(stdout);
	admin_place.port = config.server ? 0 : config.port;
	is_server = check_local_server(is_client, &has_tcp);
	is_client |= !is_server;
	if (is_client)
		rio = check_module();
	else
		report(GOOD, "module", "rio is not loaded, and a server does not need it");
	if (rio)
		has_tcp |= check_sessions(rio);
	check_mounts(rio);
	check_rdma(is_server, config.proto != RIO_PROTO_RDMA || (has_tcp && !config.server));
	check_locked_memory();
	if (is_client)
		check_fuse();

	/* Without a key, the server's refusal still shows that it is there. */
	config.no_auth = !config.key_file;
	ready = config.no_auth || check_key_file(config.key_file);
	if (config.server && check_route(&config, netdev) && ready && rio)
		check_server(rio, &config, netdev);
	rio_close(rio);

	printf("%u ok, %u warned, %u failed\n", nr_reports(GOOD), nr_reports(WARNING),
	       nr_reports(FAILURE));
	return nr_reports(FAILURE) ? EXIT_FAILURE : EXIT_SUCCESS;
}
