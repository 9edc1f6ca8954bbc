#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# enter-root.sh ROOT CACHE CHECKOUT TREE SHARE COMMAND...
# The second half of in_root(), which runs it in new mount and PID namespaces.

set -eu
root=$1
shift

mount --bind "$1" "$root/cache"
mount --bind "$2" "$root/src"
mount --bind "$3" "$root/build"
[[ ! $4 ]] || mount --bind "$4" "$root/share"
[[ ! -e /etc/resolv.conf ]] || mount --bind -o ro /etc/resolv.conf "$root/etc/resolv.conf"
mount --rbind /dev "$root/dev"
mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/tmp"

# The command is not process 1, which would ignore the signals that it sends itself.
chroot "$root" env -i -C /src HOME=/root LANG=C.UTF-8 TERM="${TERM:-dumb}" \
	PATH=/usr/sbin:/usr/bin ${http_proxy:+"http_proxy=$http_proxy"} \
	KSELFTEST=/cache/source/6.12/tools/testing/selftests "${@:5}"
exit
