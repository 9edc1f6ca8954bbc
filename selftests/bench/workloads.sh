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
	local file=${target:-}

	((${#fio_jobs[@]})) || return 0
	[[ -b $target ]] || file=$target/data
	fio --output-format=json --filename="$file" --size=64m --allow_file_create=0 --thread \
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

tool_cold() {
	local rate

	make_cold
	rate=$(bench-files "$3" "$target/$4" "$2")
	record "$1" "$rate"
}

tool_fresh() {
	local rate

	rate=$(bench-files "$3" "$target/fresh" "$2")
	rm "$target/fresh"
	record "$1" "$rate"
}

# A cold pass, and on the first run a second, which must come from the cache.
tool_twice() {
	local before rate

	tool_cold "$@"
	[[ $stack == riofs && $run == 1 ]] || return 0
	before=$(counter received_bytes)
	rate=$(bench-files "$3" "$target/$4" "$2")
	record "$1-again" "$rate" "\"moved_bytes\": $(($(counter received_bytes) - before))"
}

# Creates files, stats them from a cold cache and unlinks them; one of these counts.
tool_churn() {
	local work rate

	mkdir "$target/churn"
	for work in create stat unlink; do
		[[ $work != stat ]] || [[ $3 == stat ]] || continue
		[[ $work != stat ]] || make_cold
		rate=$(bench-files $work "$target/churn" "$2")
		[[ $work != "$3" ]] || record "$1" "$rate"
	done
	rmdir "$target/churn"
}

calls_kernel-api() {
	modprobe rio_bench server="$server" port="${4:-$diag_port}" count="$2" depth="$3"
	record "$1" "$(($2 * 1000000000 / $(</sys/module/rio_bench/parameters/ns)))"
	rmmod rio_bench
}

calls_kernel-server() {
	calls_kernel-api "$@" "$ktestd_port"
}

calls_librio() {
	local result

	result=$(rioctl bench "$server" --port "$diag_port" --no-auth --count "$2" --depth "$3" --json |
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
