#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Puts each deliberate bug into a copy of the tree, and runs the test that must catch
# it. M selects bugs by parts of their names. A patch starts with these lines:
#
#   Test: the test, as for T=
#   Case: its case
#   Says: a regex for the failure, so that failing for another reason does not count

set -euo pipefail

cd "$(dirname "$0")/../.."
work=build/mutants
copy=$work/tree
declare -A passes

die() {
	echo "mutants: $*" >&2
	exit 1
}

field() {
	sed -n "/^--- /q; s/^$1: //p" "$2" | grep . || die "$2 has no line '$1:'"
}

# make_copy [PATCH]: a file's time changes only with its contents, so builds are quick.
make_copy() {
	CMD="rsync -rlp --checksum --delete --exclude=/.git --exclude-from=.gitignore ./ $copy
		${1:+patch -d $copy -p1 --fuzz=0 --force --silent --no-backup-if-mismatch <${1@Q}}" \
		selftests/lab/lab run
}

run_test() {
	T=$1 CASE=$2 PROVIDER=${PROVIDER:-rxe} "$copy/selftests/lab/lab" test >"$3" 2>&1
}

# Sets $verdict to what is wrong, or to nothing if the bug was caught.
judge() {
	local patch=$1 test=$2 case=$3 says=$4 log=$5

	verdict=
	if [[ ! ${passes[$test $case]:-} ]]; then
		make_copy
		run_test "$test" "$case" "$log" || verdict="the test fails without the bug"
		[[ ! $verdict ]] || return 0
		passes[$test $case]=1
	fi
	if ! make_copy "$patch" >"$log" 2>&1; then
		verdict="the patch no longer applies"
	elif run_test "$test" "$case" "$log"; then
		verdict="it survives"
	elif ! grep -aq '^FAIL ' "$log"; then
		verdict="it does not build, or no test ran"
	elif ! grep -aqE -e "$says" "$log"; then
		verdict="the test fails, but does not say '$says'"
	fi
}

selected() {
	local pattern patterns

	read -ra patterns <<<"${M:-}"
	for pattern in "${patterns[@]:-}"; do
		[[ $1 != *"$pattern"* ]] || return 0
	done
	return 1
}

mkdir -p "$copy"
caught=0 missed=0
for patch in selftests/mutants/*.patch; do
	name=$(basename "$patch" .patch)
	selected "$name" || continue
	test=$(field Test "$patch")
	case=$(field Case "$patch")
	says=$(field Says "$patch")
	judge "$patch" "$test" "$case" "$says" "$work/$name.log"
	if [[ $verdict ]]; then
		echo "MISSED $name: $verdict; see $work/$name.log"
		missed=$((missed + 1))
	else
		echo "caught $name: $test $case"
		caught=$((caught + 1))
	fi
done
((caught + missed)) || die "no patch in selftests/mutants matches M=${M:-}"
echo "$caught caught, $missed missed"
((!missed))
