// SPDX-License-Identifier: GPL-2.0
/*
 * The list of transports. This is the one place that turns a kind of transport
 * into a client's connection.
 */
#include "rio/hooks.h"
#include "rio/transport.h"

static const struct rio_transport *const rio_transports[] = {
	[RIO_TRANSPORT_RDMA] = &rio_rdma_transport,
	[RIO_TRANSPORT_TCP] = &rio_tcp_transport,
};

/**
 * rio_conn_create() - allocate a connection
 * @config: copied
 *
 * Context: may sleep.
 * Return: the connection, which does nothing until rio_conn_start(), or NULL.
 */
struct rio_conn *rio_conn_create(const struct rio_conn_config *config)
{
	return rio_transports[config->kind]->create(config);
}

/* Undo the start of the first @nr transports. */
static void rio_transports_stop(unsigned int nr)
{
	rio_hooks_exit();
	while (nr--)
		rio_transports[nr]->exit();
}

int __init rio_transport_init(void)
{
	unsigned int i;
	int err;

	rio_hooks_init();
	for (i = 0; i < ARRAY_SIZE(rio_transports); i++) {
		err = rio_transports[i]->init();
		if (err) {
			rio_transports_stop(i);
			return err;
		}
	}
	return 0;
}

void rio_transport_exit(void)
{
	rio_transports_stop(ARRAY_SIZE(rio_transports));
}
