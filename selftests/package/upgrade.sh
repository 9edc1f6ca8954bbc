#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The case of "make test-install" that upgrades two hosts. It runs on the client.

. "$(dirname "$0")/pair.sh"

mnt=/mnt/data
progress=$RIO_TMP/pgbench.log

as_postgres() {
	env -C / setpriv --reuid postgres --regid postgres --init-groups "$@"
}

serve_with_the_first_release() {
	there "set -e; dpkg --purge rio-tools; dpkg -i /root/releases/0.1.0/rio-tools_*.deb
		mkdir /srv/data; cp -a /var/lib/postgresql/*/main /srv/data/db
		rioctl keygen /etc/rio/keys/client.key
		echo EXPORTS=/srv/data >>/etc/rio/riofsd.conf; systemctl enable --now riofsd"
	assert_fails "no command 'restart'" there rioctl restart --help
	there cat /etc/rio/keys/client.key | install -m 600 /dev/stdin /etc/rio/client.key
}

start_database() {
	local programs=(/usr/lib/postgresql/*/bin) settings=(/etc/postgresql/*/main)

	defer cat /tmp/postgres.log
	install -d -o postgres /run/postgresql
	as_postgres "${programs[0]}/pg_ctl" start -w -t 120 -D "${settings[0]}" -l /tmp/postgres.log \
		-o "-c data_directory=$mnt/db -c shared_buffers=1MB -c ssl=off -h ''"
	as_postgres pgbench --initialize --quiet
}

transactions() {
	as_postgres psql -Atc 'select count(*) from pgbench_history'
}

has_more_than() {
	(($(transactions) > $1))
}

work_goes_on() {
	wait_for -t 90 has_more_than $(($(transactions) + 20))
}

daemon_pid() {
	rioctl mounts --json | grep -oP '"pid": \K\d+'
}

upgrade_server() {
	local before

	before=$(there systemctl show -P MainPID riofsd)
	there 'dpkg -i /root/rio-tools_*.deb'
	[[ $(there systemctl show -P MainPID riofsd) != "$before" ]] || fail "riofsd was not restarted"
	there rioctl restart --help >/dev/null
	work_goes_on
}

upgrade_client() {
	local before

	before=$(daemon_pid)
	dpkg -i /root/rio-tools_*.deb
	[[ $(daemon_pid) != "$before" ]] || fail "the daemon was not replaced"
	assert_eq "$(readlink "/proc/$(daemon_pid)/exe")" /usr/sbin/riofs "the daemon's program"
	work_goes_on
}

test_both_hosts_are_upgraded_under_a_database() {
	local load

	connect_hosts
	serve_with_the_first_release
	mkdir "$mnt"
	mount -t riofs "$server:/srv/data" "$mnt" -o key=/etc/rio/client.key
	start_database
	as_postgres pgbench --client 2 --time 3600 >"$progress" 2>&1 &
	load=$!
	work_goes_on

	upgrade_server
	upgrade_client
	upgrade_server

	# That is how pgbench hears that its time is up.
	pkill -ALRM -x pgbench
	wait "$load"
	cat "$progress"
	grep -q '^number of failed transactions: 0 ' "$progress"
	grep -q "^number of transactions actually processed: $(transactions)\$" "$progress"
	assert_eq "$(as_postgres psql -Atc 'select (select sum(abalance) from pgbench_accounts) -
		(select sum(delta) from pgbench_history)')" 0 "what the accounts and their history differ by"
	! grep -E 'ERROR|FATAL|PANIC' /tmp/postgres.log || fail "the database has complained"
}

tap_main "$@"
