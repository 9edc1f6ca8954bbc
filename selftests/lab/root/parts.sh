# SPDX-License-Identifier: GPL-2.0
# How the module and the userspace code are compiled in the root.

# Every checkout is /src here, so they all share what one has compiled.
export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=/cache/ccache CCACHE_DEPEND=1

make=(make -j"$(nproc)" --no-print-directory)
[[ ${V:-} != 1 ]] || make+=(V=1)
user=/build/user${SANITIZE:+-${SANITIZE//,/-}}
user_goals=()
cross=

# An arm64 guest gets the tools and the shell library, and none of the tests' programs.
if [[ ${KERNEL:-} == arm64 ]]; then
	cross=aarch64-linux-gnu-
	make+=(ARCH=arm64 CROSS_COMPILE="$cross" CC="${cross}gcc" AR="${cross}ar"
		PKG_CONFIG="${cross}pkg-config")
	user=/build/user-arm64
	user_goals=(tools/{riofs,riofsd,rioctl} selftests/lib)
fi

# make_modules FOLDER HOOKS [KBUILD ARGUMENT]...
# Builds rio.ko and the tests' modules. kbuild writes beside the sources, so it
# gets a copy, in which a file's time changes only when its contents do.
make_modules() {
	local folder=$1 hooks=${2/1/y} kbuild test_module

	kbuild=("${make[@]}" -C "/cache/kernel-$KERNEL/headers" CONFIG_DEBUG_INFO_BTF_MODULES=
		CONFIG_RIO_TEST_HOOKS="${hooks#0}" "${@:3}")
	rsync -rlp --checksum --delete --force --include=/tools/examples \
		--exclude=/{.git,'tools/*',Documentation} --exclude-from=/src/.gitignore /src/ "$folder" || return
	[[ -e $folder/Kbuild ]] || return 0

	"${kbuild[@]}" M="$folder" modules || return
	for test_module in "$folder"/{selftests,tools/examples}/*/Kbuild; do
		"${kbuild[@]}" M="${test_module%/*}" KBUILD_EXTRA_SYMBOLS="$folder/Module.symvers" \
			modules || return
	done
}

# make_adapter FOLDER [KBUILD ARGUMENT | GOAL]...: the kernel's rxe, as an adapter.
make_adapter() {
	mkdir -p "$1"
	rsync --checksum /src/selftests/lab/adapter/* \
		/cache/source/6.12/drivers/infiniband/sw/rxe/rxe*.[ch] "$1"
	"${make[@]}" -C "/cache/kernel-$KERNEL/headers" CONFIG_DEBUG_INFO_BTF_MODULES= M="$1" "${@:2}"
}

# make_user [GOAL]...
make_user() {
	(($#)) || set -- "${user_goals[@]}"
	"${make[@]}" -C /src/selftests O="$user" SANITIZE="$SANITIZE" "$@"
}
