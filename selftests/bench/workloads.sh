# SPDX-License-Identifier: GPL-2.0
# How each tool of the file "cells" measures the stack $stack, which is attached.
# shellcheck disable=SC2154 # bench.sh and stacks.sh set the variables

# record CELL RATE [JSON MEMBERS]: one run's result, as a line of JSON.
record() {
	printf '{%s, "stack": "%s", "cell": "%s", "rate": %s%s}\n' "$labels" "$stack" "$1" "$2" \
		"${3:+, $3}"
}

make_cold() {
	detach "$stack"
	attach "$stack"
}

# Starting fio costs more than a run does, so its runs are queued and made in one go.
fio_jobs=()

# Each tool_ function takes CELL COUNT ARGUMENT..., and makes one run.
tool_fio() {
	local block

	[[ $* =~ --bs=([0-9]+)k ]]
	block=$((BASH_REMATCH[1] << 10))
	fio_jobs+=("--name=$1" --stonewall "--io_size=$(($2 * scale * block))" "${@:3}")
}

run_fio_jobs() {
	local file=${target:-} fio=(fio)

	((${#fio_jobs[@]})) || return 0
	[[ -b $target ]] || file=$target/data fio=("${worker[@]}" fio)
	"${fio[@]}" --output-format=json --filename="$file" --size=64m --allow_file_create=0 --thread \
		--ioengine=libaio --norandommap --invalidate=0 --group_reporting --disk_util=0 \
		--lat_percentiles=1 --percentile_list=50:99 "${fio_jobs[@]}" |
		jq -c --arg stack "$stack" "{$labels}"' as $labels | .jobs[] |
			if .error != 0 then error("fio failed in " + .jobname) end |
			(if .read.total_ios > 0 then .read else .write end) as $io |
			$labels + {$stack, cell: .jobname, rate: $io.iops} +
			if .sync.total_ios > 0 then {} else
				$io.lat_ns.percentile | {p50_us: (.["50.000000"] / 1000),
							 p99_us: (.["99.000000"] / 1000)} end'
	fio_jobs=()
}

# files WORK PATH COUNT
files() {
	"${worker[@]}" bench-files "$1" "$target/$2" "$3"
}

# counted CELL COMMAND...: records the rate that the command prints, and its calls.
counted() {
	local before rate

	before=$(calls_made)
	rate=$("${@:2}")
	record "$1" "$rate" "\"calls\": $(($(calls_made) - before))"
}

tool_cold() {
	make_cold
	counted "$1" files "$3" "$4" "$2"
}

# A cold pass, and a second on the same mount.
tool_passes() {
	tool_cold "$@"
	counted "$1-warm" files "$3" "$4" "$2"
}

tool_fresh() {
	local rate

	rate=$(files "$3" fresh "$2")
	"${worker[@]}" rm "$target/fresh"
	record "$1" "$rate"
}

# A cold pass, and on the first run a second, which must come from the cache.
tool_twice() {
	local before rate

	tool_cold "$@"
	[[ $stack == riofs && $run == 1 ]] || return 0
	before=$(counter received_bytes)
	rate=$(files "$3" "$4" "$2")
	record "$1-again" "$rate" "\"moved_bytes\": $(($(counter received_bytes) - before))"
}

tool_churn() {
	counted "$1" files create churn "$2"
	counted "$3" files unlink churn "$2"
	"${worker[@]}" rm -r "$target/churn"
}

# program FOLDER COMMAND...: runs it there, and prints how many such runs fit in a minute.
program() {
	local start=${EPOCHREALTIME/[.,]/}

	"${worker[@]}" env -C "$target/$1" "${@:2}" >/dev/null || return
	echo $((60000000 / (${EPOCHREALTIME/[.,]/} - start)))
}

tool_program() {
	make_cold
	counted "$1" program "${@:3}"
	counted "$1-warm" program "${@:3}"
}

# Unpacks a copy of a tree, and removes it.
tool_unpack() {
	local archive=${data%/*}/$4.tar

	[[ -e $archive ]] || {
		tar -C "$target/$4" -cf "$archive" .
		defer rm "$archive"
	}
	"${worker[@]}" mkdir "$target/unpacked"
	counted "$1" program unpacked tar -xf "$archive"
	counted "$3" program . rm -r unpacked
}

calls_kernel-api() {
	modprobe rio_bench server="$server" port="${4:-$diag_port}" count="$2" depth="$3" \
		tcp="$(over_tcp && echo 1 || echo 0)"
	record "$1" "$(($2 * 1000000000 / $(</sys/module/rio_bench/parameters/ns)))"
	rmmod rio_bench
}

calls_kernel-server() {
	calls_kernel-api "$@" "$ktestd_port"
}

calls_librio() {
	local result

	result=$(rioctl bench "$server" --port "$diag_port" --proto "$transport" --no-auth \
		--count "$2" --depth "$3" --json |
		jq -r '"\(.calls_per_second) \"p50_us\": \(.latency_us.p50), \"p99_us\": \(.latency_us.p99)"')
	record "$1" "${result%% *}" "${result#* }"
}

perftest_listens() {
	"${perftest[@]}" "$server" >"$RIO_TMP/perftest"
}

# perftest reports half a round trip, in microseconds: its mean is in the sixth column.
calls_verbs() {
	local rate

	(($3 == 1)) || return 0
	wait_for -t 60 perftest_listens
	rate=$(awk '$1 == 64 { print 500000 / $6; found = 1 } END { exit !found }' "$RIO_TMP/perftest")
	record "$1" "$rate"
}

tool_calls() {
	"calls_$stack" "$1" $(($2 * scale)) "$3"
}
