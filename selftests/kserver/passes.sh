# SPDX-License-Identifier: GPL-2.0
# Running a program of scenarios with the kernel's server in the library's place.

# passes PROGRAM COUNT [FILTER]...: the filters select that many cases, and each passes.
passes() {
	local log=$RIO_TMP/scenarios.log lacking=0

	RIO_KERNEL_SERVER=1 "${0%/*}/../$1" "${@:3}" >"$log" 2>&1 || fail "$(<"$log")"
	[[ ! ${RIO_ADAPTER:-} ]] || lacking=$(grep -c "^ok .*# SKIP $RIO_ADAPTER " "$log" || true)
	! over_tcp || lacking=$(grep -c '^ok .*# SKIP this is about verbs' "$log" || true)
	((!lacking)) || echo "$lacking cases of $1 do not apply to ${RIO_ADAPTER:-TCP}"
	assert_ge "$(grep -c '^ok [^#]*$' "$log")" $(($2 - lacking)) "the number of cases that passed"
}
