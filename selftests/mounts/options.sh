#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The options that an administrator brings along from NFS, and remount.

. "$(dirname "$0")/helpers.sh"

setup() {
	fresh_server
	prepare_helpers noauth,nconnect=1
}

options_now() {
	rioctl mounts --json | jq -r '.mounts[0].options'
}

test_remount_changes_the_flags() {
	mount_with_helpers
	cp /bin/true "$one/program"
	ln -sf program "$one/link"
	exec 5>>"$one/file"
	assert_fails 'open for writing' mount -o remount,ro "$one"
	exec 5>&-
	mount --fstab /tmp/fstab -o remount,ro "$one"
	assert_fails Read-only touch "$one/file"
	mount -o remount,noexec,nosymfollow,suid,sync "$one"
	assert_match "$(options_now)" '^ro,nodev,noexec,relatime,nosymfollow,.*,sync$'
	assert_fails 'levels of symbolic links' cat "$one/link"
	mount -o remount,rw,exec,symfollow,async,nosuid "$one"
	assert_match "$(options_now)" '^rw,nosuid,nodev,relatime,.*actimeo=3$'
	touch "$one/file"
	"$one/link"
}

test_remount_changes_the_settings() {
	mount_with_helpers
	mount -o remount,soft,soft_timeout=0.1,noac "$one"
	mount -o remount,ro "$one"
	assert_match "$(options_now)" ',soft,soft_timeout=0.1,actimeo=0$'
	stat "$one" >/dev/null
	assert_ge "$(calls_of stat "$one")" 1 "the number of calls"
	stop_riofsd KILL
	defer again KILL
	assert_fails Input/output stat "$one"
	mount -o remount,soft,soft_timeout=1,hard "$one"
	assert_match "$(options_now)" ',hard,actimeo=0$'
}

remount_makes_writes_synchronous() {
	mount_client "$one"
	agent app "$one/synchronous-$path" c
	riofs "$source" "$one" -o remount,sync
	does app write 0 text
	assert_eq "$(<"$RIO_EXPORT/synchronous-$path")" text
}
on_both_paths remount_makes_writes_synchronous

test_remount_names_what_cannot_change() {
	mount_with_helpers
	assert_fails '^riofs: nconnect cannot be changed' mount -o remount,ro,nconnect=2 "$one"
	assert_fails '^riofs: key cannot be changed' mount -o remount,key=/etc/passwd "$one"
	assert_fails "unknown option 'sotf'" mount -o remount,sotf "$one"
	assert_fails 'not mounted there' riofs "$source" /tmp -o remount,ro
	assert_match "$(options_now)" ^rw
}

test_nosymfollow_holds_from_the_start() {
	ln -sf /etc/passwd "$RIO_EXPORT/way-out"
	mount_riofs nosymfollow
	assert_fails 'levels of symbolic links' cat "$one/way-out"
	assert_eq "$(readlink "$one/way-out")" /etc/passwd
}

test_bg_returns_and_mounts_when_the_server_comes() {
	stop_riofsd
	defer drop_mount "$one"
	assert_match "$(riofs "$source" "$one" -o noauth,bg 2>&1)" 'trying on in the background'
	! is_mounted "$one" || fail "it is mounted without a server"
	again TERM
	wait_for -t 30 is_mounted "$one"
	echo text >"$one/file"
}

test_retry_keeps_trying_for_so_long() {
	local mounter

	stop_riofsd
	assert_fails 'cannot connect' riofs "$source" "$one" -o noauth,connect_timeout=0,retry=0.01
	defer drop_mount "$one"
	riofs "$source" "$one" -o noauth,connect_timeout=0,retry=1 &
	mounter=$!
	wait_for eval "grep -q nanosleep /proc/\$(pgrep -P $mounter)/stack"
	again TERM
	wait "$mounter"
	echo text >"$one/file"
}

test_a_refused_key_is_not_retried() {
	rioctl keygen "$RIO_TMP/unknown.key" >/dev/null
	assert_fails key riofs "$source" "$one" -o "key=$RIO_TMP/unknown.key,bg"
	assert_fails 'retry must be' riofs "$source" "$one" -o noauth,retry=soon
}

test_files_and_folders_have_their_own_cache_times() {
	mkdir -p "$RIO_EXPORT/folder"
	: >"$RIO_EXPORT/file"
	mount_riofs noleases,acregmin=600,acregmax=0,acdirmin=600
	stat "$one"/{file,folder} >/dev/null
	assert_eq "$(calls_of stat "$one/folder")" 0 "the calls for a folder"
	assert_ge "$(calls_of stat "$one/file")" 1 "the calls for a file"
	remount_riofs noleases,actimeo=600,acdirmax=0
	stat "$one/folder" >/dev/null
	assert_ge "$(calls_of stat "$one/folder")" 1 "the calls for a folder"
}

# lookups_of NAME: how many times two more looks at it ask the server.
lookups_of() {
	[[ -e $one/$1 ]] || true
	: >"$tracing/trace"
	[[ -e $one/$1 ]] || true
	[[ -e $one/$1 ]] || true
	grep -c 'procedure=2 ' "$tracing/trace" || true
}

test_lookupcache_says_which_names_are_cached() {
	need_leases
	: >"$RIO_EXPORT/file"
	trace_event rio_call_start
	mount_riofs lookupcache=all
	assert_eq "$(lookups_of file) $(lookups_of missing)" '0 0'
	remount_riofs lookupcache=pos
	assert_eq "$(lookups_of file) $(lookups_of missing)" '0 2'
	remount_riofs lookupcache=NONE
	assert_eq "$(lookups_of file) $(lookups_of missing)" '2 2'
	assert_fails 'all, positive or none' riofs "$source" /tmp -o noauth,lookupcache=some
}

test_options_of_nfs_are_named_with_what_to_use() {
	local said proto=rdma

	! over_tcp || proto=tcp
	defer drop_mount "$one"
	said=$(riofs "$source" "$one" \
		-o "noauth,proto=$proto,sec=sys,intr,Vers=4.2,timeo=600,rsize=1m" 2>&1)
	assert_eq "$(grep -c NFS <<<"$said")" 3 "the number of options named"
	assert_match "$said" 'Vers is an option of NFS.*timeo is an option of NFS.*use soft,soft_timeout='
	is_mounted "$one"
	assert_fails 'sec=krb5p is an option of NFS.*use key=FILE' riofs "$source" /tmp -o noauth,sec=krb5p
}

test_users_work_with_their_files_when_all_are_squashed() {
	install -d -o 7 /scratch/anonymous
	install -m 600 /dev/null /scratch/anonymous/private
	install -d -m 700 /scratch/anonymous/closed
	printf '%s\n' '[/scratch/anonymous]' 'squash = all' 'anon-uid = 7' >"$RIO_TMP/anonymous.conf"
	RIOFSD=second start_riofsd --no-auth --port 7472 --state "$RIO_TMP/second" \
		--config "$RIO_TMP/anonymous.conf"
	mount_riofs port=7472 "$one" "$RIO_SERVER:/scratch/anonymous"
	! has_passthrough || rioctl restart "$one"
	as_user 1000 sh -ec "cd $one; mkdir d; echo 1 >d/f; echo 2 >>d/f; chmod 600 d/f; mv d/f d/g
		test -w d/g; test ! -r private"
	assert_eq "$(as_user 1001 xargs -a "$one/d/g") $(stat -c %u "$one/d/g")" '1 2 7'
	assert_fails denied as_user 1000 cat "$one/private"
	assert_fails denied as_user 1000 env -C "$one/closed" true
}

tap_main "$@"
