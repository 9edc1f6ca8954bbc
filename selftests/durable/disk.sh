# SPDX-License-Identifier: GPL-2.0
# An export whose power can be cut: ext4 that commits nothing of its own accord.

. "${BASH_SOURCE[0]%/*}/../riofs/common.sh"

disk=/scratch/disk
RIO_EXPORT=$disk/export
user=1000

mount_disk() {
	mount -o loop,commit=300,noauto_da_alloc /scratch/image "$disk"
}

# A server with default settings, on a new disk that $user may write to.
serve_new_disk() {
	rm -rf /scratch/image /var/lib/riofsd/*
	modprobe loop
	mkdir -p "$disk"
	mke2fs -q -t ext4 -b 4096 -J size=8 -E lazy_itable_init=0 /scratch/image 192M >/dev/null
	mount_disk
	defer umount "$disk"
	install -d -o "$user" -g "$user" "$RIO_EXPORT"
	sync -f "$disk"
	start_riofsd --no-auth "$RIO_EXPORT"
}

# The server dies, and its host goes on.
crash() {
	restart_riofsd KILL --no-auth "$RIO_EXPORT"
}

cut_power() {
	stop_riofsd KILL
	fs-shutdown "$disk"
	wait_for umount "$disk"
	mount_disk
	restarting=1 start_riofsd --no-auth "$RIO_EXPORT"
}

me() {
	as_user "$user" "$@"
}
