#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make test-builds": rio as a folder of the kernel's tree. Runs in the lab's root.

. "${0%/*}/../lib/lib.sh"
. "${0%/*}/../lab/root/parts.sh"

folder=drivers/infiniband/ulp/rio
options=(64BIT SMP MODULES BLOCK NET INET IPV6 HAS_IOMEM PCI INFINIBAND INFINIBAND_ADDR_TRANS
	FUSE_FS FUSE_PASSTHROUGH FTRACE ENABLE_DEFAULT_TRACERS)

# The steps that Documentation/installing.rst gives, on a linked copy of the source.
setup() {
	linux=/cache/source/with-rio.$RANDOM
	defer rm -rf "$linux"
	cp -al /cache/source/6.12 "$linux"
	mkdir "$linux/$folder"
	rsync -a --exclude-from=/src/.gitignore /src/{Kbuild,Kconfig,compat,include,rio,rpc} \
		"$linux/$folder"
	sed -i '$a obj-$(CONFIG_RIO) += rio/' "$linux/${folder%/*}/Makefile"
	sed -i "/ulp\/rtrs\/Kconfig/a source \"$folder/Kconfig\"" "$linux/drivers/infiniband/Kconfig"
}

# configure OPTION=VALUE...
configure() {
	out=$linux/out-$BASHPID
	kbuild+=(O="$out")
	printf 'CONFIG_%s\n' "${options[@]/%/=y}" "$@" >"$RIO_TMP/config"
	"${kbuild[@]}" KCONFIG_ALLCONFIG="$RIO_TMP/config" allnoconfig
	for option; do
		grep -qx "CONFIG_$option" "$out/.config" || fail "Kconfig dropped $option"
	done
}

kbuild=()
build_rio() {
	kbuild=("${make[@]}" -s -C "$linux" "${kbuild[@]}")
	configure RIO_FUSE=y "$@"
	"${kbuild[@]}" prepare
	"${kbuild[@]}" KCFLAGS=-Werror "$folder/"
}

test_it_can_be_built_in() {
	build_rio RIO=y
	assert_match "$(cd "$out" && nm "$folder/built-in.a")" ' T rio_rpc_session_open'
}

test_it_is_a_module_for_big_endian_arm64_with_64k_pages() {
	kbuild=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
	build_rio RIO=m ARM64_64K_PAGES=y CPU_BIG_ENDIAN=y
	assert_match "$(file "$out/$folder/rio.o")" 'MSB relocatable, ARM aarch64'
}

tap_main "$@"
