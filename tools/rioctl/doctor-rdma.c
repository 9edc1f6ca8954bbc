// SPDX-License-Identifier: GPL-2.0
/* The doctor's checks of RDMA devices, their addresses and the route, all from sysfs. */
#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <rio/wire.h>

#include "common/address.h"
#include "common/escape.h"
#include "common/proto.h"
#include "doctor.h"

#define DEVICES "/sys/class/infiniband/"

/* The Ethernet MTU that holds RoCE's largest packet: 4096 bytes and its headers. */
#define ROCE_FULL_MTU 4200

struct port {
	char device[64];
	unsigned int number;
	char state[32];
	char netdev[IF_NAMESIZE];
	bool roce;
};

static bool has_gid_on(const struct port *port, const char *netdev)
{
	char pattern[160], name[IF_NAMESIZE + 1];
	bool found = false;
	glob_t gids;

	snprintf(pattern, sizeof(pattern), DEVICES "%s/ports/%u/gid_attrs/ndevs/*", port->device,
		 port->number);
	glob(pattern, GLOB_NOSORT, NULL, &gids);
	for (size_t i = 0; !found && i < gids.gl_pathc; i++)
		found = read_line(name, sizeof(name), "%s", gids.gl_pathv[i]) && !strcmp(name, netdev);
	globfree(&gids);
	return found;
}

/* An InfiniBand port's GIDs name no interface, so look for IPoIB ones on the same adapter. */
static bool serves(const struct port *port, const char *netdev)
{
	char index[16];

	if (read_line(index, sizeof(index), DEVICES "%s/device/net/%s/dev_port", port->device, netdev) &&
	    !port->roce && strtoul(index, NULL, 10) + 1 == port->number)
		return true;
	return has_gid_on(port, netdev) || (!port->roce && !strcmp(port->netdev, netdev));
}

/* On Linux 6.1 an iWARP port's GID names no interface, but starts with its MAC address. */
static void find_by_mac(struct port *port, const char *path)
{
	struct if_nameindex *all = if_nameindex();
	char gid[48] = "", mac[32], want[32];

	read_line(gid, sizeof(gid), "%s/gids/0", path);
	snprintf(want, sizeof(want), "%.2s:%.2s:%.2s:%.2s:%.2s:%.2s", gid, gid + 2, gid + 5, gid + 7,
		 gid + 10, gid + 12);
	for (const struct if_nameindex *each = all; each && each->if_name; each++) {
		read_line(mac, sizeof(mac), "/sys/class/net/%s/address", each->if_name);
		if (!port->netdev[0] && !strcmp(mac, want))
			snprintf(port->netdev, sizeof(port->netdev), "%s", each->if_name);
	}
	if (all)
		if_freenameindex(all);
}

static void describe_port(struct port *port, const char *path)
{
	char text[32];

	*port = (struct port){ };
	sscanf(path, DEVICES "%63[^/]", port->device);
	port->number = strtoul(strrchr(path, '/') + 1, NULL, 10);
	read_line(text, sizeof(text), "%s/state", path);
	sscanf(text, "%*s %31s", port->state);
	read_line(port->netdev, sizeof(port->netdev), "%s/gid_attrs/ndevs/0", path);
	if (!port->netdev[0])
		read_line(port->netdev, sizeof(port->netdev), DEVICES "%s/parent", port->device);

	read_line(text, sizeof(text), "%s/link_layer", path);
	port->roce = !strcmp(text, "Ethernet");
	read_line(text, sizeof(text), DEVICES "%s/node_type", port->device);
	port->roce &= !strstr(text, "RNIC");
	if (strstr(text, "RNIC") && !port->netdev[0])
		find_by_mac(port, path);
}

static size_t list_ports(struct port **ports)
{
	glob_t found;
	size_t count;

	glob(DEVICES "*/ports/*", 0, NULL, &found);
	count = found.gl_pathc;
	*ports = resize(NULL, count, sizeof(**ports));
	for (size_t i = 0; i < count; i++)
		describe_port(&(*ports)[i], found.gl_pathv[i]);
	globfree(&found);
	return count;
}

static struct ifaddrs *list_addresses(void)
{
	struct ifaddrs *addresses;

	if (getifaddrs(&addresses))
		die("cannot list this host's addresses: %s", strerror(errno));
	return addresses;
}

/* Returns the length of the IP address in @addr, which is at *@bytes, or 0. */
static size_t ip_of(const struct sockaddr *addr, const void **bytes)
{
	if (addr && addr->sa_family == AF_INET) {
		*bytes = &((const struct sockaddr_in *)addr)->sin_addr;
		return sizeof(struct in_addr);
	}
	if (addr && addr->sa_family == AF_INET6) {
		*bytes = &((const struct sockaddr_in6 *)addr)->sin6_addr;
		return sizeof(struct in6_addr);
	}
	return 0;
}

/* An IPv4 alias has a label such as eth0:1. */
static void name_interface(char netdev[IF_NAMESIZE], const struct ifaddrs *address)
{
	snprintf(netdev, IF_NAMESIZE, "%.*s", (int)strcspn(address->ifa_name, ":"), address->ifa_name);
}

/* Finds an interface of @port's that has more than a link-local address. */
static bool find_addressed(const struct port *port, char netdev[IF_NAMESIZE])
{
	struct ifaddrs *addresses = list_addresses();
	bool found = false;

	for (const struct ifaddrs *each = addresses; each && !found; each = each->ifa_next) {
		const void *ip;
		size_t len = ip_of(each->ifa_addr, &ip);

		name_interface(netdev, each);
		if (len && (len == sizeof(struct in_addr) || !IN6_IS_ADDR_LINKLOCAL(ip)))
			found = serves(port, netdev);
	}
	freeifaddrs(addresses);
	return found;
}

static void check_mtu(const struct port *port, const char *netdev)
{
	char mtu[16];

	read_line(mtu, sizeof(mtu), "/sys/class/net/%s/mtu", netdev);
	if (!port->roce || strtoul(mtu, NULL, 10) >= ROCE_FULL_MTU) {
		report(GOOD, "mtu", "%s on %s", mtu, RIO_ESCAPED(netdev));
		return;
	}
	report(WARNING, "mtu", "%s on %s is too small for RoCE's packets of 4 KiB, which costs speed",
	       mtu, RIO_ESCAPED(netdev));
	advise("if every host and switch allows it: ip link set %s mtu 9000", RIO_ESCAPED(netdev));
}

static bool is_active(const struct port *port)
{
	return !strcmp(port->state, "ACTIVE");
}

static void report_inactive(enum verdict verdict, const struct port *port)
{
	report(verdict, "port", "%s/%u is %s", RIO_ESCAPED(port->device), port->number, port->state);
	if (!strcmp(port->state, "INIT"))
		advise("the fabric has no subnet manager; on one host: systemctl start opensm");
	else
		advise("check the cable, and: ip link set %s up",
		       port->netdev[0] ? RIO_ESCAPED(port->netdev) : "INTERFACE");
}

/* A port that cannot be used gets the verdict @unusable. */
static void check_port(const struct port *port, enum verdict unusable)
{
	const char *device = RIO_ESCAPED(port->device);
	char netdev[IF_NAMESIZE];

	if (!is_active(port)) {
		report_inactive(unusable, port);
	} else if (!find_addressed(port, netdev)) {
		report(unusable, "address", "%s/%u has no IP address, and so no GID to connect from",
		       device, port->number);
		if (port->netdev[0])
			advise("ip address add ADDRESS/PREFIX dev %s", RIO_ESCAPED(port->netdev));
		else
			advise("modprobe ib_ipoib; ip address add ADDRESS/PREFIX dev ib0; ip link set ib0 up");
	} else {
		report(GOOD, "port", "%s/%u is active, with an address on %s", device, port->number,
		       RIO_ESCAPED(netdev));
		check_mtu(port, netdev);
	}
}

static void advise_soft_rdma(const char *netdev)
{
	advise("load the adapter's driver, or add a software device, of one kind on both hosts:");
	advise("modprobe rdma_rxe && rdma link add rxe0 type rxe netdev %s", RIO_ESCAPED(netdev));
	advise("modprobe siw && rdma link add siw0 type siw netdev %s", RIO_ESCAPED(netdev));
}

bool has_rdma_device(void)
{
	struct port *ports;
	size_t count = list_ports(&ports);

	free(ports);
	return count;
}

void check_devices(void)
{
	enum verdict unusable = FAILURE;
	char netdev[IF_NAMESIZE];
	struct port *ports;
	size_t count = list_ports(&ports);

	if (!count) {
		report(FAILURE, "devices", "this host has no RDMA device");
		advise_soft_rdma("INTERFACE");
		advise("or do without: riofsd --tcp, mount -o proto=tcp, rioctl doctor --proto tcp");
	}
	for (size_t i = 0; i < count; i++)
		if (is_active(&ports[i]) && find_addressed(&ports[i], netdev))
			unusable = WARNING;
	for (size_t i = 0; i < count; i++)
		check_port(&ports[i], unusable);
	free(ports);
}

/* Connecting a datagram socket looks the route up, and sends nothing. */
static int find_source(const struct sockaddr_storage *server, struct sockaddr_storage *source)
{
	int fd = socket(server->ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), err = 0;
	socklen_t len = sizeof(*source);

	if (fd < 0)
		return errno;
	if ((source->ss_family && bind(fd, (struct sockaddr *)source, len)) ||
	    connect(fd, (const struct sockaddr *)server, len) ||
	    getsockname(fd, (struct sockaddr *)source, &len))
		err = errno;
	close(fd);
	return err;
}

static void find_interface(const struct sockaddr_storage *source, char netdev[IF_NAMESIZE])
{
	struct ifaddrs *addresses = list_addresses();
	const void *wanted = NULL, *ip = NULL;
	size_t len = ip_of((const struct sockaddr *)source, &wanted);

	snprintf(netdev, IF_NAMESIZE, "lo");
	for (const struct ifaddrs *each = addresses; each; each = each->ifa_next)
		if (len && ip_of(each->ifa_addr, &ip) == len && !memcmp(ip, wanted, len))
			name_interface(netdev, each);
	freeifaddrs(addresses);
}

static bool check_interface(const char *server, const char *netdev)
{
	struct port *ports;
	size_t count = list_ports(&ports), i = 0;
	bool usable;

	while (i < count && !serves(&ports[i], netdev) && strcmp(ports[i].netdev, netdev))
		i++;
	usable = i < count && is_active(&ports[i]);
	if (i < count) {
		report(usable ? GOOD : FAILURE, "route", "%s is reached through %s, on %s/%u%s", server,
		       RIO_ESCAPED(netdev), RIO_ESCAPED(ports[i].device), ports[i].number,
		       usable ? "" : ", which is not active");
	} else {
		report(FAILURE, "route", "%s is reached through %s, which has no RDMA device", server,
		       RIO_ESCAPED(netdev));
		advise("name the server by an address on the RDMA network. Failing that,");
		advise_soft_rdma(netdev);
	}
	free(ports);
	return usable;
}

static bool check_address(const char *host, const struct rio_config *config,
			  char netdev[IF_NAMESIZE])
{
	struct sockaddr_storage server, source = { };
	char why[512], text[RIO_ADDRESS_TEXT_MAX];
	int err;

	if (rio_address_resolve(host, rio_proto_port(config->proto, config->port, config->tcp_port),
				&server, 1, why, sizeof(why)) < 0 ||
	    (config->source && rio_address_resolve(config->source, 0, &source, 1, why, sizeof(why)) < 0)) {
		report(FAILURE, "name", "%s", why);
		return false;
	}
	rio_address_format(&server, text);
	err = find_source(&server, &source);
	if (err) {
		report(FAILURE, "route", "there is no route to %s: %s", text, strerror(err));
		advise("check the address, or: ip route add NETWORK/PREFIX dev INTERFACE");
		return false;
	}
	find_interface(&source, netdev);
	if (config->proto == RIO_PROTO_RDMA)
		return check_interface(text, netdev);
	report(GOOD, "route", "%s is reached through %s", text, RIO_ESCAPED(netdev));
	return true;
}

/* Checks each address of the server. @netdev is set to the interface of the last good one. */
bool check_route(const struct rio_config *config, char netdev[IF_NAMESIZE])
{
	char *rest = strdupa(config->server), each[IF_NAMESIZE];
	bool usable = false;

	while (rest) {
		if (check_address(strsep(&rest, ","), config, each)) {
			memcpy(netdev, each, IF_NAMESIZE);
			usable = true;
		}
	}
	return usable;
}
