#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two servers with share-locks on one CephFS, and a client of each. "make test-cluster" runs this.

. "$(dirname "$0")/../riofs/common.sh"
. "$(dirname "$0")/ceph.sh"

# serve_ceph NAME PORT MOUNTPOINT
serve_ceph() {
	local conf=$RIO_TMP/$1.conf RIO_EXPORT=/mnt/ceph-$1/export

	mount_ceph "${RIO_EXPORT%/*}"
	install -d -m 777 "$RIO_EXPORT"
	printf '%s\n' "[$RIO_EXPORT]" 'share-locks = yes' >"$conf"
	RIOFSD=riofsd-$1 start_riofsd --no-auth --port "$2" --config "$conf"
	mount_client "$3" "port=$2"
}

setup() {
	start_ceph
	serve_ceph first 7501 "$one"
	serve_ceph second 7502 "$two"
}

test_record_locks_conflict() {
	two_agents
	does a lock r 20 10
	does a lock w 0 20
	gets 'w 0 20' b lock-test r 15 1
	does a lock u 5 5
	does a lock r 15 5
	does b lock w 5 5
	does b lock r 15 15
	gets EAGAIN b lock r 10 1
	gets EAGAIN a lock w 15 1
	tell b lock-wait w
	is_silent b
	does a close
	hear b ok
}

test_flock_conflicts() {
	two_agents
	does a flock r
	does b flock r
	gets EAGAIN b flock w
	does a flock w
	gets EAGAIN b flock r
	does a flock r
	does b flock r
}

# rows MOUNTPOINT COUNT: each transaction reads what the one before it wrote.
rows() {
	local i

	for ((i = 0; i < $2; i++)); do
		echo "BEGIN IMMEDIATE; INSERT INTO rows SELECT count(*), '$1' FROM rows; COMMIT;"
		echo '.shell sleep 0.1'
	done | as_user 1000 sqlite3 -bail -cmd '.timeout 120000' "$1/db"
}

test_sqlite_is_written_through_both() {
	local other

	as_user 1000 sqlite3 "$one/db" 'CREATE TABLE rows(n UNIQUE, client)'
	rows "$two" 30 &
	other=$!
	rows "$one" 30
	wait "$other"
	assert_eq "$(sqlite3 -readonly "$two/db" 'PRAGMA integrity_check; SELECT count(*) FROM rows')" \
		$'ok\n60'
	assert_ge "$(sqlite3 -readonly "$one/db" 'SELECT count(*) FROM rows a, rows b
		WHERE b.n = a.n + 1 AND a.client != b.client')" 2 "the number of handovers"
}

tap_main "$@"
