# SPDX-License-Identifier: GPL-2.0
# Messages, locks and the layout of the cache:
#
#   root/, root.img    the Debian root, and the same as a guest's disk
#   root-arm64/        the root that cross-compiles; root-arm64.img is an arm64 guest's disk
#   ccache/            compiled objects
#   source/6.12/       Debian's kernel source
#   kernel-NAME/       what a guest boots, and "headers" to build modules with
#   trees/CHECKOUT/    one checkout's build products, and the logs of its runs

say() {
	printf 'lab: %s\n' "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# locked FILE COMMAND...: runs the command in a subshell that holds the lock.
locked() (
	exec {lock}>>"$1"
	flock -w 2 "$lock" || {
		say "waiting for another run, which holds $1"
		flock "$lock"
	}
	"${@:2}"
)

open_cache() {
	local old

	[[ $(uname -m) == x86_64 ]] || die "the lab runs on x86-64 only"
	((EUID == 0)) || die "the lab needs root, to build in a chroot: use sudo"

	cache=${RIO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rio}
	cache=$(realpath -m "$cache")
	[[ $cache != *,* ]] || die "QEMU cannot use a comma in $cache: set RIO_CACHE"
	tree=$cache/trees/$(md5sum <<<"$checkout" | cut -c-8)
	mkdir -p "$tree/runs"
	ln -sfn "$checkout" "$tree/checkout"

	for old in "$cache"/trees/*/checkout; do
		[[ -e $old ]] || rm -rf "${old%/*}"
	done
}

# A run's logs stay for a day. Its disks, and all else in $run/tmp, go with it.
new_run() {
	find "$tree/runs" -mindepth 1 -maxdepth 1 -mtime +0 -exec rm -rf {} +
	run=$(mktemp -d "$tree/runs/$(date +%H%M%S)-XXX")
	mkdir "$run/tmp"
	trap 'stop_jobs; rm -rf "$run/tmp"' EXIT
}

stop_jobs() {
	local pid

	for pid in $(jobs -p); do
		kill "$pid" 2>/dev/null || true
	done
	wait 2>/dev/null
}
