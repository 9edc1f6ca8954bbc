#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# fuzz.sh TARGET FOLDER [LIBFUZZER OPTION]...
# Builds a target with libFuzzer, ASan and UBSan, and runs it. The program, its
# corpus and any input that fails are kept in the folder.

set -euo pipefail

top=${RIO_SRC:-$(realpath "$(dirname "$0")/../..")}
here=$top/selftests/fuzz
target=$1 folder=$2

[[ $target =~ ^(frame|message|connect|stream)$ ]] || {
	echo "fuzz: there is no target '$target': choose frame, message, connect or stream" >&2
	exit 2
}
sources=("$here"/{"$target",input,libfuzzer}.c)
[[ $target != stream ]] || sources+=("$top"/rio/tcp/stream/*.c)
mkdir -p "$folder/corpus"
clang -O1 -g -Wall -Wextra -Werror -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all -I"$top/include" -I"$top/include/uapi" -iquote "$top" \
	-iquote "$top/tools" -o "$folder/fuzzer" "${sources[@]}"
exec "$folder/fuzzer" -use_value_profile=1 -max_len=640 -verbosity=0 -print_final_stats=1 \
	-artifact_prefix="$folder/" "${@:3}" "$folder/corpus"
