#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# build.sh [module | user | FOLDER]...   compiles these parts, or all of them
# build.sh --stage RUN [PART]...         the same, and then makes the guests' disks
# Runs in the root.

set -euo pipefail
shopt -s nullglob inherit_errexit

. "${0%/*}/parts.sh"

modules=/build/module-$KERNEL-$([[ ${HOOKS:?} == 1 ]] && echo hooks || echo release)
adapter=/build/adapter-$KERNEL

build() {
	local part

	(($#)) || set -- module user
	for part in "${@%/}"; do
		case $part in
		module) make_modules "$modules" "$HOOKS" ;;
		user) make_user ;;
		*) make_user "$part" ;;
		esac
	done
	[[ ! ${AS_ADAPTER:-} ]] || make_adapter "$adapter" modules
}

# Lets modprobe load and unload a module that depmod has not seen.
modprobe_rules() {
	local name depends

	name=$(modinfo -F name "$1")
	depends=$(modinfo -F depends "$1")
	echo "install $name test -d /sys/module/$name || {" \
		"${depends:+modprobe -a ${depends//,/ } &&}" \
		"insmod /rio/modules/${1##*/} \$CMDLINE_OPTS; }"
	echo "remove $name rmmod $name"
}

# Fills the folder that a guest sees as /rio.
collect() {
	local to=$1 list object

	mkdir -p "$to/modules"
	rsync -a --exclude=/obj "$user/" "$to"
	rsync -a --exclude=/.git --exclude-from=/src/.gitignore /src/ "$to/src"
	: >"$to/modules/modprobe.conf"
	for list in "$modules"/{,selftests/*/,tools/examples/*/}Kbuild ${AS_ADAPTER:+"$adapter/Kbuild"}; do
		[[ -e $list ]] || continue
		while read -r object; do
			object=$(cd "${list%/*}" && realpath "${object%.*}.ko")
			"${cross}strip" -g -o "$to/modules/${object##*/}" "$object"
			modprobe_rules "$object" >>"$to/modules/modprobe.conf"
		done <"${list%/*}/modules.order"
	done
}

# disk FILE SIZE [MKE2FS OPTION]...
disk() {
	mke2fs -q -t ext4 -b 4096 -E assume_storage_prezeroed=1 "${@:3}" "$1" "$2" >/dev/null
}

stage() {
	cd "$1/tmp"
	collect rio
	disk rio.img "$(($(du -sm rio | cut -f1) + 64))M" -O ^has_journal -d rio
	disk scratch.img 16G -J size=64 -N 262144
	disk state.img 64M
}

if [[ ${1:-} == --stage ]]; then
	make+=(-s V=)
	build "${@:3}"
	stage "$2"
else
	build "$@"
fi
