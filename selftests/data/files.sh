#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A file's data as one client and as two see it, while nothing fails.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

# The same file for a second client.
other=/mnt/other/file

setup() {
	start_riofsd
	mount_riofs passthrough,actimeo=600
	mount_riofs passthrough,actimeo=600 "${other%/*}"
}

# fresh SIZE: a new file on the server, filled from seed 1.
fresh() {
	defer rm -f "$file"
	fileop "create $stored" "write 0 $1 1"
}

test_a_program_on_the_mount_runs() {
	local path

	cp /usr/bin/dash "$RIO_MNT/program"
	for path in passthrough nopassthrough; do
		mount_riofs "$path" "/mnt/$path"
		assert_eq "$("/mnt/$path/program" -c 'echo $((6 * 7))')" 42
	done
}

test_direct_io_takes_any_alignment_without_a_bounce() {
	local bounced

	fresh 1
	bounced=$(counter bounced_bytes)
	fileop "open-direct $file" 'skew 1' 'write 3 2100001 2' 'skew 4095' 'read 3 2100001 2' \
		'skew 7 100' 'write 5000 3000 3' 'read 5000 3000 3' \
		'skew 9 5000' 'write 9001 60000 4' 'skew 0 333' 'read 9001 60000 4'
	assert_eq "$(counter bounced_bytes)" "$bounced" bounced_bytes
	fileop "open $stored" 'size 2100004' 'read 0 1 1' 'read 1 2 0' 'read 3 4997 2' \
		'read 5000 3000 3' 'read 8000 1001 2' 'read 9001 60000 4' 'read 69001 2031003 2'
}

test_direct_buffered_and_mapped_io_see_each_other() {
	fresh 512k
	fileop "open $file" 'map 512k' 'load 0 512k 1' 'write 100 200k 2' 'store 300k 10k 3' \
		"open-direct $file" 'read 100 200k 2' 'read 300k 10k 3' \
		'write 1k 400k 4' 'load 1k 400k 4' 'submit 0 8k 5' reap \
		"open $file" 'read 0 8k 5' 'read 8k 393k 4' 'read 401k 111k 1'
}

test_a_direct_read_into_a_mapping_dirties_it() {
	fresh 64k
	fileop "create $RIO_EXPORT/source" 'write 0 64k 2'
	fileop "open $file" 'map 64k' "open-direct $RIO_MNT/source" 'read-into-map 4k 40k' msync
	fileop "open $stored" 'read 0 4k 1' 'read 4k 40k 2' 'read 44k 20k 1'
}

test_a_partial_write_reads_nothing_until_the_rest_is_wanted() {
	fresh 8k
	watch_files
	begin "open $file" 'write 100 10 2' 'write 200 10 3' pause 'read 0 100 1' \
		'read 100 10 2' 'read 110 90 1' 'read 200 10 3' 'read 210 7982 1'
	! traced 'READ offset=0 count=[1-9]' || fail "the write read its page first"
	resume
	finish
}

test_offsets_past_4_gib_and_holes() {
	fresh 1
	fileop "open $file" 'write 5g 10k 2' 'read 4g 8k 0' "open-direct $file" \
		'write 4294967290 12 3' 'size 5368719360'
	fileop "open $other" 'read 4294967290 12 3' 'read 5g 10k 2' 'read 1 5k 0'
}

# in_flight STEP: that step meets writes that the server has taken and not made.
in_flight() {
	local writes=('submit 0 1m 2' 'submit 1m 1m 3' 'submit 2m 100 4')
	local cached=('write 3m 100k 5' 'size 3172k' "$1" reap 'write 4m 10 6' close)

	fresh 1m
	fileop "create $RIO_TMP/local" 'truncate 0' "${writes[@]}" "${cached[@]}"
	begin "open $file" "open-direct $file" 'write 0 1 1' pause "${writes[@]}" swap "${cached[@]}"
	hang_disk
	watch_files
	resume
	await_sent WRITE 4
	! traced 'rio_file_done: .* WRITE|FSETATTR|SETATTR|FALLOCATE' || fail "$(<"$tracing/trace")"
	release_disk
	finish
	cmp "$RIO_TMP/local" "$file"
	cmp "$RIO_TMP/local" "$stored"
}

test_stat_and_truncate_follow_the_writes_in_flight() {
	in_flight 'truncate 1500001'
}

test_a_punched_hole_follows_the_writes_in_flight() {
	in_flight 'punch 1000 3100k'
}

test_a_mapping_is_written_after_its_descriptor_was_closed() {
	fresh 1m
	fileop "open $file" 'map 1m' close 'store 5000 900k 2' unmap
	fileop "open $other" 'read 0 5000 1' 'read 5000 900k 2' 'read 926600 121976 1'
}

# Both clients have cached the old contents.
test_two_clients_write_different_bytes_of_one_page() {
	local first

	fresh 1m
	begin "open $file" 'read 0 1m 1' 'write 10 10 2' 'write 30 10 2' pause close
	first=$job
	fileop "open $other" 'read 40 1000k 1' 'write 0 10 3' 'write 20 10 3' close
	resume "$first"
	finish "$first"
	fileop "open $other" 'read 0 10 3' 'read 10 10 2' 'read 20 10 3' 'read 30 10 2' \
		'read 40 1000k 1'
}

# Reading first makes the folios large, so that these pages share one.
test_two_clients_map_different_pages() {
	fresh 4m
	begin "open $file" 'read 0 4m 1' 'map 4m' 'store 3072k 4k 2' 'store 3080k 4k 2' pause msync
	fileop "open $other" 'map 4m' 'store 3076k 4k 3' msync
	resume
	finish
	fileop "open $stored" 'read 3072k 4k 2' 'read 3076k 4k 3' 'read 3080k 4k 2'
}

# The mapping's owner preempts the server, so it stores again during every write.
test_a_busy_mapping_does_not_keep_the_next_page_stale() {
	local seed

	defer eval "taskset -acp 0-$(($(nproc) - 1)) $(riofsd_pid) >/dev/null"
	taskset -acp 0 "$(riofsd_pid)" >/dev/null
	launcher=(taskset -c 0 chrt --fifo 1)
	for seed in 3 4 5 6; do
		fresh 4m
		begin "open $file" 'read 0 4m 1' 'map 4m' pause 'churn 3072k 8 2'
		resume
		fileop "open $other" "write 3080k 4k $seed" close "open-ro $file" \
			"read 3080k 4k $seed"
		kill -KILL "$job"
		wait_for has_ended "$job"
	done
}

test_an_open_file_sees_others_changes_while_a_write_of_its_own_is_in_flight() {
	local reader brief=/mnt/brief/file

	fresh 1m
	mount_riofs passthrough,actimeo=1 "${brief%/*}"
	begin "open $brief" 'read 0 64k 1' pause 'read 0 64k 3'
	reader=$job
	begin "open-direct $brief" 'write 512k 1 2' pause 'submit 512k 4k 2' reap
	fileop "open $other" 'write 0 64k 3' close
	sleep 1
	hang_disk
	watch_files
	resume
	await_sent WRITE
	resume "$reader"
	wait_for traced 'rio_file_done: .* READ'
	release_disk
	finish "$reader"
	finish
}

test_appends_from_two_clients_stay_whole() {
	local records=() path

	fresh 1
	truncate -s 0 "$file"
	for _ in {1..20}; do
		records+=('write 0 5000 2')
	done
	begin "open-append $file" 'skew 1 700' pause "${records[@]}" close
	resume
	fileop "open-append $other" "${records[@]}" close
	finish
	fileop "create $RIO_TMP/local" 'truncate 0' "open-append $RIO_TMP/local" \
		"${records[@]}" "${records[@]}"
	for path in "$stored" "$file" "$other"; do
		cmp "$RIO_TMP/local" "$path"
	done
}

# With the old mtime put back, neither it nor the size shows the change.
test_the_next_open_sees_a_rewrite_of_the_same_size() {
	local steps=() seed

	fresh 5000
	touch -d @1000000000 "$file"
	fileop "open-ro $other" 'read 0 5000 1'
	fileop "open $file" 'write 0 5000 2'
	touch -d @1000000000 "$file"
	for seed in {3..30}; do
		steps+=("open-ro $other" "read 0 5000 $((seed - 1))" close
			"open $file" "write 0 5000 $seed" close)
	done
	fileop "${steps[@]}"
}

# The advice goes to FUSE's own cache, which asks the daemon to fill it.
test_advice_to_read_ahead_does_no_harm() {
	fresh 1m
	fileop "open $file" 'advise 0 1m' 'write 5 300k 2' 'read 5 300k 2' 'read 400k 624k 1' close
	fileop "open-ro $file" 'advise 0 1m' 'read 5 300k 2' close
}

test_an_unchanged_file_is_read_from_the_cache() {
	local read

	fresh 1m
	outlast_recent_change
	fileop "open $file" 'read 0 1m 1' 'write 5 300k 2' close
	read=$(counter kernel_read_bytes)
	fileop "open-ro $file" 'read 5 300k 2' 'read 400k 624k 1'
	assert_eq "$(counter kernel_read_bytes)" "$read" kernel_read_bytes
}

test_an_open_file_outlives_the_right_to_write_it() {
	local as_user=(setpriv --reuid 1000 --regid 1000 --clear-groups)

	fresh 8k
	chown 1000 "$file"
	launcher=("${as_user[@]}")
	begin "open $file" 'write 0 100 2' pause 'write 100 100 3' 'read 200 7k 1' fsync close
	chmod 0 "$other"
	assert_fails 'Permission denied' "${as_user[@]}" fileop "open $other"
	resume
	finish
	fileop "open $stored" 'read 0 100 2' 'read 100 100 3'
}

test_sync_reaches_the_cache() {
	fresh 1
	begin "open $file" 'write 0 100k 2' pause
	sync
	fileop "open $stored" 'read 0 100k 2'
	resume
	finish
}

need_passthrough
tap_main "$@"
