# SPDX-License-Identifier: GPL-2.0
# Mounting through mount(8), which looks for its helpers in /sbin alone.

. "${BASH_SOURCE[0]%/*}/../leases/common.sh"

source=$RIO_SERVER:$RIO_EXPORT

# prepare_helpers OPTIONS: for the line of /tmp/fstab.
prepare_helpers() {
	mkdir -p "$one" /tmp/sbin
	ln -s "$(command -v mount.riofs)" "$(command -v riofs)" /tmp/sbin
	cp -L /usr/sbin/mount.fuse /tmp/sbin
	echo "$source $one riofs $1 0 0" >/tmp/fstab
}

mount_with_helpers() {
	mount --bind /tmp/sbin /usr/sbin
	defer umount /usr/sbin
	defer drop_mount "$one"
	mount --fstab /tmp/fstab "$one"
}
