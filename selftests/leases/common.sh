# SPDX-License-Identifier: GPL-2.0
# What the tests of leases share.

. "${BASH_SOURCE[0]%/*}/../riofs/common.sh"

# FUSE can expire a name from Linux 6.4 on.
need_leases() {
	printf '6.4\n%s\n' "$(uname -r)" | sort -VC || skip "this kernel's FUSE cannot expire a name"
}

now_ms() {
	echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

# calls_of COMMAND...: prints how many calls it has made.
calls_of() {
	local before

	before=$(counter calls)
	"$@" >/dev/null
	echo $(($(counter calls) - before))
}

tracing=/sys/kernel/tracing

# trace_event NAME: one of rio's, until the case ends.
trace_event() {
	echo 1 >"$tracing/events/rio/$1/enable"
	defer eval "echo 0 >$tracing/events/rio/$1/enable"
}
