#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# riofs works with every mix of an old and a new module, daemon and server.

. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/../dev/abandoned.sh"

reference=/scratch/reference

# What the server stored, which would show a field that the two sides read differently.
describe() (
	cd "$1" || exit
	find . \( -type d -printf '%p %M %U:%G\n' \) -o -printf '%p %M %U:%G %n %s %l\n' | sort
	find . -type f -print0 | sort -z | xargs -0r md5sum
)

# The release's own differential test asks for no more than the release gave.
# With this seed, each kind of operation succeeds at least once in a short run.
agrees_with_ext4() {
	rm -rf "$reference"
	mkdir "$reference" "$1/$2"
	from old fsdiff "$reference" "$1/$2" 2 1200
	diff <(describe "$reference") <(describe "$RIO_EXPORT/$2")
}

locks_carry_data() {
	agent a "$one/locked" c
	agent b "$two/locked"
	does a lock w 3 10
	does a flock w
	gets 'w 3 10' b lock-test r 0 0
	gets EAGAIN b flock r
	tell b lock-wait w 5 1
	does a write 0 text
	does a lock u
	hear b ok
	gets text b read 0
	does a close
	# A close releases its flock in the background.
	wait_for answers ok b flock w
	does b close
}

the_AGE_module_AGE_daemon_and_AGE_server_work() {
	use_module "$1"
	from "$3" fresh_server
	runs_from "$3" "$(riofsd_pid)"
	# Where the kernel can, a mount that fell back to the daemon's path must fail.
	from "$2" mount_client "$one" "$(! has_passthrough || echo passthrough)"
	runs_from "$2" "$supervisor"
	from "$2" mount_client "$two" nopassthrough
	locks_carry_data
	agrees_with_ext4 "$one" kernel
	# The module has no part in the daemon's path beyond what programs.sh covers.
	[[ $1 != "$2" ]] || agrees_with_ext4 "$two" daemon
}
for_each_release the_AGE_module_AGE_daemon_and_AGE_server_work old old new
for_each_release the_AGE_module_AGE_daemon_and_AGE_server_work new new old
for_each_release the_AGE_module_AGE_daemon_and_AGE_server_work old new new
for_each_release the_AGE_module_AGE_daemon_and_AGE_server_work old new old
for_each_release the_AGE_module_AGE_daemon_and_AGE_server_work new old new
for_each_release the_AGE_module_AGE_daemon_and_AGE_server_work new old old
for_each_release the_AGE_module_AGE_daemon_and_AGE_server_work grown old new

changes_by_an_AGE_client_recall_leases() {
	use_module new
	fresh_server
	from "$1" mount_client "$one" actimeo=600
	runs_from "$1" "$supervisor"
	mount_client "$two" actimeo=600
	echo old >"$one/file"
	[[ $(<"$two/file") == old && ! -e $two/backup ]]
	mv "$one/file" "$one/backup"
	echo new >"$one/file"
	assert_eq "$(<"$two/file") $(<"$two/backup")" 'new old'
	counter_reaches lease_recalls 2
}
for_each_release changes_by_an_AGE_client_recall_leases old

the_new_daemon_polls_the_AGE_module_for_abandoned_calls() {
	use_module "$1"
	fresh_server
	abandoned_calls_are_not_overtaken
	(($(listings_by riofs))) || fail "the daemon never listed the calls"
}
for_each_release the_new_daemon_polls_the_AGE_module_for_abandoned_calls old

tap_main "$@"
