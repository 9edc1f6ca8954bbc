# SPDX-License-Identifier: GPL-2.0
# The Debian root. Compilers run in it on the host, and guests boot a copy.

# need_host_program PROGRAM PACKAGE...
need_host_program() {
	! command -v "$1" >/dev/null || return 0
	command -v apt-get >/dev/null || die "$1 is missing: install it (Debian calls it $2)"
	say "installing ${*:2} on this host"
	locked "$cache/root.lock" logged host sh -c "$apt_install" - "${@:2}"
}

apt_install='apt-get update && DEBIAN_FRONTEND=noninteractive \
	apt-get -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@"'

# logged NAME COMMAND...: shows the command's output only if it fails.
logged() {
	local log=$cache/$1.log

	"${@:2}" >"$log" 2>&1 </dev/null || {
		tail -n 30 "$log" >&2
		die "set-up failed; all of the output is in $log"
	}
}

# Runs a command in the root, with the checkout at /src, its build tree at
# /build and the cache at /cache. Its mounts and its children end with it.
in_root() {
	setpriv --pdeathsig KILL unshare --mount --pid --fork --kill-child \
		"$lab/enter-root.sh" "$cache" "$checkout" "$tree" "${SHARE:-}" "$@"
}

create_root() {
	say "creating a Debian trixie root in $cache/root (about two minutes)"
	rm -rf "$cache"/root{,.new,.img}
	logged root mmdebstrap --variant=important --dpkgopt=force-unsafe-io \
		--include="$*" trixie "$cache/root.new"
	mkdir "$cache"/root.new/{src,build,cache,share,scratch,rio}
	# No package may start a service on the host.
	printf '#!/bin/sh\nexit 101\n' >"$cache/root.new/usr/sbin/policy-rc.d"
	chmod +x "$cache/root.new/usr/sbin/policy-rc.d"
	mv "$cache/root.new" "$cache/root"
}

# Prints those of its arguments that the root does not have yet.
missing_packages() {
	: >>"$cache/root.packages"
	printf '%s\n' "$@" | grep -vxFf "$cache/root.packages" || true
}

install_packages() {
	local missing

	[[ -d $cache/root ]] || rm -f "$cache/root.packages"
	mapfile -t missing < <(missing_packages "$@")
	((${#missing[@]})) || return 0

	if [[ -d $cache/root ]]; then
		say "adding ${missing[*]} to the root"
		logged root in_root sh -c "$apt_install" - "${missing[@]}"
	else
		create_root "$@"
	fi
	printf '%s\n' "${missing[@]}" >>"$cache/root.packages"
}

prepare_root() {
	local wanted

	read -ra wanted <<<"$(grep -v '^#' "$lab/packages" | tr '\n' ' ') ${PACKAGES:-}"
	[[ -d $cache/root ]] || need_host_program mmdebstrap mmdebstrap debian-archive-keyring
	[[ -d $cache/root && ! $(missing_packages "${wanted[@]}") ]] ||
		locked "$cache/root.lock" install_packages "${wanted[@]}"
	[[ -d $cache/source/6.12 ]] || locked "$cache/source.lock" fetch_source
}

# Under emulation a disk is several times quicker than a shared folder. Running
# guests keep the image that they opened.
make_root_image() {
	local size

	[[ ! $cache/root.img -nt $cache/root.packages ]] || return 0
	say "making the guests' root disk"
	size=$(du -sm "$cache/root" | cut -f1)
	rm -f "$cache/root.img.new"
	logged root in_root mke2fs -t ext4 -O ^has_journal,^metadata_csum \
		-E assume_storage_prezeroed=1 -d /cache/root /cache/root.img.new "$((size + 2048))M"
	mv "$cache/root.img.new" "$cache/root.img"
}
