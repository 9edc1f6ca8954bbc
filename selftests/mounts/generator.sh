#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The dependencies that riofsd.service gets from riofsd.conf and from fstab.

. "$(dirname "$0")/../lib/lib.sh"

setup() {
	cd "$RIO_TMP" || return
	mkdir -p rio
	sed "s|@SYSCONFDIR@|$PWD|; s|@PREFIX@/sbin/||" "$RIO_SRC/packaging/riofsd-generator.in" \
		>generator
	mkdir -p bin
	# shellcheck disable=SC2016 # the stand-in expands it
	printf '#!/bin/sh\necho "systemd ${SYSTEMD:-257} (test)"\n' >bin/systemctl
	chmod +x bin/systemctl
	PATH=$PWD/bin:$PATH
	: >fstab
}

# generated KEY: its values, with "|" between them. The configuration is on standard input.
generated() {
	cat >rio/riofsd.conf
	rm -rf out
	mkdir out
	SYSTEMD_FSTAB=$PWD/fstab sh generator "$PWD/out"
	sed -n "s/^$1=//p" out/riofsd.service.d/*.conf | paste -sd'|'
}

test_the_shipped_configuration_needs_no_mount() {
	assert_eq "$(generated WantsMountsFor <"$RIO_SRC/packaging/riofsd.conf.in")" ''
}

test_each_export_needs_its_mounts() {
	assert_eq "$(generated WantsMountsFor <<-'END'
		EXPORTS=/overridden
		EXPORTS="/srv/data '/srv/old data' \
		/srv/100%
		/srv/last/"
		#EXPORTS="/commented"
		OPTIONS="--state /other"
	END
	)" '"/srv/data"|"/srv/old data"|"/srv/100%%"|"/srv/last"'
}

test_the_configuration_is_read_as_windows_saves_it() {
	assert_eq "$(printf '\xef\xbb\xbf# riofsd\r\n  EXPORTS = "/a" \r\nAUTH=""' |
		generated WantsMountsFor)" '"/a"'
	assert_eq "$(printf 'EXPORTS=/a /b\r\n' | generated WantsMountsFor)" '"/a"|"/b"'
}

test_the_exports_of_the_file_need_their_mounts() {
	printf '%s\n' '["/srv/my data"]' '[/home]' 'read-olny = yes' '[/home key a]' 'subfolder = a' \
		>'my exports'
	assert_eq "$(printf '%s\n' EXPORTS=/a "OPTIONS=\"--port 7 --config '$PWD/my exports'\"" |
		generated WantsMountsFor)" '"/a"|"/srv/my data"|"/home"|"/home/a"'
	assert_eq "$(printf '%s\n' EXPORTS=/a OPTIONS=--config=/missing | generated WantsMountsFor)" '"/a"'
}

test_an_older_systemd_requires_them() {
	assert_eq "$(echo EXPORTS=/a | SYSTEMD=252 generated RequiresMountsFor)" '"/a"'
}

test_a_link_is_followed_to_the_disk() {
	ln -s /disk/data link
	assert_eq "$(echo "EXPORTS='$PWD/link'" | generated WantsMountsFor)" '"/disk/data"'
}

test_the_server_comes_before_riofs_mounts_and_no_others() {
	printf '%s\n' 'server:/a /mnt/my\040data riofs noauth' '#server:/a /mnt/old riofs noauth' \
		'/dev/sdb /srv ext4 _netdev' 'far:/b /mnt/far fuse.riofs noauth' >fstab
	assert_eq "$(echo EXPORTS=/srv | generated Before)" 'mnt-my\x20data.mount|mnt-far.mount'
	assert_eq "$(echo EXPORTS=/mnt/far/x | generated Before)" 'mnt-my\x20data.mount'
}

tap_main "$@"
