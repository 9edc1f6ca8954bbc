#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real programs on the mount. "make test-programs" runs this; it takes minutes.

. "$(dirname "$0")/common.sh"

tree=/scratch/tree

# Real files, with the things that archivers have to work for.
setup() {
	mkdir "$tree"
	cp -a /usr/include/{rdma,asm-generic} /etc/{systemd,skel} /usr/bin/{passwd,ping} "$tree"
	ln "$tree/passwd" "$tree/rdma/link"
	mkfifo "$tree/fifo"
	truncate -s 20M "$tree/sparse"
	echo end >>"$tree/sparse"
	setcap cap_net_raw=ep "$tree/ping"
	setfattr -n user.note -v text "$tree/sparse"
	setfacl -m u:1001:rwx,d:g:1002:rx "$tree/skel"
	chown -R 1001:1002 "$tree/asm-generic"
}

start() {
	fresh_server
	mount_client "$one"
}

remount() {
	umount "$one"
	wait_for -t 20 has_ended "$supervisor"
	mount_client "$one"
}

is_same_tree() {
	assert_eq "$(rsync -aHAXnic --modify-window=-1 --delete "$tree/" "$1/")" '' "the differences"
}

tar_and_rsync_copy_everything() {
	local all=(--format=posix --acls --xattrs --xattrs-include='*' --sparse)

	start
	mkdir "$one/tar"
	tar -C "$tree" "${all[@]}" -c . | tar -C "$one/tar" "${all[@]}" -xp
	rsync -aHAX "$tree/" "$one/rsync/"
	remount
	is_same_tree "$one/tar"
	is_same_tree "$one/rsync"
	tar -C "$tree" "${all[@]}" -c . | tar -C "$one/tar" "${all[@]}" -d
}
on_both_paths tar_and_rsync_copy_everything

git_clones_packs_and_checks() {
	local git=(git -c user.name=test -c user.email=test@example.org -c safe.directory='*')

	start
	"${git[@]}" init -q "$one/origin"
	cp -r /usr/include/{rdma,asm-generic} "$one/origin"
	"${git[@]}" -C "$one/origin" add .
	"${git[@]}" -C "$one/origin" commit -qm headers
	"${git[@]}" clone -q "file://$one/origin" "$one/clone"
	echo changed >>"$one/clone/rdma/ib_user_verbs.h"
	"${git[@]}" -C "$one/clone" commit -qam change
	"${git[@]}" -C "$one/clone" gc -q --prune=now
	remount
	"${git[@]}" -C "$one/clone" fsck --full --strict
	assert_eq "$("${git[@]}" -C "$one/clone" status --porcelain)" ''
	assert_eq "$("${git[@]}" -C "$one/clone" rev-list --count HEAD)" 2
}
on_both_paths git_clones_packs_and_checks

a_c_program_builds_and_runs() {
	local build=(make -s -j2 -C "$one" CPPFLAGS=-D_GNU_SOURCE)

	start
	cp "$RIO_SRC"/selftests/riofs/fsdiff* "$one"
	echo "fsdiff: \$(patsubst %.c,%.o,\$(wildcard *.c))" >"$one/Makefile"
	"${build[@]}"
	"${build[@]}" --question
	touch "$one/fsdiff.c"
	! "${build[@]}" --question || fail "make does not see the change"
	assert_fails 'usage: fsdiff' "$one/fsdiff"
}
on_both_paths a_c_program_builds_and_runs

# transactions MOUNTPOINT COUNT: each one reads what the one before it wrote.
transactions() {
	local i

	for ((i = 0; i < $2; i++)); do
		echo "BEGIN IMMEDIATE; UPDATE total SET n = n + 1;"
		echo "INSERT INTO rows SELECT n, '$1', randomblob(3000) FROM total; COMMIT;"
		((i % 5)) || echo '.shell sleep 0.1'
	done | sqlite3 -bail -cmd '.timeout 600000' "$1/db"
}

sqlite_is_written_from_two_mounts() {
	local other

	start
	mount_client "$two"
	sqlite3 "$one/db" 'CREATE TABLE total(n); INSERT INTO total VALUES(0);
		CREATE TABLE rows(n UNIQUE, client, data);'
	transactions "$two" 60 &
	other=$!
	transactions "$one" 60
	wait "$other"
	assert_eq "$(sqlite3 "$RIO_EXPORT/db" 'PRAGMA integrity_check')" ok
	assert_eq "$(sqlite3 "$two/db" 'PRAGMA integrity_check; SELECT count(*), max(n) FROM rows')" \
		$'ok\n120|120'
	assert_ge "$(sqlite3 "$one/db" 'SELECT count(*) FROM rows a, rows b
		WHERE b.n = a.n + 1 AND a.client != b.client')" 2 "the number of handovers"
}
on_both_paths sqlite_is_written_from_two_mounts

# Under emulation, link and symlink each take five minutes to clean up after themselves.
stress_ng_verifies() {
	local name failed=() sizes=(--hdd-bytes 4M --iomix-bytes 4M --fallocate-bytes 4M
		--copy-file-bytes 128M --readahead-bytes 4M --seek-size 4M --dentries 100 --dir-dirs 100
		--dirdeep-inodes 100 --fpunch-bytes 4M --mmap-bytes 4M --mmap-file --msync-bytes 4M)

	start
	for name in ${STRESSORS:-access aiol chmod chown copy-file dentry dir dirdeep fallocate \
		fcntl filename flock fpunch hdd iomix link locka lockf lockofd mknod mmap msync \
		readahead rename seek symlink touch utime xattr}; do
		stress-ng --temp-path "$one" --verify --timeout 2 --quiet "--$name" 2 "${sizes[@]}" ||
			failed+=("$name")
	done
	assert_eq "${failed[*]}" '' "the list of stressors that failed"
}
on_both_paths stress_ng_verifies

tap_main "$@"
