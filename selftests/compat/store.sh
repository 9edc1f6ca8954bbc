#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The daemon's store keeps its version's layout, and no daemon takes over one that it cannot read.

. "$(dirname "$0")/common.sh"

# start AGE: mounts with a copy of that riofs, in the place of which install_riofs puts another.
start() {
	need_takeover
	use_module new
	fresh_server
	install_riofs "$1"
	PATH=$RIO_TMP/bin:$PATH mount_client "$one"
	agent app "$one/file" c
	does app write 0 before,
	does app lock w 2 10
}

install_riofs() {
	install -D "${!1}/bin/riofs" "$RIO_TMP/bin/riofs"
}

mount_is_whole() {
	mount_client "$two"
	agent rival "$two/file"
	gets 'w 2 10' rival lock-test r 0 0
	does app write 7 after
	does app close
	assert_eq "$(<"$RIO_EXPORT/file")" before,after
}

has_a_store() {
	[[ -e $old/src/tools/riofs/store_format.h ]]
}

an_old_daemon_is_replaced_or_named() {
	start old
	install_riofs new
	if has_a_store; then
		rioctl restart "$one"
	else
		assert_match "$(rioctl restart --all)" "$one keeps its daemon"
		assert_match "$(rioctl mounts --json)" '"health": "ok".*"replaceable": false'
		riofs "$RIO_SERVER:$RIO_EXPORT" "$one" -o remount,noexec
	fi
	mount_is_whole
}
for_each_release an_old_daemon_is_replaced_or_named

going_back_leaves_the_mount_whole() {
	start new
	install_riofs old
	rioctl restart "$one" || daemon_logged "$one" 'going back to the earlier program'
	mount_is_whole
}
for_each_release going_back_leaves_the_mount_whole

on_the_old_module_a_crash_ends_the_mount() {
	need_takeover
	use_module old
	has_a_store && skip "this release's module has what a takeover needs"
	fresh_server
	mount_client "$one"
	assert_fails 'rio.ko is of release 0.1.0' rioctl restart "$one"
	kill -KILL "$(daemon_of "$supervisor")"
	wait_for -t 20 has_ended "$supervisor"
	daemon_logged "$one" 'cannot be replaced, as the loaded rio.ko'
	assert_fails 'not connected' stat "$one/file"
}
for_each_release on_the_old_module_a_crash_ends_the_mount

# The version follows the magic.
test_a_store_of_a_later_version_is_refused() {
	start new
	cp --sparse=always "/proc/$supervisor/fd/6" "$RIO_TMP/store"
	assert_eq "$(head -c 8 "$RIO_TMP/store") $(od -An -tu4 -j8 -N4 "$RIO_TMP/store" | xargs)" 'riostore 1'
	printf '\x02' | dd of="$RIO_TMP/store" bs=1 seek=8 conv=notrunc status=none
	assert_fails 'a store of version 2' riofs --resume 6<>"$RIO_TMP/store"
}

tap_main "$@"
