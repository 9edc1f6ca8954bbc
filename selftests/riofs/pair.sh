#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A client and a server on different hosts.

. "$(dirname "$0")/common.sh"

checksums='find . -type f -print0 | sort -z | xargs -0 md5sum'

setup() {
	on_server start_riofsd
}

a_tree_arrives_whole() {
	local tree=/usr/include/rdma

	mount_client "$one"
	cp -r "$tree" "$one/$path"
	dd if=/bin/bash of="$one/$path.big" bs=1M oflag=direct status=none
	assert_eq "$(on_server eval "cd $RIO_EXPORT/$path && $checksums")" \
		"$(cd "$tree" && eval "$checksums")"
	mount_client "$two"
	diff -r "$tree" "$two/$path"
	cmp /bin/bash "$two/$path.big"
}
on_both_paths a_tree_arrives_whole

tap_main "$@"
