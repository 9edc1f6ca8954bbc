#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What programs expect of names and attributes. The server squashes root, as by default.

. "$(dirname "$0")/../riofs/common.sh"

# Two clients with default settings, and one that checks each name at each use.
declare -A mounts=([passthrough]=/mnt/kernel [nopassthrough]=/mnt/daemon)
uncached=/mnt/uncached

setup() {
	mkdir -m 777 "$RIO_EXPORT"
	start_riofsd --no-auth "$RIO_EXPORT"
	! has_passthrough || path=passthrough mount_client "${mounts[passthrough]}"
	path=nopassthrough mount_client "${mounts[nopassthrough]}"
	mount_client "$uncached" noac
}

# A new folder of user 1001. It is $a on the case's client, $b on the one without a
# cache, and $disk on the server.
new_folder() {
	local name=${FUNCNAME[1]}.${path:-}

	mnt=${mounts[${path:-nopassthrough}]}
	a=$mnt/$name b=$uncached/$name disk=$RIO_EXPORT/$name
	install -d -o 1001 -g 1001 "$disk"
}

owner() {
	as_user 1001 "$@"
}

stranger() {
	as_user 1002 "$@"
}

# work_in DIR: the owner has a working directory there, and a mount below it.
work_in() {
	owner mkdir -p "$1/below"
	place=$1
	setpriv --reuid 1001 --regid 1001 --clear-groups env -C "$1" sleep infinity &
	worker=$!
	disown $!
	defer end_process $!
	wait_for eval '(is_at_work)'
	mount -t tmpfs "below-$worker" "$1/below"
	defer umount -cl "$1/below"
}

is_at_work() {
	assert_eq "$(readlink "/proc/$worker/cwd")" "$place" "the working directory"
}

is_undisturbed() {
	is_at_work
	grep -qF "below-$worker $place/below " /proc/self/mounts || fail "the mount was detached"
}

test_a_refusal_leaves_the_name_to_others() {
	new_folder
	work_in "$b/job"
	owner sh -c "echo x >$b/file; chmod 666 $b/file; ln -s file $b/link"
	agent a "$b/file" r
	owner readlink "$b/link" >/dev/null
	chmod 700 "$disk"

	assert_fails 'Permission denied' stat "$b/job"
	is_undisturbed
	assert_fails 'Permission denied' stat "$b/job/below"
	assert_fails 'Permission denied' stat -f "$b/job"
	assert_fails 'Permission denied' ls "$b/job"
	assert_fails 'Permission denied' cat "$b/file"
	assert_fails 'Permission denied' touch -c "$b/file"
	assert_fails 'Permission denied' getfattr -d "$b/file"
	assert_fails 'Permission denied' readlink -v "$b/link"
	assert_fails 'Permission denied' unlink "$b/file"
	df >/dev/null 2>&1 || true
	is_undisturbed
	assert_eq "$(readlink "/proc/${agent_pid[a]}/fd/3")" "$b/file"

	owner mv "$b/job" "$b/renamed"
	place=$b/renamed
	assert_fails 'Permission denied' stat "$place"
	is_undisturbed
	owner mv "$b/renamed" "$b/job"
	chmod 755 "$disk"
	stat "$b/job" >/dev/null
}

# This server is the case's own, on another port.
own_server() {
	RIOFSD=own start_riofsd --no-auth --no-root-squash --port 7500 \
		--state "$RIO_TMP/own" "$1"
}

test_a_server_that_is_away_makes_no_name_go() {
	mkdir -p /scratch/own /scratch/other
	chmod 777 /scratch/own
	own_server /scratch/own
	RIO_EXPORT=/scratch/own mount_client "$one" port=7500,actimeo=600,soft,soft_timeout=0.2
	work_in "$one/job"

	RIOFSD=own stop_riofsd KILL
	# This checks even a name that is cached.
	assert_fails 'File exists|Input/output error' mkdir "$one/job"
	is_undisturbed
	assert_fails 'Input/output error' stat "$one/job"
	is_undisturbed

	# Nor does one that is back without the export.
	restarting=1 own_server /scratch/other
	wait_for -t 20 eval "(assert_fails 'Stale file handle' ls $one)"
	assert_fails 'Stale file handle' stat "$one/job"
	assert_fails 'Stale file handle' ls "/proc/$worker/cwd/"
	is_undisturbed
	RIOFSD=own stop_riofsd
	restarting=1 own_server /scratch/own
	wait_for -t 20 stat "$one/job"
}

test_a_rename_that_fails_leaves_its_target() {
	new_folder
	owner mkdir "$a/source"
	owner mkdir "$a/target"
	exec 5<"$a/target"
	owner stat "$a/source" >/dev/null
	rmdir "$disk/source"
	assert_fails 'No such file' owner names-probe rename "$a/source" "$a/target"
	assert_eq "$(readlink /proc/self/fd/5)" "$a/target"
	exec 5<&-
}

test_a_folder_that_was_made_again_is_listed() {
	new_folder
	owner mkdir "$b/out"
	owner touch "$b/out/x"
	owner bash -ec "test -e $a/out/x; exec 5<$a/out; rm -r $b/out; mkdir $b/out; : >$b/out/y
		ls $a/out" >"$RIO_TMP/listing"
	assert_eq "$(<"$RIO_TMP/listing")" y
}

test_a_folder_that_the_server_refuses_does_not_open() {
	new_folder
	chmod 700 "$disk"
	assert_fails 'Permission denied' bash -c ": <$a"
}

what_is_held_outlives_its_name() {
	new_folder
	owner names-held "$disk" "$disk"
	owner names-held "$a" "$a"
}
on_both_paths what_is_held_outlives_its_name

test_what_is_held_outlives_a_removal_elsewhere() {
	new_folder
	owner names-held "$b" "$disk"
}

test_a_file_that_the_server_forgot_is_not_taken_for_removed() {
	new_folder
	touch "$disk/file"
	names-probe forgotten "$b/file"
}

test_a_handle_is_refused_or_lasts() {
	has_passthrough || skip "FUSE cannot refuse handles before Linux 6.9"
	new_folder
	touch "$disk/file"
	names-probe handle "$a/file" "$mnt"
}

test_a_32_bit_program_lists_a_folder() {
	command -v names-list32 >/dev/null || skip "only x86-64 builds a 32-bit program"
	new_folder
	names-probe open-each "$disk" 600
	assert_eq "$(owner names-list32 "$a")" 602
}

# keep_open FILE: the owner does, for writing.
keep_open() {
	setpriv --reuid 1001 --regid 1001 --clear-groups sh -c "exec sleep infinity 5<>$1" &
	disown $!
	defer end_process $!
	wait_for test -L "/proc/$!/fd/5"
}

# with_capability MODE: makes the owner's file $f, which is $disk/$f on the server.
with_capability() {
	f=file$((++files))
	install -o 1001 -g 1001 -m "$1" /dev/null "$disk/$f"
	setcap cap_net_raw+p "$disk/$f"
}

has_none() {
	assert_eq "$(getcap "$disk/$f")" '' "the capabilities of $f"
}

a_change_clears_capabilities() {
	local files=0

	new_folder
	with_capability 755
	owner sh -c "echo x >>$a/$f"
	has_none
	assert_eq "$(<"$disk/$f")" x
	with_capability 777
	stranger sh -c "echo x 1<>$a/$f"
	has_none
	with_capability 777
	stranger names-probe truncate "$a/$f"
	has_none
	with_capability 555
	owner chgrp 1001 "$a/$f"
	has_none
	with_capability 755
	owner sh -c "exec 5<>$a/$f; chmod 555 $a/$f; echo x >&5"
	has_none
	with_capability 775
	chgrp 65534 "$disk/$f"
	setcap cap_net_raw+p "$disk/$f"
	stranger echo x 1<>"$a/$f"
	has_none
	with_capability 777
	echo x 1<>"$a/$f"
	has_none
}
on_both_paths a_change_clears_capabilities

test_only_a_change_clears_capabilities() {
	local files=0

	new_folder
	with_capability 755
	keep_open "$a/$f"
	assert_fails 'not permitted' owner setfattr -x security.capability "$a/$f"
	assert_fails 'not permitted' setfattr -x security.capability "$a/$f"
	assert_match "$(getcap "$disk/$f")" cap_net_raw
}

a_stranger_cannot_clear_setuid() {
	new_folder
	install -o 1001 -g 1001 -m 4755 /dev/null "$disk/file"
	keep_open "$a/file"
	assert_fails 'not permitted' stranger names-probe chown-nothing "$a/file"
	exec 5<"$a/file"
	assert_fails 'not permitted' stranger names-probe chown-nothing "$a/file"
	exec 5<&-
	assert_fails 'not permitted' names-probe chown-nothing "$a/file"
	assert_eq "$(stat -c %a "$disk/file")" 4755
	owner names-probe chown-nothing "$a/file"
	assert_eq "$(stat -c %a "$disk/file")" 755

	# Whoever is handed a descriptor may write, and that does clear it.
	install -o 1001 -g 1001 -m 4757 /dev/null "$disk/passed"
	stranger echo x 1<>"$a/passed"
	assert_eq "$(stat -c '%a %s' "$disk/passed")" '757 2'
}
on_both_paths a_stranger_cannot_clear_setuid

# Root's write keeps setuid, but its chown() does not.
test_root_clears_what_it_would_on_a_disk() {
	local file=/scratch/own/file

	mkdir -p /scratch/own
	own_server /scratch/own
	RIO_EXPORT=/scratch/own mount_client "$one" port=7500
	install -m 4755 /dev/null "$file"
	setcap cap_net_raw+p "$file"
	exec 5<>"$one/file"
	echo x >&5
	assert_eq "$(stat -c %a "$file")$(getcap "$file")" 4755
	assert_fails 'not permitted' eval "stranger names-probe chown-nothing $one/file 5>&-"
	names-probe chown-nothing "$one/file"
	assert_eq "$(stat -c %a "$file")" 755
	chmod 4755 "$one/file"
	stranger echo x >&5
	assert_eq "$(stat -c %a "$file")" 755
	exec 5>&-
}

a_mapping_sees_a_file_grow() {
	new_folder
	owner names-probe map-growing "$a/file" "$b/file"
}
on_both_paths a_mapping_sees_a_file_grow

a_time_set_after_a_store_stays() {
	new_folder
	owner sh -c "echo x >$a/file"
	owner names-probe map-then-set-time "$a/file"
	assert_eq "$(stat -c '%Y' "$disk/file") $(<"$disk/file")" '1000 A'
}
on_both_paths a_time_set_after_a_store_stays

host_files_are_below() {
	local used

	used=$(host_files)
	echo "the host has $used files open"
	((used < $1))
}

test_a_closed_file_holds_nothing_of_the_hosts() {
	local before

	need_passthrough
	path=passthrough new_folder
	names-probe open-each "$disk" 500
	before=$(host_files)
	owner names-probe open-each "$a" 500
	wait_for -t 2 host_files_are_below $((before + 250))
}

no_file_is_active() {
	rioctl stat --json | jq -e '.gauges.active_files == 0'
}

# A close that waits for others would keep the space of a file that is removed meanwhile.
test_each_large_file_is_closed_by_itself() {
	local before holder

	need_passthrough
	path=passthrough new_folder
	truncate -s 2M "$disk"/{1..30}
	chmod 666 "$disk"/*
	perl -e 'open $f[@f], "+<", $_ or die for @ARGV; $0 = "holding"; sleep' "$a"/{1..30} &
	holder=$!
	defer end_process "$holder"
	wait_for grep -q ^holding "/proc/$holder/comm"
	before=$(counter calls)
	end_process "$holder"
	wait_for -t 2 counter_reaches calls $((before + 30))
}

cached_kib() {
	awk '$1 == "Cached:" { print $2 }' /proc/meminfo
}

cached_is_below() {
	assert_le "$(cached_kib)" "$1" "the page cache"
}

test_a_closed_file_keeps_its_cache_until_it_is_removed() {
	local before

	need_passthrough
	path=passthrough new_folder
	truncate -s 8M "$disk/file"
	outlast_recent_change
	cat "$a/file" >/dev/null
	wait_for no_file_is_active
	before=$(counter kernel_read_bytes)
	cat "$a/file" >/dev/null
	assert_eq "$(counter kernel_read_bytes)" "$before" "the count of bytes read"
	# The server's copy goes from the cache too.
	before=$(cached_kib)
	owner rm "$a/file"
	wait_for eval "(cached_is_below $((before - 12288)))"
}

# stack_overlays DIR: an overlay of $a, and another of that.
stack_overlays() {
	mkdir -p "$1"/{empty,first,second}
	mount -t overlay overlay -o "lowerdir=$a:$1/empty" "$1/first"
	defer umount "$1/first"
	assert_eq "$(<"$1/first/file")" seen
	mount -t overlay overlay -o "lowerdir=$1/first:$1/empty" "$1/second" || return
	defer umount "$1/second"
	assert_eq "$(<"$1/second/file")" seen
}

overlays_stack_as_the_manual_says() {
	new_folder
	echo seen >"$disk/file"
	if [[ $path == nopassthrough ]]; then
		stack_overlays "$RIO_TMP/overlays"
	else
		mark_kernel_log
		! stack_overlays "$RIO_TMP/overlays" || fail "the manual's limit has gone"
		kernel_logged 'stacking depth exceeded'
	fi
}
on_both_paths overlays_stack_as_the_manual_says

# A module without CONFIG_RIO_FUSE is stood in for by the errno of its stub.
test_a_module_without_backing_files_is_named() {
	local trace=$RIO_TMP/trace mount=(riofs --foreground "$RIO_SERVER:$RIO_EXPORT") count

	need_passthrough
	mkdir -p "$one"
	# The leak checker cannot run under a tracer.
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
	# The first mount fails, after the request for backing files.
	strace -o "$trace" -e trace=ioctl,mount -e inject=mount:error=EIO "${mount[@]}" "$one" \
		-o noauth 2>/dev/null || true
	count=$(grep '^ioctl' "$trace" | grep -n -m1 '0xb9, 0x40,' | cut -d: -f1)
	assert_fails 'built without CONFIG_RIO_FUSE' strace -o "$trace" -e trace=ioctl \
		-e "inject=ioctl:error=EOPNOTSUPP:when=$count" "${mount[@]}" "$one" -o noauth,passthrough
}

tap_main "$@"
