#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# disk.sh FOLDER
# Makes a disk, a kernel and an initramfs of FOLDER/system, and gives the system
# what "make install" makes of a clone. Runs in the lab's root.

set -euo pipefail
. "${0%/*}/../lab/root/parts.sh"
cd "$1"

git -c safe.directory='*' clone -q file:///src /tmp/clone
"${make[@]}" -C /tmp/clone install KDIR=/cache/kernel-6.12/headers \
	CONFIG_DEBUG_INFO_BTF_MODULES= DESTDIR="$PWD/system/root/installed"

/cache/source/6.12/scripts/extract-vmlinux system/boot/vmlinuz-* >kernel
cp system/boot/initrd.img-* initramfs
mke2fs -q -t ext4 -E assume_storage_prezeroed=1 -d system system.img 5G
