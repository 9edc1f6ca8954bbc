#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel checks a user's rights by the mode and owner that it has. A recall must not keep it
# from getting new ones.

. "$(dirname "$0")/common.sh"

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

# delay SYSCALL HOW: in the threads of $two's daemon, but for the one that obeys recalls.
delay() {
	local task threads=()

	# This starts a term, and the threads, but asks for no attributes.
	python3 -c 'import os, sys; os.listxattr(sys.argv[1])' "$two"
	wait_for is_calling recalls
	for task in "/proc/$holder/task"/*; do
		[[ $(<"$task/comm") == riofs-recalls ]] || threads+=(-p "${task##*/}")
	done
	rm -f "$RIO_TMP"/{trace,strace}
	strace -e "trace=$1" -e "inject=$1:$2" -o "$RIO_TMP/trace" "${threads[@]}" \
		2>"$RIO_TMP/strace" &
	tracer=$!
	defer end_process "$tracer"
	wait_for eval "((\$(grep -c attached $RIO_TMP/strace) == ${#threads[@]} / 2))"
}

is_replying() {
	grep -q writev "$RIO_TMP/trace"
}

has_a_lease() {
	(($(server_counter leases)))
}

# read_across_a_recall WHEN: the user's first request, for the root's attributes, is answered after
# a recall of them.
read_across_a_recall() {
	local reader recalls

	recalls=$(counter lease_recalls)
	as_user 1000 cat "$two/file" >"$RIO_TMP/text" &
	reader=$!
	wait_for "$1"
	mkdir "$one/new"
	assert_eq "$(counter lease_recalls)" $((recalls + 1)) "the number of recalls"
	end_process "$tracer"
	wait "$reader"
	assert_eq "$(<"$RIO_TMP/text")" text
}

test_a_new_mount_lets_a_user_in_while_its_root_changes() {
	start
	chmod 755 "$one"
	delay writev delay_enter=60s
	read_across_a_recall is_replying
}

test_even_if_the_recall_overtakes_its_lease() {
	start
	chmod 755 "$one"
	delay ioctl delay_exit=1s
	read_across_a_recall has_a_lease
}

# With a second look the kernel comes to trust the old mode.
test_a_new_mode_lets_a_user_in_while_the_folder_changes() {
	start
	assert_fails 'Permission denied' as_user 1000 cat "$two/file"{,}
	chmod 755 "$one"
	delay writev delay_enter=60s
	read_across_a_recall is_replying
}

# The recall waits at the server, until the next request has the term renewed.
test_an_idle_mount_goes_by_a_new_mode_at_once() {
	start --lease 2
	assert_fails 'Permission denied' as_user 1000 cat "$two/file"{,}
	wait_for eval '! is_calling recalls'
	sleep 0.5
	chmod 755 "$one"
	assert_eq "$(as_user 1000 cat "$two/file")" text
}

test_a_reply_that_is_written_after_its_term_is_recalled() {
	local looker recalls

	start
	recalls=$(($(counter lease_recalls) + $(counter lease_resets)))
	stat "$two" >/dev/null
	sleep 1.1
	delay writev delay_enter=60s
	stat "$two" >/dev/null &
	looker=$!
	wait_for is_replying
	kill -STOP "$holder"
	defer kill -CONT "$holder"
	chmod 755 "$one"
	sleep 0.5
	kill -CONT "$holder"
	wait_for eval "((\$(counter lease_recalls) + \$(counter lease_resets) > $recalls))"
	end_process "$tracer"
	wait "$looker"
	assert_eq "$(stat -c %a "$two")" 755 "the mode"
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
