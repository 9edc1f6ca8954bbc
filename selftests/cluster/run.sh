#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make test-cluster": starts Ceph in this guest, and runs the suites that T names on it, or all.

export RIO_GATEWAYS=ceph
here=$(dirname "$0")
. "$here/common.sh"

only=(${CASE:+-t "$CASE"})

suite_joining() { "$here/joining.sh" "${only[@]}"; }
suite_sharing() { RIO_THROUGH_TWO=1 "$here/../riofs/sharing.sh" "${only[@]}"; }
suite_locks() { RIO_THROUGH_TWO=1 "$here/../riofs/locks.sh" "${only[@]}"; }
suite_model() { LOCKS_CRASHES=${CRASHES:-20} "$here/model.sh"; }
suite_failover() { "$here/failover.sh" "${only[@]}"; }
suite_soak() { FAULTS=${FAULTS:-50} "$here/soak.sh"; }

suite_sqlite() {
	RIO_THROUGH_TWO=1 "$here/../riofs/programs.sh" -t sqlite_is_written_from_two_mounts_in_the_kernel
}

read -ra suites <<<"${T:-joining sharing locks sqlite model failover soak}"
for suite in "${suites[@]}"; do
	declare -F "suite_$suite" >/dev/null ||
		fail "T=$suite is not one of: $(compgen -A function suite_ | sed s/suite_// | xargs)"
done

strict_mode
start_ceph_hosts 3
failed=()
for suite in "${suites[@]}"; do
	echo "# $suite, after $SECONDS s"
	"suite_$suite" || failed+=("$suite")
done
assert_eq "${failed[*]}" '' "the list of suites that failed"
echo "# all passed in $SECONDS s"
