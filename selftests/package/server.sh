#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The cases of "make test-install" for riofsd.service. They start from the mount and the
# server of system.sh's getting_started_works, and leave both as they were.

. "$(dirname "$0")/../lib/lib.sh"

mnt=/mnt/data
conf=/etc/rio/riofsd.conf
exports=/etc/rio/exports.conf

stored() {
	systemctl show -P NFileDescriptorStore riofsd
}

journal_has() {
	journalctl -b --no-pager -u riofsd | grep -F -e "$1"
}

# read_back DESCRIPTOR: from the server, not from this host's cache.
read_back() {
	dd if="/proc/$BASHPID/fd/$1" iflag=direct status=none
}

test_a_restart_keeps_a_removed_file() {
	exec 5<>"$mnt/temporary"
	echo before >&5
	sync "$mnt/temporary"
	rm "$mnt/temporary"
	systemctl restart riofsd
	echo between >&5
	systemctl restart riofsd
	echo after >&5
	assert_eq "$(read_back 5 | xargs)" 'before between after'
	assert_eq "$(stored)" 0 'what is left in the store'
	assert_match "$(rioctl clients --files --interval 0)" 'writes .*\(removed\)'
	exec 5>&-
}

test_a_restart_keeps_as_many_as_the_manual_says() {
	local fds=() fd n

	ulimit -n 4096
	for ((n = 0; n < 1024; n++)); do
		exec {fd}<>"$mnt/many.$n"
		fds+=("$fd")
	done
	rm "$mnt"/many.*
	systemctl restart riofsd
	wait_for journal_has 'took over 1024 of 1024'
	for fd in "${fds[0]}" "${fds[1023]}"; do
		echo kept >&"$fd"
		assert_eq "$(read_back "$fd")" kept
	done
}

test_the_file_of_exports_is_awaited_and_reloaded() {
	local pid

	cp "$conf" "$conf.kept"
	cp /etc/fstab /etc/fstab.kept
	defer eval "mv $conf.kept $conf; mv /etc/fstab.kept /etc/fstab; rm $exports
		systemctl daemon-reload; systemctl restart riofsd; umount /srv/late; systemctl reset-failed"
	mkdir -p /srv/late /srv/broken /srv/added
	printf '%s\n' 'late /srv/late tmpfs noauto,_netdev 0 0' \
		'broken /srv/broken tmpfs noauto,no-such-option 0 0' >>/etc/fstab
	printf '%s\n' '[/srv/late]' 'mount-point = yes' '[/srv/broken]' 'mount-point = yes' >"$exports"
	echo "OPTIONS='--config $exports'" >>"$conf"
	systemctl daemon-reload
	systemctl restart riofsd
	pid=$(systemctl show -P MainPID riofsd)
	assert_eq "$(findmnt -no SOURCE /srv/late)" late
	wait_for journal_has 'line 3: cannot export /srv/broken'

	printf '%s\n' '[/srv/added]' 'subfolder = .' >"$exports"
	systemctl reload riofsd
	wait_for journal_has 'no longer exporting /srv/late'
	assert_eq "$(rioctl exports server --key /etc/rio/client.key | cut -d' ' -f1 | xargs)" \
		'/srv/data /srv/added'
	assert_eq "$(systemctl show -P MainPID riofsd)" "$pid"
	assert_match "$(rioctl doctor || true)" 'ok +riofsd: .* serves 2 export'
}

tap_main "$@"
