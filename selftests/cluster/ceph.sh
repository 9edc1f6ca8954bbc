# SPDX-License-Identifier: GPL-2.0
# A Ceph cluster of one monitor, one OSD in memory and one MDS, in this guest. Its file system is
# "store". It has no authentication, unless ceph_auth=cephx.

ceph_dir=/tmp/ceph ceph_auth=none
export CEPH_CONF=$ceph_dir/ceph.conf

configure_ceph() {
	cat >"$CEPH_CONF" <<-END
		[global]
		fsid = $1
		mon host = [v2:$RIO_ADDR:3300,v1:$RIO_ADDR:6789]
		auth cluster required = $ceph_auth
		auth service required = $ceph_auth
		auth client required = $ceph_auth
		keyring = $ceph_dir/keyring
		run dir = $ceph_dir
		log file = $ceph_dir/\$name.log
		mon cluster log file = $ceph_dir/cluster.log
		mon data = $ceph_dir/mon
		osd data = $ceph_dir/osd
		mds data = $ceph_dir/mds
		osd objectstore = memstore
		memstore device bytes = $((1 << 30))
		osd pool default size = 1
		osd pool default pg num = 4
		osd pool default pgp num = 4
		osd pool default pg autoscale mode = off
		osd crush chooseleaf type = 0
		osd class load list = ""
		paxos propose interval = 0.05
	END
}

# Ceph's programs make their standard streams nonblocking, so they get none of the test's.
quietly() {
	"$@" </dev/null >>"$ceph_dir/$1.out" 2>&1 || fail "$1 has failed: $(<"$ceph_dir/$1.out")"
}

make_keyring() {
	local name

	for name in mon. osd.0 mds.a client.admin; do
		printf '[%s]\nkey = %s\n' "$name" "$(ceph-authtool --gen-print-key)"
		printf 'caps %s = "allow *"\n' mon mgr osd mds
	done >"$ceph_dir/keyring"
}

# As systemd would. The MDS of Ceph 18.2.7 crashes when it evicts a client whose lookup waits.
keep_running() {
	until "ceph-$1" -f -i "$2" </dev/null >"$ceph_dir/ceph-$1.out" 2>&1; do
		echo "# ceph-$1 has crashed, and starts again:"
		grep -m 2 -E 'Assertion|FAILED|ERROR|Caught' "$ceph_dir/ceph-$1.out" | sed 's/^/#  /' || true
		sleep 0.1
	done >&2
}

end_ceph_daemon() {
	local daemon

	kill -STOP "$1"
	daemon=$(pgrep -P "$1")
	end_process "$1"
	end_process "$daemon"
}

# ceph_daemon KIND ID
ceph_daemon() {
	keep_running "$@" &
	disown $!
	defer end_ceph_daemon $!
}

# The command takes seconds to start, so one run of it gets all the lines.
ceph_commands() {
	printf '%s\n' "$@" | ceph >>"$ceph_dir/commands.out" 2>&1
}

# Until the test ends.
start_ceph() {
	local fsid osd

	fsid=$(</proc/sys/kernel/random/uuid) osd=$(</proc/sys/kernel/random/uuid)
	mkdir -p "$ceph_dir"/{mon,osd,mds}
	defer rm -r "$ceph_dir"
	configure_ceph "$fsid"
	[[ $ceph_auth == none ]] || make_keyring
	quietly ceph-mon --mkfs -i a
	ceph_daemon mon a
	quietly ceph-osd --mkfs -i 0 --osd-uuid "$osd" --no-mon-config
	ceph_commands "osd new $osd 0" 'osd pool create meta' 'osd pool create data' \
		'fs new store meta data' || fail "Ceph was not set up: $(<"$ceph_dir/commands.out")"
	ceph_daemon osd 0
	ceph_daemon mds a
}

# mount_ceph MOUNTPOINT [NETWORK NAMESPACE]: as a Ceph client of its own, like another host's.
mount_ceph() {
	mkdir -p "$1"
	wait_for -t 120 nsenter "--net=${2:-/proc/self/ns/net}" \
		mount -i -t ceph -o noshare,wsync "$RIO_ADDR:6789:/" "$1"
}
