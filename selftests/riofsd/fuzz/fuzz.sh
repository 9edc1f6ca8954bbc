#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# fuzz.sh FOLDER [LIBFUZZER OPTION]...
# Builds the fuzzer with ASan and UBSan, and runs it. The program, its corpus and
# any input that fails are kept in the folder. Run it through "make fuzz-riofsd".

set -euo pipefail

top=$(realpath "$(dirname "$0")/../../..")
folder=$(realpath -m "$1")

build() {
	local source sources=("$top"/selftests/riofsd/fuzz/*.c "$top"/tools/common/*.c)

	for source in "$top"/tools/riofsd/{,cluster/}*.c; do
		[[ $source =~ /(main|admin|listen|report)\.c$ ]] || sources+=("$source")
	done
	clang -O1 -g -D_GNU_SOURCE -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-I"$top/include/uapi" -I"$top/tools/librio-server/include" -iquote "$top/tools" \
		-I"$top/include" -o "$folder/fuzzer" "${sources[@]}" \
		-Wl,--wrap=access_handle,--wrap=access_mount -linih -lcrypto -lsystemd
}

# Between them these make one successful call to each procedure; compose.c has the format.
seed_corpus() {
	xxd -r -p >"$folder/corpus/by-user" <<-END
		0100000001 0200000000 03000002 040000020120 05000000 06000001 07000000 0800000001
		0900000201 0a0000000503 0b0000000600 0c0000000700 0d000000080000 0e0000000902
		0f00000005 1000000001 11000000060500 14000002080000 120000020840 1300000240
		150000020800 16000000 1700000003 1800000000 0c0000000700
	END
	xxd -r -p >"$folder/corpus/on-file" <<-END
		20000402 210002026161 2200010261 23000002 24000002 25008002 26001002 2700100202
		28000102 2a000002010000 2b010002010000 2c000002 2d000002 2e000002 2f000002
		29000002 33000002
	END
	xxd -r -p >"$folder/corpus/leases" <<-END
		17000000ff 31000002 31010002 0800000001 0801000001 0900000201 32000102 0f01000001
		32000202 30002002
	END
}

# The handlers run as root, so they get a view in which all else is read-only.
run_confined() {
	local view=$folder/view

	mount --rbind -o ro=recursive,nodev=recursive / "$view"
	mount --bind "$folder/corpus" "$view$folder/corpus"
	mount --bind "$folder/findings" "$view$folder/findings"
	mount -t tmpfs -o size=1m,nodev tmpfs "$view/mnt"
	FUZZ_TREE=/mnt exec chroot "$view" "$folder/fuzzer" -max_len=256 -timeout=60 -verbosity=0 \
		-print_funcs=0 -close_fd_mask=2 -print_final_stats=1 -artifact_prefix="$folder/findings/" \
		"$@" "$folder/corpus"
}

if [[ ! ${CONFINED:-} ]]; then
	mkdir -p "$folder"/{corpus,findings,view}
	build
	seed_corpus
	CONFINED=1 exec unshare --mount --propagation unchanged "$0" "$@"
fi
run_confined "${@:2}"
