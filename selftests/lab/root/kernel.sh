#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# kernel.sh source|6.1|6.12|7.3|debug|arm64
# Runs in the root. Leaves in /cache/kernel-NAME: kernel, initramfs and
# modules.img for QEMU, the release's name, and headers for kbuild.

set -euo pipefail
shopt -s inherit_errexit

name=$1
lab=/src/selftests/lab
source=/cache/source/6.12
out=/cache/kernel-$name
work=$out.work
jobs=$(nproc)

# The guests have no hardware, so most drivers can stay behind.
module_folders=(arch crypto fs lib net drivers/{block,char,infiniband,md,nvme,virtio})

apt() {
	"apt-$1" -o Dir::Etc::SourceList="$work/sources.list" -o Dir::State::lists="$work/lists" \
		-o Dir::State::status=/dev/null -o Dir::Cache="$work" -o APT::Sandbox::User=root \
		"${@:2}"
}

# download METAPACKAGE...: fetches the kernel packages behind them, from the
# mirror that the root came from. Point releases move, and the metapackages follow.
download() {
	local target=()

	mkdir -p lists/partial
	case $name in
	6.1) sed s/trixie/bookworm/ /etc/apt/sources.list ;;
	7.3) sed -n '1{p;s/trixie/&-backports/p}' /etc/apt/sources.list ;;
	*) cat /etc/apt/sources.list ;;
	esac >sources.list
	[[ $name != 7.3 ]] || target=(-t trixie-backports)

	apt get update --error-on=any
	apt cache "${target[@]}" depends --recurse --important "$@" |
		grep -E '^linux-[a-z]+-[0-9]' | grep -v -e -unsigned >wanted
	mapfile -t wanted <wanted
	apt get "${target[@]}" download "${wanted[@]}"
}

# unpack_source FOLDER [PATTERN]...
unpack_source() {
	mkdir -p "$1"
	dpkg-deb --fsys-tarfile linux-source-*.deb | tar -xO --wildcards '*/linux-source-*.tar.xz' |
		xz -dT0 | tar -x -C "$1" --strip-components=1 --wildcards "${@:2}"
	rm linux-source-*.deb
}

# Builds a folder of the kernel's source as modules that Debian leaves out.
build_extra() {
	make -j"$jobs" -C "$out/headers" M="$work/source/$1" CONFIG_DEBUG_INFO_BTF_MODULES= "${@:2}"
	install -D -t "$modules/extra" "source/$1"/*.ko
}

build_extras() {
	local rtrs=drivers/infiniband/ulp/rtrs

	unpack_source source '*/drivers/infiniband/*' '*/drivers/block/rnbd/*'
	build_extra drivers/infiniband/sw/siw CONFIG_RDMA_SIW=m
	[[ $name == 6.12 ]] || return 0

	# The benchmark's peers.
	build_extra $rtrs CONFIG_INFINIBAND_RTRS{,_CLIENT,_SERVER}=m
	build_extra drivers/block/rnbd CONFIG_BLK_DEV_RNBD_{CLIENT,SERVER}=m \
		KCFLAGS="-I$work/source/$rtrs" KBUILD_EXTRA_SYMBOLS="$work/source/$rtrs/Module.symvers"
}

# Debian's headers expect to be in /usr/src.
install_headers() {
	rm -rf "${out:?}/usr"
	mkdir -p "$out/usr/lib"
	mv files/usr/src "$out/usr"
	mv files/usr/lib/linux-kbuild-* "$out/usr/lib"
	ln -sfn "usr/src/linux-headers-$release" "$out/headers"
	sed -Ei "s|([ =])/usr/src/|\1$out/usr/src/|" "$out/headers/Makefile"
}

# Unpacking code and checking its signature is slow under emulation, so both the
# kernel and its modules are unpacked here, once.
stock_kernel() {
	local deb shipped

	download linux-image-amd64 linux-headers-amd64 linux-source
	mkdir -p files/usr/lib
	ln -s usr/lib files/lib
	for deb in linux-*.deb; do
		[[ $deb == linux-source* ]] ||
			dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C files
	done
	release=$(ls files/lib/modules)
	shipped=files/lib/modules/$release
	modules=$work/root/lib/modules/$release

	install_headers
	"$source/scripts/extract-vmlinux" "$(find files -type f -name 'vmlinuz*')" >kernel

	mkdir -p "$modules/kernel"
	cp "$shipped"/modules.{builtin*,order} "$modules"
	(cd "$shipped/kernel" && cp -rl --parents "${module_folders[@]}" drivers/net/*.ko* \
		"$modules/kernel")
	find "$modules" -name '*.ko.xz' -print0 | xargs -0r -P"$jobs" -n100 unxz -f
	build_extras
	find "$modules" -name '*.ko' -print0 | xargs -0 -P"$jobs" -n100 strip -g -R .BTF
}

# build_kernel IMAGE [KBUILD ARGUMENT]...
build_kernel() {
	local make=(make -j"$jobs" -C "$source" O="$out/build" "${@:2}")

	"${make[@]}" KCONFIG_ALLCONFIG="$lab/$name.config" allnoconfig
	if grep '^CONFIG' "$lab/$name.config" | grep -vxFf "$out/build/.config"; then
		echo "Kconfig dropped the options above: $name.config lacks what they depend on"
		exit 1
	fi
	"${make[@]}" "${1##*/}" modules
	"${make[@]}" INSTALL_MOD_PATH="$work/root" INSTALL_MOD_STRIP=1 modules_install
	ln -sfn build "$out/headers"
	release=$(<"$out/build/include/config/kernel.release")
	cp "$out/build/$1" kernel
}

# The initramfs holds what it takes to mount the root disk, in loading order.
pack() {
	local module count=10

	depmod -b root "$release"
	mkdir -p early/{bin,dev,modules,root}
	cp /usr/bin/busybox early/bin
	install "$lab/guest/initramfs.sh" early/init
	modprobe -d root -S "$release" --show-depends -a virtio_pci virtio_blk ext4 |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >early.list
	while read -r module; do
		cp "$module" "early/modules/$((count++))-${module##*/}"
	done <early.list
	(cd early && find . | cpio -o -H newc) >initramfs

	mke2fs -t ext4 -O ^has_journal,^metadata_csum -E assume_storage_prezeroed=1 \
		-d root/lib/modules modules.img 1G
	echo "$release" >release
	mv kernel initramfs modules.img release "$out"
}

rm -rf "$work"
mkdir "$work"
cd "$work"
if [[ $name == source ]]; then
	download linux-source
	unpack_source source
	mkdir -p "${source%/*}"
	mv source "$source"
else
	mkdir -p "$out"
	case $name in
	debug) build_kernel arch/x86/boot/bzImage ;;
	arm64) build_kernel arch/arm64/boot/Image ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- ;;
	*) stock_kernel ;;
	esac
	pack
fi
rm -rf "$work"
