#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# releases.sh RIO 'NAME COMMIT'...
# Runs in the root, after this tree has been built. Adds to the folder that a guest
# sees as /rio:
#
#   releases/NAME/   that release's src/, as exported, and its build: rio.ko, lib/, bin/
#                    and some selftests/. The programs use the shared libraries.
#   compat/          this tree's examples, which use the shared libraries too
#   compat/NAME/     that release's example modules, built against this tree
#   grown/           this tree's rio.ko and lib/, with a member added to each
#                    structure that may grow, as a later release might have them

set -euo pipefail
shopt -s nullglob inherit_errexit

. "${0%/*}/parts.sh"

rio=$1
compat=/src/selftests/compat
modules=/build/module-$KERNEL-$([[ ${HOOKS:?} == 1 ]] && echo hooks || echo release)
make+=(-s V=)

# at SOURCE BUILD COMMAND...: another tree borrows this one's paths, so that ccache
# compiles only what differs.
at() {
	mkdir -p "$2"
	mount --bind "$1" /src
	mount --bind "$2" /build
	"${@:3}"
	umount /build /src
}

# includes TREE: the options with which a program finds that tree's public headers.
includes() {
	printf -- '-I%s\n' "$1"/include/uapi "$1"/tools/*/include
}

# exports MODULES: the name and the type of each symbol that rio.ko exports.
exports() {
	awk '{ print "echo " $2 ":"; print "whatis " $2 }' "$1/Module.symvers" >/tmp/exports.gdb
	gdb -batch -nx -x /tmp/exports.gdb "$1/rio.ko"
}

# make_release NAME
make_release() {
	local shared='$(patsubst %/librio.a,%/librio.so,$(patsubst %/librio-server.a,%/librio-server.so,'
	local flags=LDFLAGS=-Wl,-rpath,/rio/releases/$1/lib

	shared+='$(patsubst %,$(out)/lib/%.a,$(call needed,$1,uses))))'
	make_modules "$modules" "$HOOKS"
	make_user "$flags" tools/librio tools/librio-server
	make_user "$flags" "used-archives=$shared" tools/{riofs,riofsd,rioctl} \
		"$user"/selftests/{dev/calls,server/api} \
		"$user"/selftests/bin/{kv-server,kv-client,rio-testd,fsdiff}
}

# build_release NAME COMMIT: all checkouts share the result, until its recipe changes.
build_release() {
	local kept=/cache/releases/$2 to=$rio/releases/$1 stamp recipe lock

	stamp=$kept/recipe-${modules##*/}-${user##*/}
	recipe=$(declare -f make_release make_user make_modules |
		cat - /cache/root.packages "/cache/kernel-$KERNEL/release" | md5sum)
	mkdir -p "$kept"
	exec {lock}>>"$kept/lock"
	flock "$lock"
	if [[ ! -e $stamp || $(<"$stamp") != "$recipe" ]]; then
		echo "lab: building release $1"
		rm -rf "$stamp" "$kept$modules" "$kept$user"
		at "$to/src" "$kept/build" make_release "$1"
		echo "$recipe" >"$stamp"
	fi
	rsync -a --exclude=/obj --exclude='*.a' "$kept$user/" "$to"
	strip -g -o "$to/rio.ko" "$kept$modules/rio.ko"
	exports "$kept$modules" >"$to/exports"
	exec {lock}>&-
}

# link_shared OUTPUT SOURCE TREE LIBRARIES: a program, as its user would build it.
link_shared() {
	local paths

	mapfile -t paths < <(includes "$3")
	cc -O2 -Wall -Wextra -Werror ${SANITIZE:+"-fsanitize=$SANITIZE"} "${paths[@]}" -o "$1" "$2" \
		-L"$4" -Wl,--as-needed -lrio -lrio-server
}

# build_examples NAME: that release's modules, against this tree's API.
build_examples() {
	local folder=/build/examples-$1-${modules##*/} module

	rsync -rl --checksum "$rio/releases/$1/src/tools/examples/" "$folder"
	"${make[@]}" -C "/cache/kernel-$KERNEL/headers" CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS=-Werror \
		M="$folder/modules" RIO="$modules" KBUILD_EXTRA_SYMBOLS="$modules/Module.symvers" modules
	mkdir "$rio/compat/$1"
	for module in "$folder"/modules/*.ko; do
		strip -g -o "$rio/compat/$1/${module##*/}" "$module"
	done
}

make_grown() {
	make_modules "$modules" "$HOOKS"
	"${make[@]}" -C /src/tools O="$user" SANITIZE="$SANITIZE" tools/librio tools/librio-server
}

build_grown() {
	local names

	names=$(grep '^[^#]' "$compat/growable" | paste -sd'|')
	rsync -a --exclude=/{.git,selftests,Documentation,tools/examples} \
		--exclude-from=/src/.gitignore /src/ /tmp/grown
	sed -Ei "/^struct ($names) \{/,/^\};/ s/^\};/\t__u64 grown;\n&/" \
		/tmp/grown/include/uapi/rio/*.h /tmp/grown/tools/*/include/{.,*}/*.h
	mkdir -p /build/grown "$rio/grown"
	rsync -rlp --checksum --delete /tmp/grown/ /build/grown/src
	at /build/grown/src /build/grown/build make_grown
	rsync -a --exclude='*.a' "/build/grown$user/lib" "$rio/grown"
	strip -g -o "$rio/grown/rio.ko" "/build/grown$modules/rio.ko"
}

# A working directory in /src would keep the borrowed paths busy.
cd /
mkdir "$rio/compat"
grep '^[^#]' "$compat/tests" >"$rio/compat/tests.list"
exports "$modules" >"$rio/compat/exports"
for example in kv-server kv-client; do
	link_shared "$rio/compat/$example" "/src/tools/examples/$example.c" /src "$user/lib"
done
for release in "${@:2}"; do
	name=${release% *}
	old=$rio/releases/$name
	build_release "$name" "${release#* }"
	link_shared "$old/bin/rio-fenced" "$compat/fenced.c" "$old/src" "$old/lib"
	build_examples "$name"
done
build_grown
