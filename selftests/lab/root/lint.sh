#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lint.sh [FILE | FOLDER]...
# Runs in the root. Every check runs, and the failed ones are named at the end.

set -uo pipefail
shopt -s nullglob

. "${0%/*}/parts.sh"

scripts=/cache/source/6.12/scripts
kernel_files=() user_files=() shell_files=() python_files=() lua_files=() failed=()

is_kernel_code() {
	case $1 in
	rio/* | rpc/* | compat/*.h | include/* | tools/examples/modules/*) return 0 ;;
	selftests/lab/adapter/*) return 0 ;;
	selftests/*/*) [[ -e selftests/$(cut -d/ -f2 <<<"$1")/Kbuild ]] &&
		grep -qE '^#include <linux/(module|kernel|slab)\.h>' "$1" ;;
	*) return 1 ;;
	esac
}

sort_files() {
	local file first

	while read -r file; do
		if [[ $file == *.[ch] ]] && is_kernel_code "$file"; then
			kernel_files+=("$file")
		elif [[ $file == *.[ch] ]]; then
			user_files+=("$file")
		elif [[ $file == *.py ]]; then
			python_files+=("$file")
		elif [[ $file == *.lua ]]; then
			lua_files+=("$file")
		elif IFS= read -r -n 80 first <"$file" && [[ $file == *.sh || $first == '#!'*sh ]]; then
			shell_files+=("$file")
		fi
	done < <(find "$@" \( -name .git -o -path ./build \) -prune -o -type f ! -name '*.mod.c' \
		-print | sed 's|^\./||' | sort)
}

check() {
	echo "lint: $1"
	"${@:2}" || failed+=("$1")
}

# checkpatch does not look in kernel-doc for what a lock guards, and knows neither
# iterators, nor lists of names for a macro to expand, nor the layout of a trace event.
# The lab's adapter changes a device's table of operations on purpose.
checkpatch() {
	local lists=COMPLEX_MACRO,MACRO_ARG_UNUSED,TRAILING_SEMICOLON file

	for file in "${kernel_files[@]}"; do
		case $file in
		*/trace*.h) echo "--ignore=$lists,PARENTHESIS_ALIGNMENT,OPEN_ENDED_LINE $file" ;;
		*/stats.[ch] | */engine.h) echo "--ignore=$lists $file" ;;
		*/uapi/rio/fs.h) echo "--ignore=$lists,MACRO_WITH_FLOW_CONTROL $file" ;;
		*/lab/adapter/*) echo "--ignore=CONST_STRUCT $file" ;;
		*) echo "$file" ;;
		esac
	done | xargs -P"$(nproc)" -L1 "$scripts/checkpatch.pl" --no-tree --file --strict --terse \
		--no-summary --show-types --ignore=UNCOMMENTED_DEFINITION,MACRO_ARG_REUSE
}

kernel_doc() {
	"$scripts/kernel-doc" -none -Werror "${kernel_files[@]}"
}

# A warning fails the object, so the next run compiles it and warns again.
kbuild_warnings() {
	local strict=(-s -k W=1 KCFLAGS=-Werror C=1 CF=-Wsparse-error)

	make_modules "/build/lint-$KERNEL-$1" "$1" "${strict[@]}" || return
	[[ $1 == 0 || $KERNEL != 6.12 ]] ||
		make_adapter /build/lint-adapter "${strict[@]}" dma.o model.o queues.o
}

clang_tidy() {
	make_user -s -k tidy FILES="${user_files[*]}"
}

# The lab's host side is one program, and is checked as a whole through "lab".
shell_check() {
	local file files=()

	for file in "${shell_files[@]}"; do
		[[ ${file%/*} == selftests/lab && ! -x $file ]] || files+=("$file")
	done
	printf '%s\0' "${files[@]:-selftests/lab/lab}" |
		xargs -0 -P"$(nproc)" -n8 shellcheck --check-sourced --format=gcc | sort -u
}

for path; do
	[[ -e $path ]] || {
		echo "lint: there is no $path: give paths from the top of the tree" >&2
		exit 1
	}
done
sort_files "${@:-.}"

if ((${#kernel_files[@]})); then
	check checkpatch checkpatch
	check kernel-doc kernel_doc
	check "sparse and W=1 with test hooks" kbuild_warnings 1
	(($#)) || check "sparse and W=1 without them" kbuild_warnings 0
fi
((${#user_files[@]} == 0)) || check "gcc and clang-tidy" clang_tidy
((${#shell_files[@]} == 0)) || check shellcheck shell_check
((${#python_files[@]} == 0)) || check mypy mypy --strict --no-error-summary \
	--cache-dir=/build/mypy "${python_files[@]}"
((${#lua_files[@]} == 0)) || check luacheck luacheck --quiet --no-color "${lua_files[@]}"

((${#failed[@]} == 0)) || {
	printf 'lint: FAILED: %s\n' "${failed[@]}"
	exit 1
}
echo "lint: clean: ${#kernel_files[@]} kernel, ${#user_files[@]} userspace and" \
	"${#shell_files[@]} shell files"
