# SPDX-License-Identifier: GPL-2.0
# Decides when a kernel has to be fetched or built. root/kernel.sh does the work.

# Raise this when root/kernel.sh or guest/initramfs.sh changes what it makes.
kernel_recipe=1

fetch_source() {
	[[ ! -d $cache/source/6.12 ]] || return 0
	say "fetching Debian's kernel source"
	logged source in_root selftests/lab/root/kernel.sh source
}

kernel_is_ready() {
	[[ -e $kernel/recipe ]] && (($(<"$kernel/recipe") >= kernel_recipe)) || return 1
	[[ ! $config ]] || ! grep '^CONFIG' "$config" | grep -vxFf "$kernel/headers/.config" >/dev/null
}

make_kernel() {
	! kernel_is_ready || return 0
	if [[ $config ]]; then
		say "building the $KERNEL kernel (10 to 30 minutes on two cores)"
	else
		say "fetching Debian's $KERNEL kernel and building siw for it"
	fi
	rm -f "$kernel/recipe"
	logged "kernel-$KERNEL" in_root selftests/lab/root/kernel.sh "$KERNEL"
	echo "$kernel_recipe" >"$kernel/recipe"
}

prepare_kernel() {
	local config=''

	# Those that the lab builds from source have a list of options.
	[[ ! -e $lab/${KERNEL:?}.config ]] || config=$lab/$KERNEL.config
	kernel=$cache/kernel-$KERNEL
	kernel_is_ready || locked "$kernel.lock" make_kernel
	[[ $config || $(<"$kernel/release") == "$KERNEL".* ]] ||
		say "Debian has replaced $KERNEL: this is $(<"$kernel/release")"
}
