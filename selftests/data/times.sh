#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The times that a program sees after its write are the ones that the file keeps.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

setup() {
	start_riofsd
	mount_riofs nopassthrough,actimeo=600 /mnt/nopassthrough
	! has_passthrough || mount_riofs passthrough,actimeo=600 /mnt/passthrough
}

# fresh NAME: sets $file and $stored.
fresh() {
	file=/mnt/$path/$path-$1 stored=$RIO_EXPORT/$path-$1
	fileop "create $stored" 'write 0 8k 1'
}

times_of() {
	stat -c '%.9Y %.9Z' "$1"
}

clock_has_moved_since() {
	touch "$RIO_TMP/now"
	[[ $(times_of "$RIO_TMP/now") > $1 ]]
}

# keeps TIMES: lets the paused job end in a later clock tick.
keeps() {
	wait_for clock_has_moved_since "$1"
	resume
	finish >/dev/null
	assert_eq "$(times_of "$file")" "$1" "the times after close()"
	assert_eq "$(times_of "$stored")" "$1" "the times on the server"
}

fstat_gives_the_final_times() {
	fresh fstat
	begin "open $file" 'write 0 100 2' times pause close
	keeps "$(<"$RIO_TMP/fileop.$job")"
}
on_both_paths fstat_gives_the_final_times

# Seeking brings attributes into FUSE's cache too.
a_seek_leaves_no_guess_behind() {
	fresh seek
	begin "open $file" 'write 0 3m 2' 'seek-end 3m' times pause close
	keeps "$(<"$RIO_TMP/fileop.$job")"
}
on_both_paths a_seek_leaves_no_guess_behind

a_lookup_leaves_no_guess_behind() {
	fresh lookup
	ln "$stored" "$stored.link"
	begin "open $file" 'write 0 100 2' pause close
	keeps "$(times_of "$file.link")"
}
on_both_paths a_lookup_leaves_no_guess_behind

git_sees_a_clean_checkout() {
	local -x GIT_DIR=$RIO_TMP/$path.git
	local i

	mkdir -p "$RIO_TMP/tree" "/mnt/$path/$path-tree"
	cd "$RIO_TMP/tree"
	for i in {1..100}; do
		echo "$i" >"$i"
	done
	git --work-tree=. init -q
	git --work-tree=. add .
	cd "/mnt/$path/$path-tree"
	git --work-tree=. checkout-index -au
	assert_eq "$(git --work-tree=. diff-files --name-only)" '' "the list of changed files"
}
on_both_paths git_sees_a_clean_checkout

stat_gives_up_on_a_hung_disk() {
	fresh hung
	begin "open $file" 'write 0 1 2' fsync pause 'write 0 64k 2' 'size 64k' 'size 64k' pause close
	hang_disk
	resume
	await_pause "$job"
	release_disk
	resume
	finish
}
in_the_kernel stat_gives_up_on_a_hung_disk

tap_main "$@"
