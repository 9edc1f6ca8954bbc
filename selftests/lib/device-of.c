// SPDX-License-Identifier: GPL-2.0
/* rio-device-of ADDRESS: prints the RDMA device that rdma_cm binds this local address to. */
#include <err.h>
#include <netdb.h>
#include <stdio.h>

#include <rdma/rdma_cma.h>

int main(int argc, char **argv)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	struct addrinfo *address;
	struct rdma_cm_id *id;

	if (argc != 2 || getaddrinfo(argv[1], NULL, &hints, &address))
		errx(2, "give one IP address");
	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		err(1, "cannot use rdma_cm");
	if (rdma_bind_addr(id, address->ai_addr))
		err(1, "cannot bind to %s", argv[1]);
	/* The wildcard and loopback addresses bind to no device. */
	if (!id->verbs)
		errx(1, "%s belongs to no single device", argv[1]);
	puts(ibv_get_device_name(id->verbs->device));
	rdma_destroy_id(id);
	freeaddrinfo(address);
	return 0;
}
