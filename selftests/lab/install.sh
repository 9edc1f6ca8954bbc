# SPDX-License-Identifier: GPL-2.0
# "make test-install": a new Debian system with systemd, its own kernel and no checkout
# gets the packages. ../package has the cases, and this file the boots.

create_system() {
	local system=$run/tmp/system tmp=/build/runs/${run##*/}/tmp packages name commit

	say "installing the packages on a new Debian system (about three minutes)"
	packages=systemd-sysv,udev,dbus,kmod,procps,iproute2,openssh-server,man-db,initramfs-tools
	packages+=,libpam-systemd,autofs,postgresql,ceph-mon,ceph-osd,ceph-mds
	# What is mounted in the new system must not stay mounted on the host.
	logged system unshare --mount mmdebstrap --variant=apt --include="$packages" \
		--dpkgopt=force-unsafe-io --dpkgopt="$checkout/selftests/package/dpkg.cfg" \
		--customize-hook="${checkout@Q}/selftests/package/customize.sh \"\$1\"" \
		trixie "$system"
	while read -r -u 3 name commit; do
		export_release "$name" "$commit"
		logged system in_root selftests/package/release-deb.sh "$tmp/rio/releases/$name/src" \
			"$commit" "$tmp/system/root/releases/$name"
	done 3< <(grep '^[^#]' "$checkout/selftests/compat/releases")
	logged system in_root selftests/package/disk.sh "$tmp"
	kernel=$run/tmp system_disk=$run/tmp/system.img APPEND='root=/dev/vda rw net.ifnames=0'
}

# system_case CASE [SCRIPT]: the case's own output goes to $record.
system_case() {
	begin_test system "$1"
	guest_run client 600 "/usr/local/selftests/package/${2:-system}.sh -t $1" >&"$record" || status=$?
	problem=$lost
	check_guests true '' >&"$record"
	end_test
}

# systemd would give up on a stuck unit after 90 seconds, and say so.
shut_down() {
	local trouble='FAILED|Failed to|timed out|Timed out|Killing process'

	begin_test system "$1"
	send client 'systemctl poweroff'
	await client 300 >/dev/null || true
	new_kernel_log >"$machine/log" || problem="the kernel reported a bug"
	grep -qa 'reboot: Power down' "$machine/log" || problem=$lost
	! grep -qaE "$trouble" "$machine/log" || problem="systemd reported a failure"
	printf '1..1\n%s 1 %s\n' "${problem:+not }ok" "$1" | cat - "$machine/log" >&"$record"
	problem=
	end_test
	stop_guests
}

test_install() {
	need_host_program qemu-system-x86_64 qemu-system-x86
	need_host_program mmdebstrap mmdebstrap debian-archive-keyring
	prepare_kernel
	new_run
	create_system
	: >"$run/results"

	# These pairs leave the disk as it was.
	system_disk=$system_disk,snapshot=on start_guests rxe 2
	system_case both_hosts_are_upgraded_under_a_database upgrade
	stop_guests

	MEM=${MEM:-4096} system_disk=$system_disk,snapshot=on start_guests rxe 2
	system_case the_manuals_gateways_fail_over gateways
	stop_guests

	start_guests rxe 1
	system_case getting_started_works
	system_case the_service_keeps_what_it_needs
	system_case the_configuration_is_read_as_windows_saves_it
	system_case the_service_waits_for_its_disk_and_keeps_it_busy
	system_case a_restart_keeps_a_removed_file server
	system_case a_restart_keeps_as_many_as_the_manual_says server
	system_case the_file_of_exports_is_awaited_and_reloaded server
	system_case the_readme_gives_the_manuals_commands
	system_case help_is_at_hand
	system_case autofs_mounts_and_expires
	system_case a_mount_outlives_the_login_that_made_it
	shut_down it_shuts_down

	start_guests rxe 1
	system_case fstab_mounts_at_boot
	system_case the_mount_was_there_until_its_user_had_stopped
	system_case a_reader_waits_for_a_dead_server
	shut_down it_shuts_down_with_the_server_dead

	start_guests rxe 1
	system_case the_packages_purge
	system_case make_install_gives_a_mount
	stop_guests
	summarize
}
