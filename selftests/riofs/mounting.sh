#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Mounting: options as people type them, and one line for each thing that can be wrong.

. "$(dirname "$0")/common.sh"

source=$RIO_SERVER:$RIO_EXPORT

setup() {
	fresh_server
	mkdir -p "$one" "$RIO_EXPORT/a, b"
	echo hello >"$RIO_EXPORT/a, b/file"
}

# refused REGEX ARGUMENT...
refused() {
	local output

	! output=$(riofs "${@:2}" 2>&1) || fail "riofs ${*:2} succeeded"
	assert_match "$output" "^riofs: .*$1" "the message of riofs ${*:2}"
	[[ $output != *$'\n'* ]] || fail "riofs ${*:2} said more than one line: $output"
	[[ $(</proc/self/mounts) != *fuse.riofs* ]] || fail "riofs ${*:2} left a mount"
}

mount_options() {
	findmnt -no OPTIONS "$one"
}

test_a_wrong_address_is_named() {
	refused '192\.0\.2\.99.*(route|reach|answer|resolve)' "192.0.2.99:$RIO_EXPORT" "$one" \
		-o noauth,connect_timeout=0
}

test_a_closed_port_is_named() {
	refused ':7999.*(listen|refused)' "$source" "$one" -o noauth,port=7999,connect_timeout=0.2
}

test_a_wrong_source_is_named() {
	local from=("$one" -o 'noauth,connect_timeout=0') address

	refused "source: bad address '': it names no host" "$source" "${from[@]}" -o source
	refused 'source: .*four numbers' "$source" "${from[@]}" -o source=192.0.2
	refused 'source: .*cannot have a port' "$source" "${from[@]}" -o "source=$RIO_ADDR:9"
	refused 'from an IPv6 source' "$source" "${from[@]}" -o "source=$RIO_ADDR6"
	refused 'check the source address, 203.0.113.9$' "$source" "${from[@]}" -o source=203.0.113.9
	! over_tcp || return 0

	# The first address is on an interface without RDMA, and the others are not this host's.
	ip link add plain0 up type dummy
	defer ip link delete plain0
	ip address add 203.0.113.1/24 dev plain0
	for address in 203.0.113.1 203.0.113.2; do
		refused 'source address is not on an RDMA' "$source" "${from[@]}" -o "source=$address"
	done
	refused 'source address is not on an RDMA' "[$RIO_SERVER6]:$RIO_EXPORT" "${from[@]}" \
		-o source=2001:db8:99::1
}

test_a_missing_export_is_named() {
	refused '/etc: .*does not export' "$RIO_SERVER:/etc" "$one" -o noauth
	refused '/none: .*does not exist' "$source/none" "$one" -o noauth
}

test_a_missing_key_is_named() {
	refused '/tmp/none.key.*No such file' "$source" "$one" -o key=/tmp/none.key
	refused 'key=FILE, or -o noauth' "$source" "$one"
	refused 'exclude each other' "$source" "$one" -o key=k,noauth
}

test_only_a_kernel_without_passthrough_hears_of_the_daemons_path() {
	local lines=0

	if ! has_passthrough; then
		lines=1
		refused 'cannot mount with passthrough' "$source" "$one" -o noauth,passthrough
	fi
	path='' mount_client "$one"
	assert_eq "$(<"$one/a, b/file")" hello
	assert_eq "$(grep -c 'daemon will carry' "$RIO_TMP/riofs-${one##*/}.log" || true)" "$lines"
}

test_wrong_arguments_are_named() {
	refused 'is not HOST:DIR' "$RIO_SERVER:export" "$one" -o noauth
	refused '/mnt/none: No such file' "$source" /mnt/none -o noauth
	refused 'Not a directory' "$source" /etc/passwd -o noauth
	refused "unknown option 'sotf'" "$source" "$one" -o noauth,sotf
	refused "unknown option 'a\\\\x0ab'" "$source" "$one" -o $'noauth,a\nb'
	refused "port must be a number from 1 to 65535, not '70000'" "$source" "$one" -o port=70000
	refused "actimeo must be .* not '-1'" "$source" "$one" -o noauth,actimeo=-1
	refused "nconnect must be .* not ''" "$source" "$one" -o noauth,nconnect
	refused "tos must be a number from 0 to 255, not '0x100'" "$source" "$one" -o noauth,tos=0x100
	refused "ack_timeout must be .* 0 to 31, not '32'" "$source" "$one" -o noauth,ack_timeout=32
	refused 'noauth takes no value' "$source" "$one" -o noauth=no
	refused 'no effect without soft' "$source" "$one" -o noauth,soft_timeout=5
	refused "unexpected argument 'soft'" "$source" "$one" -o noauth, soft
}

test_options_work_as_people_type_them() {
	defer drop_mount "$one"
	riofs -o ' NoAuth, ro,,' "$source//a, b/" "$one/" \
		-o $'defaults,_netdev,x-systemd.automount,Port = '"$RIO_PORT"$',soft,soft-timeout=2min,nconnect=2\r'
	assert_eq "$(<"$one/file")" hello
	assert_eq "$(findmnt -no FSTYPE,SOURCE "$one")" "fuse.riofs $source//a, b/"
	assert_fails 'Read-only' touch "$one/new"
	assert_eq "$(rioctl stat --json | jq -c '.sessions[-1] | [.label, .lanes]')" "[\"$one\",2]"
}

test_an_ipv6_address_works_with_and_without_brackets() {
	local host

	for host in "[$RIO_SERVER6]" "$RIO_SERVER6"; do
		mount_riofs '' "$one" "$host:$RIO_EXPORT"
		assert_eq "$(<"$one/a, b/file")" hello
		umount "$one"
	done
}

# mount(8) looks for its helpers in /sbin alone.
test_mount_8_runs_the_helper() {
	mkdir -p /tmp/sbin
	ln -sf "$(command -v mount.riofs)" /tmp/sbin
	echo "$source $one riofs noauth,_netdev,nofail,noexec,suid 0 0" >/tmp/fstab
	mount --bind /tmp/sbin /usr/sbin
	defer umount /usr/sbin
	defer drop_mount "$one"

	mount --fake -t riofs "$source" "$one" -o noauth
	! is_mounted "$one" || fail "a fake mount was made"
	mount --fstab /tmp/fstab "$one"
	assert_match "$(mount_options)" '^rw,nodev,noexec,'
	umount "$one"
	mount -s -t riofs "$source" "$one" -o "noauth,vers=3,source=$RIO_ADDR,tos=0,ack_timeout=18"
	assert_match "$(mount_options)" '^rw,nosuid,nodev,'
}

test_only_the_right_key_mounts() {
	rioctl keygen /tmp/Right.key --read-only
	rioctl keygen /tmp/wrong.key
	RIOFSD=keyed start_riofsd --port 7472 --key /tmp/Right.key "$RIO_EXPORT"
	refused 'key' "$source" "$one" -o port=7472,key=/tmp/wrong.key
	refused 'key' "$source" "$one" -o port=7472,noauth
	mount_riofs port=7472,key=/tmp/Right.key
	assert_eq "$(<"$one/a, b/file")" hello
	assert_match "$(mount_options)" '^ro,'
}

test_a_mount_waits_for_a_server_that_is_starting() {
	local mounter

	defer drop_mount "$one"
	riofs "$source" "$one" -o noauth,port=7473,connect_timeout=60 &
	mounter=$!
	wait_for eval 'rioctl stat --json | jq -e ".sessions[] | select(.peer | endswith(\":7473\")).error != 0"'
	RIOFSD=late start_riofsd --port 7473 --no-auth "$RIO_EXPORT"
	wait "$mounter"
	assert_eq "$(<"$one/a, b/file")" hello
	umount "$one"
}

test_sigterm_unmounts() {
	mount_client "$one"
	[[ -d $one ]]
	kill "$supervisor"
	wait_for has_ended "$supervisor"
	! is_mounted "$one" || fail "the mount is still there"
}

test_a_missing_module_is_named() {
	wait_for rmmod rio
	defer modprobe rio
	refused 'module is not loaded' "$source" "$one" -o noauth
}

test_a_host_without_rdma_is_named() {
	need_rdma
	stop_riofsd
	remove_rdma_device
	refused '[Nn]o RDMA device' "$source" "$one" -o noauth,connect_timeout=0
}

tap_main "$@"
