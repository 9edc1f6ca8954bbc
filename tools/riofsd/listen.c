// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netdb.h>

#include "common/address.h"
#include "listen.h"
#include "log.h"
#include "options.h"

/* @host is NULL for all. With TCP, an address that no RDMA device has is no mistake. */
static int listen_at(struct rio_server *server, const char *host)
{
	bool lacks_rdma;
	int err;

	if (options.tcp_port) {
		if (rio_server_listen_tcp(server, host, options.tcp_port,
					  options.tls ? RIO_SERVER_TLS : 0))
			return -1;
		say("listening for TCP on %s, port %u, with%s TLS", host ?: "all addresses",
		    options.tcp_port, options.tls ? " or without" : "out");
	}
	err = rio_server_listen(server, host, options.port);
	lacks_rdma = err == -ENODEV || err == -ENOENT || err == -ENOSYS || err == -EADDRNOTAVAIL;
	if (lacks_rdma && options.tcp_port) {
		say("serving %s over TCP only, until a restart finds RDMA", host ?: "all addresses");
		return 0;
	}
	if (lacks_rdma && !host)
		say("to serve without RDMA, add --tcp");
	return err ? -1 : 0;
}

static int listen_on(struct rio_server *server, const char *text)
{
	struct sockaddr_storage addrs[8];
	char why[512], host[NI_MAXHOST];
	int count = rio_address_resolve(text, options.port, addrs, 8, why, sizeof(why));

	if (count < 0)
		return fail("--listen: %s", why);
	if (((struct sockaddr_in *)addrs)->sin_port != htons(options.port))
		return fail("--listen takes an address alone; give the port with --port");
	for (int i = 0; i < count; i++)
		if (getnameinfo((struct sockaddr *)&addrs[i], sizeof(addrs[i]), host, sizeof(host),
				NULL, 0, NI_NUMERICHOST) ||
		    listen_at(server, host))
			return -1;
	return 0;
}

int listen_everywhere(struct rio_server *server)
{
	if (!options.nr_listen)
		return listen_at(server, NULL);
	for (unsigned int i = 0; i < options.nr_listen; i++)
		if (listen_on(server, options.listen[i]))
			return -1;
	return 0;
}
