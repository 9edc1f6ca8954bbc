#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel checks a user's rights by the mode and owner that it has. A recall must not keep it
# from getting new ones.

. "$(dirname "$0")/common.sh"

user() {
	setpriv --reuid 1000 --regid 1000 --clear-groups "$@"
}

# start [SERVER OPTION]...: only root may enter the export. Nothing has used $two yet.
start() {
	need_leases
	fresh_server "$@"
	echo text >"$RIO_EXPORT/file"
	chmod 750 "$RIO_EXPORT"
	mount_client "$one" noleases
	mount_client "$two"
	holder=$(daemon_of "$supervisor")
}

# Holds back each reply of $two's daemon, but not what it tells the kernel of a recall.
delay_replies() {
	local task threads=()

	for task in "/proc/$holder/task"/*; do
		[[ $(<"$task/comm") == riofs-recalls ]] || threads+=(-p "${task##*/}")
	done
	rm -f "$RIO_TMP"/{trace,strace}
	strace -e trace=writev -e inject=writev:delay_enter=1s:when=1 -o "$RIO_TMP/trace" \
		"${threads[@]}" 2>"$RIO_TMP/strace" &
	defer end_process $!
	wait_for eval "((\$(grep -c attached $RIO_TMP/strace) == ${#threads[@]} / 2))"
}

# The user's first request, for the root's attributes, is answered after a recall of them.
read_across_a_recall() {
	local reader recalls

	delay_replies
	recalls=$(counter lease_recalls)
	user cat "$two/file" >"$RIO_TMP/text" &
	reader=$!
	wait_for grep -q writev "$RIO_TMP/trace"
	mkdir "$one/new"
	assert_eq "$(counter lease_recalls)" $((recalls + 1)) "the number of recalls"
	wait "$reader"
	assert_eq "$(<"$RIO_TMP/text")" text
}

test_a_new_mount_lets_a_user_in_while_its_root_changes() {
	start
	chmod 755 "$one"
	read_across_a_recall
}

test_a_new_mode_lets_a_user_in_while_the_folder_changes() {
	start
	assert_fails 'Permission denied' user cat "$two/file"
	chmod 755 "$one"
	read_across_a_recall
}

# The recall waits at the server, until the next request has the term renewed.
test_an_idle_mount_goes_by_a_new_mode_at_once() {
	start --lease 2
	assert_fails 'Permission denied' user cat "$two/file"
	wait_for eval '! is_calling recalls'
	sleep 0.5
	chmod 755 "$one"
	assert_eq "$(user cat "$two/file")" text
}

# getfacl would begin with a stat().
acl_of() {
	python3 -c 'import os, sys; print(os.getxattr(sys.argv[1], "system.posix_acl_access"))' "$1"
}

# The new mode leaves the kernel with no timeout for the attributes.
test_an_acl_that_the_kernel_has_is_recalled_without_its_attributes() {
	start
	stat "$two/file" >/dev/null
	setfacl -m u:1000:rw "$one/file"
	stat "$two/file" >/dev/null
	assert_eq "$(acl_of "$two/file")" "$(acl_of "$RIO_EXPORT/file")"
	setfacl -m u:1001:r "$one/file"
	assert_eq "$(acl_of "$two/file")" "$(acl_of "$RIO_EXPORT/file")" "the new ACL"
}

tap_main "$@"
