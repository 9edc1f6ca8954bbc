# SPDX-License-Identifier: GPL-2.0
# What the tests of compatibility share. An age is "old", the release in $release;
# "new", this tree; or "grown". ../lab/root/releases.sh says what each has.
# shellcheck disable=SC2034 # the tests use its variables

. "${BASH_SOURCE[0]%/*}/../riofs/common.sh"

new=${RIO_SRC%/src}
grown=$new/grown
release='' old=''

# for_each_release FUNCTION [WORD]...: makes a case for each release, which sets $release
# and $old and gives the function the words. In its name they replace AGE, in turn.
for_each_release() {
	local name=$1 word folder

	for word in "${@:2}"; do
		name=${name/AGE/$word}
	done
	for folder in "$new"/releases/*; do
		eval "test_${name}_${folder##*/}() { release=${folder##*/} old=$folder $*; }"
	done
}

# from AGE COMMAND...: the command, or the helper, finds the programs of that age.
from() {
	PATH=${!1}/bin:${!1}/selftests/bin:$PATH "${@:2}"
}

# on_libraries AGE COMMAND...
on_libraries() {
	LD_LIBRARY_PATH=${!1}/lib "${@:2}"
}

# use_module AGE
use_module() {
	[[ ! -d /sys/module/rio ]] || wait_for -t 30 rmmod rio
	if [[ $1 == new ]]; then
		modprobe rio
	else
		# Loading this tree's module has brought in what they all depend on.
		insmod "${!1}/rio.ko"
	fi
}

# runs_from AGE PID: guards against a test that compares a release with itself.
runs_from() {
	assert_match "$(readlink "/proc/$2/exe")" "^${!1}/(selftests/)?bin/" "the program"
}

# nothing_is_lost WHAT OLD NEW: each line of the first file is in the second.
nothing_is_lost() {
	local lost

	lost=$(comm -23 <(sort -u "$2") <(sort -u "$3"))
	[[ -s $2 ]] || fail "found no $1 in release $release"
	[[ ! $lost ]] || fail "these $1 of release $release are gone, or have changed:"$'\n'"$lost"
}
