# SPDX-License-Identifier: GPL-2.0
# KERNEL=arm64: the guests' own root. No arm64 program ever runs on the host.

check_arm64_settings() {
	[[ $1 =~ ^(vm|demo|build|run)$ ]] || die "KERNEL=arm64 is for demo, vm, lab-build and lab-run"
	[[ $DMA != iommu ]] || die "the arm64 guest has no IOMMU: use DMA=swiotlb, or another KERNEL"
	[[ ! ${SANITIZE:-} ]] || die "the arm64 guest has no sanitizers: leave out SANITIZE"
}

# The disk is made anew when it lacks a package, and keeps those that it had.
make_arm64_image() {
	local guest=$root-guest wanted

	[[ -e $root.img ]] || : >"$guest.packages"
	wanted=$({
		cat "$guest.packages"
		grep -v '^#' "$lab/arm64-guest.packages"
		echo "${PACKAGES:-}"
	} | xargs -n1 | LC_ALL=C sort -u)
	[[ $wanted != "$(<"$guest.packages")" ]] || return 0

	need_host_program mmdebstrap mmdebstrap debian-archive-keyring
	say "making the arm64 guests' root disk"
	rm -rf "$guest"
	logged "${guest##*/}" mmdebstrap --variant=extract --architectures=arm64 \
		--include="${wanted//$'\n'/,}" trixie "$guest"
	mkdir -p "$guest"/{share,scratch,rio,mnt}
	cp "$guest/usr/share/base-passwd/passwd.master" "$guest/etc/passwd"
	cp "$guest/usr/share/base-passwd/group.master" "$guest/etc/group"
	pack_root "$guest"
	rm -rf "$guest"
	echo "$wanted" >"$guest.packages"
}
