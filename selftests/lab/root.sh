# SPDX-License-Identifier: GPL-2.0
# The Debian root. Compilers run in it on the host, and guests boot a copy.

# Debian's cross compilers conflict with gcc-multilib, so they have a root of their own.
choose_root() {
	if [[ ${KERNEL:?} == arm64 ]]; then
		root=$cache/root-arm64 root_packages=$lab/arm64.packages
		root_options=(--variant=apt '--architectures=amd64,arm64')
	else
		root=$cache/root root_packages=$lab/packages root_options=(--variant=important)
	fi
}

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
		"$lab/enter-root.sh" "$root" "$cache" "$checkout" "$tree" "${SHARE:-}" "$@"
}

create_root() {
	say "creating a Debian trixie root in $root (about two minutes)"
	rm -rf "$root"{,.new,.img}
	logged "${root##*/}" mmdebstrap "${root_options[@]}" --dpkgopt=force-unsafe-io \
		--include="$*" trixie "$root.new"
	mkdir "$root".new/{src,build,cache,share,scratch,rio}
	# No package may start a service on the host.
	printf '#!/bin/sh\nexit 101\n' >"$root.new/usr/sbin/policy-rc.d"
	chmod +x "$root.new/usr/sbin/policy-rc.d"
	mv "$root.new" "$root"
}

# Prints those of its arguments that the root does not have yet.
missing_packages() {
	: >>"$root.packages"
	printf '%s\n' "$@" | grep -vxFf "$root.packages" || true
}

install_packages() {
	local missing

	[[ -d $root ]] || rm -f "$root.packages"
	mapfile -t missing < <(missing_packages "$@")
	((${#missing[@]})) || return 0

	if [[ -d $root ]]; then
		say "adding ${missing[*]} to the root"
		logged "${root##*/}" in_root sh -c "$apt_install" - "${missing[@]}"
	else
		create_root "$@"
	fi
	printf '%s\n' "${missing[@]}" >>"$root.packages"
}

prepare_root() {
	local wanted more=${PACKAGES:-}

	# An arm64 guest does not boot this root, and gets PACKAGES in its own.
	[[ $KERNEL != arm64 ]] || more=
	read -ra wanted <<<"$(grep -v '^#' "$root_packages" | tr '\n' ' ') $more"
	[[ -d $root ]] || need_host_program mmdebstrap mmdebstrap debian-archive-keyring
	[[ -d $root && ! $(missing_packages "${wanted[@]}") ]] ||
		locked "$root.lock" install_packages "${wanted[@]}"
	[[ -d $cache/source/6.12 ]] || locked "$cache/source.lock" fetch_source
}

# pack_root FOLDER: makes the guests' disk of a folder in the cache.
# Under emulation a disk is several times quicker than a shared folder. Running
# guests keep the image that they opened.
pack_root() {
	local size

	size=$(du -sm "$1" | cut -f1)
	rm -f "$root.img.new"
	logged "${root##*/}" in_root mke2fs -t ext4 -O ^has_journal,^metadata_csum \
		-E assume_storage_prezeroed=1 -d "/cache/${1##*/}" "/cache/${root##*/}.img.new" \
		"$((size + 2048))M"
	mv "$root.img.new" "$root.img"
}

make_root_image() {
	[[ ! $root.img -nt $root.packages ]] || return 0
	say "making the guests' root disk"
	pack_root "$root"
}
