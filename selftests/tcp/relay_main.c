// SPDX-License-Identifier: GPL-2.0
/* rio-relay PORT TARGET up|down OFFSET: alters that byte of the first connection. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "relay.h"

int main(int argc, char **argv)
{
	static struct relay relay = { .harm = RELAY_FLIP };

	if (argc != 5)
		errx(2, "usage: rio-relay PORT TARGET up|down OFFSET");
	relay.way = strcmp(argv[3], "up") == 0 ? RELAY_UP : RELAY_DOWN;
	relay.at = strtoul(argv[4], NULL, 10);
	relay_open(&relay, strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10));
	relay_run(&relay);
	return 1;
}
