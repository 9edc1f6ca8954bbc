// SPDX-License-Identifier: GPL-2.0
/* fs-shutdown MOUNTPOINT: ext4 stops at once, and drops all that is not on its disk. */
#include <err.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include <linux/ext4.h>

int main(int argc, char **argv)
{
	__u32 how = EXT4_GOING_FLAGS_NOLOGFLUSH;

	if (argc != 2)
		errx(2, "usage: fs-shutdown MOUNTPOINT");
	if (ioctl(open(argv[1], O_RDONLY), EXT4_IOC_SHUTDOWN, &how))
		err(1, "%s", argv[1]);
	return 0;
}
