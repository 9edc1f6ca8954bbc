#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The cases of "make test-install". ../lab/install.sh gives their order, and reboots.

. "$(dirname "$0")/../lib/lib.sh"

mnt=/mnt/data
export=/srv/data

copy_and_compare() {
	cp -r /usr/share/common-licenses "$mnt/$1"
	diff -r /usr/share/common-licenses "$export/$1"
	assert_match "$(rioctl stat --json)" '"kernel_write_bytes": *[1-9]'
}

test_getting_started_works() {
	assert_match "$(dkms status)" "^rio/.*$(uname -r | tr + .).*: installed"
	assert_fails disabled systemctl is-enabled riofsd
	bash -ex <(grep -v ^apt /root/commands)
	assert_eq "$(findmnt -no FSTYPE "$mnt")" fuse.riofs
	copy_and_compare first
}

test_the_service_keeps_what_it_needs() {
	local before

	before=$(systemctl show -P MainPID riofsd)
	grep -qP '^Seccomp:\t2' "/proc/$before/status"
	setpriv --reuid=1000 --regid=1000 --clear-groups touch "$mnt/mine"
	assert_eq "$(stat -c %u "$export/mine")" 1000 "the owner"

	rioctl keygen /etc/rio/keys/second.key
	systemctl reload riofsd
	wait_for rioctl ping server --key /etc/rio/keys/second.key --count 1

	exec 5>"$mnt/open"
	kill -KILL "$before"
	echo survived >&5
	exec 5>&-
	assert_eq "$(<"$export/open")" survived
}

test_the_configuration_is_read_as_windows_saves_it() {
	local conf=/etc/rio/riofsd.conf

	cp "$conf" "$conf.kept"
	defer eval "mv $conf.kept $conf; systemctl restart riofsd"
	printf '\xef\xbb\xbf# riofsd\r\n\r\n  EXPORTS = "%s" \r\nAUTH="--key /etc/rio/keys"' "$export" >"$conf"
	systemctl restart riofsd
	assert_eq "$(xargs -0 <"/proc/$(systemctl show -P MainPID riofsd)/cmdline")" \
		"/usr/sbin/riofsd --key /etc/rio/keys -- $export"
}

test_the_service_waits_for_its_disk_and_keeps_it_busy() {
	local conf=/etc/rio/riofsd.conf

	cp "$conf" "$conf.kept"
	cp /etc/fstab /etc/fstab.kept
	defer eval "mv $conf.kept $conf; mv /etc/fstab.kept /etc/fstab; systemctl daemon-reload
		systemctl restart riofsd; umount /srv/disk"
	mkdir /srv/disk
	echo 'late /srv/disk tmpfs noauto,_netdev 0 0' >>/etc/fstab
	echo "EXPORTS='$export /srv/disk'" >>"$conf"
	systemctl daemon-reload
	systemctl restart riofsd
	assert_eq "$(findmnt -no SOURCE /srv/disk)" late
	assert_fails busy umount /srv/disk
	assert_match "$(systemctl show -P Before riofsd)" mnt-data.mount
}

test_the_readme_gives_the_manuals_commands() {
	assert_ge "$(wc -l </root/readme-commands)" 5 "the number of commands"
	assert_eq "$(grep -vxFf /root/commands /root/readme-commands || true)" '' "what is not run"
}

test_help_is_at_hand() {
	local name

	for name in riofs riofsd rioctl; do
		assert_match "$(man "$name")" SYNOPSIS
		assert_eq "$($name --version)" "$name $(dpkg-query -Wf '${Version}' rio-tools)"
	done
	assert_match "$(man mount.riofs)" soft_timeout

	# shellcheck source=packaging/completion/rioctl
	. /usr/share/bash-completion/completions/riofsd
	COMP_CWORD=1 _rio_complete rioctl pi
	assert_eq "${COMPREPLY[*]}" ping
	COMP_CWORD=1 _rio_complete riofsd --no-r
	assert_eq "${COMPREPLY[*]}" --no-root-squash
	COMP_WORDS=(rioctl stat --js) COMP_CWORD=2
	_rio_complete rioctl --js
	assert_eq "${COMPREPLY[*]}" --json
}

test_autofs_mounts_and_expires() {
	echo '/auto /etc/auto.riofs --timeout=2' >/etc/auto.master.d/riofs.autofs
	echo "* -fstype=riofs,key=/etc/rio/client.key server:$export/&" >/etc/auto.riofs
	systemctl start autofs
	defer systemctl stop autofs
	diff -r /usr/share/common-licenses /auto/first
	assert_fails 'No such file' ls /auto/missing
	wait_for -t 30 eval '! is_mounted /auto/first'

	exec 5</auto/first/GPL
	systemctl restart autofs
	cmp - /usr/share/common-licenses/GPL <&5
	exec 5<&-
}

# It leaves a service that writes to the mount as the system shuts down.
test_a_mount_outlives_the_login_that_made_it() {
	local login session

	mkdir /mnt/login
	# shellcheck disable=SC2029 # both hosts have the same $export
	ssh server "mount -t riofs server:$export /mnt/login -o key=/etc/rio/client.key &&
		echo \$XDG_SESSION_ID >/run/session && sleep 600" &
	login=$!
	wait_for -t 60 test -s /run/session
	session=$(</run/session)
	loginctl kill-session --signal=KILL "$session"
	wait "$login" && fail "the login has not ended"
	wait_for eval "! systemctl is-active session-$session.scope"
	diff -r /usr/share/common-licenses /mnt/login/first
	rioctl restart /mnt/login

	systemd-run --remain-after-exit -p After=riofsd.service -p RequiresMountsFor=/mnt/login \
		-p ExecStop="/bin/sh -c 'sleep 3; echo goodbye >/mnt/login/last'" true
}

test_the_mount_was_there_until_its_user_had_stopped() {
	assert_eq "$(<"$export/last")" goodbye
}

test_fstab_mounts_at_boot() {
	defer journalctl -b --no-pager -u riofsd -u mnt-data.mount
	assert_eq "$(findmnt -no FSTYPE "$mnt")" fuse.riofs
	diff -r /usr/share/common-licenses "$mnt/first"
	assert_eq "$(stat -c '%G %a' /dev/rio)" 'rio 660'

	mkdir /mnt/auto
	echo "server:$export /mnt/auto riofs key=/etc/rio/client.key,ro,x-systemd.automount" \
		>>/etc/fstab
	systemctl daemon-reload
	systemctl start mnt-auto.automount
	assert_eq "$(</mnt/auto/open)" survived
	assert_fails Read-only touch /mnt/auto/new
	sed -i '$d' /etc/fstab
}

has_a_call() {
	rioctl calls --json | grep -q procedure
}

test_a_reader_waits_for_a_dead_server() {
	systemctl mask --runtime riofsd
	systemctl kill --signal=KILL riofsd
	systemctl stop riofsd
	systemd-run cat "$mnt/never-looked-up"
	wait_for has_a_call
}

test_the_packages_purge() {
	local files file

	umount "$mnt"
	wait_for rmmod rio
	mapfile -t files < <(dpkg -L rio-tools rio-dkms | grep rio)
	assert_ge ${#files[@]} 50 "the number of files"
	dpkg --purge rio-tools rio-dkms
	assert_fails inactive systemctl is-active riofsd
	assert_fails 'not found' modprobe rio
	for file in "${files[@]}" /var/lib/riofsd /var/lib/dkms/rio; do
		[[ ! -e $file || $file == /etc/rio || $file == /etc/rio/keys ]] || fail "$file is left"
	done
}

test_make_install_gives_a_mount() {
	tar -cC /root/installed . | tar -xC / --keep-directory-symlink --no-overwrite-dir
	depmod
	modprobe rio
	bash -ex <(grep -E 'EXPORTS|enable' /root/commands)
	assert_match "$(systemctl show -P ExecStart riofsd)" /usr/local/sbin/riofsd
	mount "$mnt"
	copy_and_compare second
}

tap_main "$@"
