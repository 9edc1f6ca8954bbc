#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# All that a release declared is still declared, and means the same.

. "$(dirname "$0")/common.sh"

growable=$(grep '^[^#]' "$RIO_SRC/selftests/compat/growable" | paste -sd'|')

# compile TREE OPTION...: gives clang all of that tree's public headers, and then stdin.
compile() {
	local folders=("$1"/include/uapi "$1"/tools/*/include)

	{
		find "${folders[@]}" -name '*.h' -printf '#include <%P>\n' | sort
		cat
	} | clang "${folders[@]/#/-I}" "${@:2}" -x c -
}

# layouts TREE BITS [REGEX]: for the structures whose names start so, a line for each member, with its
# type and its offset, and for each size. Reserved members may be given a meaning, and two unions
# only make room. Standard input is more source.
layouts() {
	compile "$1" "-m$2" -fsyntax-only -Xclang -fdump-record-layouts-complete |
		awk -F' [|] ' -v growable="^struct ($growable)\$" \
			-v wanted="^(struct|union) (${3:-rio_})[a-z0-9_]*\$" '
		/Dumping AST/ { record = ""; next }
		NF != 2 { next }
		record == "" { record = $2; next }
		record !~ wanted { next }
		$2 ~ /^\[sizeof/ {
			if (record !~ growable && record !~ /^union rio_fs_(args|res)$/)
				print record ": " $2
			next
		}
		{
			depth = match($2, /[^ ]/)
			member = substr($2, depth)
			gsub(/ *\((unnamed|anonymous)[^)]*\)/, "", member)
			path[depth] = path[depth - 2] "." (member ~ / $/ ? "" : name(member))
			sub(/^ */, "", $1)
			if (path[depth] !~ /\.reserved[0-9]*$/)
				print record path[depth] ": " member " at " $1
		}
		function name(text) { sub(/.* /, "", text); return text }'
}

layouts_are_kept() {
	local bits

	for bits in 64 32; do
		layouts "$old/src" "$bits" </dev/null >"$RIO_TMP/old"
		layouts "$RIO_SRC" "$bits" </dev/null >"$RIO_TMP/new"
		grep -qx 'struct rio_frame.ends: __le64 ends at 16' "$RIO_TMP/old"
		nothing_is_lost "$bits-bit layouts" "$RIO_TMP"/{old,new}
	done
}
for_each_release layouts_are_kept

# The members of the wire's structures are left to the check above.
store_layout() {
	local format=$RIO_SRC/tools/riofs/store_format.h

	layouts "$RIO_SRC" 64 'store|settings' <"$format" | grep -vE '^[^:]*\.(entry|fh|grant|remote|statfs)\.' |
		grep -vE '^[^:]*\.(watch|settings|root|head|intent|lock|begin|end)\.'
	grep -oE '\b(STORED|STORE_WRITES|LOOKUPS|VERDICT|FD)_[A-Z_]+( = [0-9]+)?,' "$format"
}

# The file has what a daemon of that version expects. Another layout needs another version.
test_the_store_has_the_layout_of_its_version() {
	local version

	version=$(sed -n 's/^#define STORE_VERSION\t//p' "$RIO_SRC/tools/riofs/store_format.h")
	store_layout | diff <(grep -v "^#" "$RIO_SRC/selftests/compat/store-$version.layout") -
}

# constants TREE: the value of each macro and enumerator. The count of procedures and the
# masks of all known flags may grow.
constants() {
	compile "$1" -E -dM </dev/null >"$RIO_TMP/macros"
	grep '^#define RIO_[A-Z0-9_]* "' "$RIO_TMP/macros"
	{
		sed -En 's/^#define (RIO_\w+) [^"].*/\1/p' "$RIO_TMP/macros"
		compile "$1" -E -P </dev/null | grep -oE '\bRIO_\w+'
	} | sort -u | grep -vE '_(NR_PROCS|ALL)$' | sed 's/.*/const long long value_of_& = &;/' |
		compile "$1" -S -emit-llvm -o - |
		sed -En 's/^@value_of_(\w+) = .* i64 (-?[0-9]+),.*/\1 = \2/p'
}

constants_are_kept() {
	constants "$old/src" >"$RIO_TMP/old"
	constants "$RIO_SRC" >"$RIO_TMP/new"
	grep -qx 'RIO_DEFAULT_PORT = 7471' "$RIO_TMP/old"
	grep -qx 'RIO_FS_READ = 32' "$RIO_TMP/old"
	nothing_is_lost constants "$RIO_TMP"/{old,new}
}
for_each_release constants_are_kept

# symbols LIBRARY: as NAME@@VERSION.
symbols() {
	nm -D --defined-only -j "$1" | grep @ | sort
}

# The types that may change are left to the check of layouts, which knows how they may.
# abidiff knows a header by its file name alone, and a private one is called rpc.h too.
libraries_are_kept() {
	local library name

	printf '[suppress_type]\nname_regexp = ^(%s|rio_config)$\n' "$growable" >"$RIO_TMP/allowed"
	for library in "$old"/lib/*.so.0; do
		name=${library##*/}
		abidiff --no-added-syms --fail-no-debug-info --drop-private-types \
			--suppressions "$RIO_TMP/allowed" \
			--headers-dir1 "$old/src/tools/${name%%.*}/include" \
			--header-file1 "$old/src/include/uapi/rio/dev.h" \
			--headers-dir2 "$RIO_SRC/tools/${name%%.*}/include" \
			--header-file2 "$RIO_SRC/include/uapi/rio/dev.h" \
			"$library" "$new/lib/$name"

		# A released version gains no symbol, or a program could not ask for what it needs.
		symbols "$library" >"$RIO_TMP/old"
		symbols "$new/lib/$name" | grep -wFf <(sed 's/.*@//' "$RIO_TMP/old") |
			diff "$RIO_TMP/old" -
	done
}
for_each_release libraries_are_kept

the_kernel_api_is_kept() {
	grep -q '^rio_rpc_submit:type = int (struct rio_rpc_session' "$old/exports"
	nothing_is_lost exports "$old/exports" "$new/compat/exports"
}
for_each_release the_kernel_api_is_kept

old_sources_compile() {
	local folders=("$RIO_SRC"/include/uapi "$RIO_SRC"/tools/*/include)

	cc -fsyntax-only -Wall -Wextra -Werror -D_GNU_SOURCE "${folders[@]/#/-I}" \
		-iquote "$old/src/tools" "$old"/src/tools/{examples,rioctl}/*.c
}
for_each_release old_sources_compile

# The commands, flags and mount options that the programs' help names.
flags() {
	local command

	for command in $(rioctl --help | sed -En 's/^  ([a-z]+) .*/rioctl:\1/p') riofs: riofsd:; do
		echo "$command"
		# shellcheck disable=SC2086 # a program, and its command if it has one
		${command/:/ } --help | grep -oE -e '--[a-z-]+' | sed "s/^/$command /"
	done
	riofs --help | sed -En 's/^  ([a-z].*[^ ])  +[a-z].*/\1/p' | grep -oE '\b[a-z_]+=?'
}

flags_are_kept() {
	on_libraries old from old flags >"$RIO_TMP/old"
	flags >"$RIO_TMP/new"
	grep -qx 'rioctl:keygen --export' "$RIO_TMP/old"
	grep -qx 'soft_timeout=' "$RIO_TMP/old"
	nothing_is_lost "commands, flags and options" "$RIO_TMP"/{old,new}
}
for_each_release flags_are_kept

tap_main "$@"
