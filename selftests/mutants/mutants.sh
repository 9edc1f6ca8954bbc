#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Puts each deliberate bug into a copy of the tree, and runs the test that must catch
# it. M selects bugs by parts of their names. A patch starts with these lines:
#
#   Test: the test, as for T=
#   Case: its case
#   Says: a regex for the failure, so that failing for another reason does not count
#   With: the lab's settings, such as DMA=iommu, if it needs any

set -euo pipefail

cd "$(dirname "$0")/../.."
work=build/mutants
copy=$work/tree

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

# run_test SETTINGS TESTS CASE LOG [PART]
run_test() {
	local settings

	read -ra settings <<<"$1"
	env "${settings[@]}" T="$2" CASE="$3" PART="${5:-}" PROVIDER="${PROVIDER:-rxe}" \
		"$copy/selftests/lab/lab" test >"$4" 2>&1
}

settings_of() {
	echo "V=0 $(sed -n '/^--- /q; s/^With: //p' "$1")"
}

# Sets $verdict to what is wrong, or to nothing if the bug was caught.
judge() {
	local patch=$1 test=$2 case=$3 says=$4 log=$5 part='' settings unpatched

	settings=$(settings_of "$patch")
	unpatched="$work/unpatched $settings.log"
	# A test on the host needs neither the module nor the tools to be built again.
	! grep -aq "^ok  *host $test " "$unpatched" || part=selftests/${test%/*}
	verdict=
	if ! grep -aqE "^ok +[a-z]+ $test " "$unpatched"; then
		verdict="the test does not pass without the bug"
		cp "$unpatched" "$log"
	elif ! make_copy "$patch" >"$log" 2>&1; then
		verdict="the patch no longer applies"
	elif run_test "$settings" "$test" "$case" "$log" "$part"; then
		verdict="it survives"
	elif ! grep -aq '^FAIL ' "$log"; then
		verdict="it does not build, or the case did not run"
	elif ! grep -aqE -e "$says" "$log"; then
		verdict="the test fails, but does not say '$says'"
	fi
}

patches=() tests=()
declare -A tests_with
read -ra patterns <<<"${M:-}"
for patch in selftests/mutants/*.patch; do
	for pattern in "${patterns[@]:-}"; do
		[[ $(basename "$patch" .patch) == *"$pattern"* ]] || continue
		patches+=("$patch")
		tests+=("$(field Test "$patch")")
		tests_with[$(settings_of "$patch")]+=" ${tests[-1]}"
		break
	done
done
((${#patches[@]})) || die "no patch in selftests/mutants matches M=${M:-}"

echo "mutants: running the tests without any bug, and then with each of ${#patches[@]}"
mkdir -p "$copy"
make_copy
for with in "${!tests_with[@]}"; do
	run_test "$with" "${tests_with[$with]}" '' "$work/unpatched $with.log" || true
done

missed=0
for i in "${!patches[@]}"; do
	name=$(basename "${patches[i]}" .patch)
	case=$(field Case "${patches[i]}")
	says=$(field Says "${patches[i]}")
	judge "${patches[i]}" "${tests[i]}" "$case" "$says" "$work/$name.log"
	if [[ $verdict ]]; then
		echo "MISSED $name: $verdict; see $work/$name.log"
		missed=$((missed + 1))
	else
		echo "caught $name: ${tests[i]} $case"
	fi
done
echo "$((${#patches[@]} - missed)) caught, $missed missed"
((!missed))
