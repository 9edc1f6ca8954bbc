# SPDX-License-Identifier: GPL-2.0
# "make test": runs the programs of tests.list and counts their TAP results.
#
# Each provider has a worker, and so have the host's tests. A worker keeps its
# guests from test to test, and boots new ones after a test that spoiled them.
# A test of the kind "either" goes to the provider that gets to it first.

# A worker that has had a lone guest for this many seconds lets a waiting run go first.
turn=90

# tests_of KIND: the timeout and the path of each test of that kind that T selects.
tests_of() {
	local kind seconds path pattern patterns

	read -ra patterns <<<"${T:-*}"
	while read -r kind seconds path; do
		[[ $kind != rdma || $PROVIDER == tcp ]] || kind=guest
		[[ $kind != dma || ! $DMA$ADAPTER ]] || kind=guest
		[[ $kind == "$1" ]] || continue
		for pattern in "${patterns[@]}"; do
			# shellcheck disable=SC2053 # T holds glob patterns
			[[ $path == *$pattern* ]] || continue
			echo "${TIMEOUT:-$((seconds * slowdown))} $path"
			break
		done
	done < <(cat "$run"/tmp/rio/*/tests.list)
}

# Starts a test's record. $problem is what went wrong that its TAP cannot say.
begin_test() {
	title="$1 $2"
	log=$run/$1-${2//\//-}.log
	problem=
	status=0
	started=$SECONDS
	: >"$log"
	exec {record}>>"$log"
	((V)) || return 0
	setpriv --pdeathsig KILL sleep infinity &
	under_way=$!
	tail -n +1 -f -s 0.1 --pid="$under_way" "$log" | sed -u "s/^/$1: /" &
	follower=$!
}

# Prints the cases that passed, failed and were skipped, and the number planned.
count_tap() {
	awk '/^ok( |$)/ { if (toupper($0) ~ /# *SKIP/) skipped++; else passed++ }
	     /^not ok( |$)/ { failed++ }
	     /^1\.\.[0-9]+/ { plan = substr($1, 4); if (toupper($0) ~ /# *SKIP/) plan = ++skipped }
	     /^--- / { exit }
	     END { print passed + 0, failed + 0, skipped + 0, plan == "" ? "none" : plan }' "$log"
}

# The end of a log, and before it the kernel's first complaint, which explains the later ones.
excerpt() {
	head -n -400 "$1" | grep -aE -m 1 -A 60 "$kernel_trouble" || true
	tail -n 400 "$1"
}

end_test() {
	local passed failed skipped plan cases verdict=ok

	exec {record}>&-
	if ((V)); then
		kill "$under_way"
		wait "$under_way" "$follower" 2>/dev/null || true
	fi
	read -r passed failed skipped plan < <(count_tap)
	cases=$((passed + failed + skipped))

	if [[ $problem ]]; then
		:
	elif [[ $plan != "$cases" ]]; then
		problem="$cases results for a plan of $plan, and exit status $status"
	elif ((status && !failed && !(status == 4 && (skipped || !cases)))); then
		problem="exit status $status"
	elif ((cases == 0)) && [[ ! ${CASE:-} ]]; then
		problem="it ran no case"
	fi
	[[ ! $problem ]] || failed=$((failed + 1))
	((passed)) || verdict=skip
	((!failed)) || verdict=FAIL

	echo "$passed $failed $skipped $title${problem:+: $problem}" >>"$run/results"
	{
		flock 9
		printf '%-4s %s (%d of %d, %d s)%s\n' "$verdict" "$title" "$passed" \
			$((passed + failed + skipped)) $((SECONDS - started)) "${problem:+: $problem}"
		if ((failed && !V)); then
			excerpt "$log" | sed 's/^/    /'
		else
			grep -ai '^\(ok\|1\.\.0\).*# *SKIP' "$log" | sed 's/^/    /' || true
		fi
	} 9>>"$run/results"
}

# check_guests COMMAND COMPLAINT: runs a check in each guest, and reads their logs.
check_guests() {
	local role

	for role in "${roles[@]}"; do
		[[ ! $problem ]] || break
		[[ ${qemu_pid[$role]} ]] || continue
		echo "--- checks in the $role guest"
		guest_run "$role" $((90 * slowdown)) "$1" || problem=${lost:-$2}
	done
	[[ ! $lost ]] || show_stuck
	new_kernel_log || problem="the kernel reported a bug${problem:+, and $problem}"
}

# guest_test SECONDS PATH
guest_test() {
	local command="cd /rio/selftests/${2%/*} && ./${2#*/}${CASE:+ -t ${CASE@Q}}"

	begin_test "$provider" "$2"
	guest_run client "$1" "$command" >&"$record" || status=$?
	problem=$lost
	check_guests reset.sh "it did not leave the guest clean" >&"$record"
	end_test
}

# A scan for leaks takes too long to follow every test, so it ends the boot.
retire_guests() {
	if [[ $KERNEL == debug && ${#roles[@]} != 0 ]]; then
		begin_test "$provider" "kmemleak-${machine##*-}"
		printf '1..1\n' >&"$record"
		check_guests 'findings.sh --leaks' "the tests of this boot leaked" >"$machine/leaks"
		echo "${problem:+not }ok 1 no kernel memory is leaked" >&"$record"
		cat "$machine/leaks" >&"$record"
		problem=
		end_test
	fi
	stop_guests
}

# guest_tests PROVIDER KIND GUESTS
guest_tests() {
	local tests test booted own

	mapfile -t tests < <(tests_of "$2")
	own=${#tests[@]}
	[[ $2 != guest ]] || mapfile -t -O "$own" tests < <(tests_of either)
	for test in "${tests[@]}"; do
		((own-- > 0)) || mkdir "$run/tmp/taken-${test//[ \/]/-}" 2>/dev/null || continue
		if ((${#roles[@]} == 0)); then
			start_guests "$1" "$3" || exit 1
			booted=$SECONDS
		fi
		guest_test "${test% *}" "${test#* }"
		if [[ $lost ]]; then
			stop_guests
		elif [[ $problem ]] || ! is_running "${roles[-1]}" ||
			{ (($3 == 1 && SECONDS - booted > turn * slowdown)) && slots_are_wanted; }; then
			retire_guests
		fi
	done
	retire_guests
}

host_worker() {
	local rio=/build/runs/${run##*/}/tmp/rio tests test path

	mapfile -t tests < <(tests_of host)
	for test in "${tests[@]}"; do
		path=${test#* }
		begin_test host "$path"
		in_root env -C "$rio/selftests/${path%/*}" RIO_SRC="$rio/src" \
			PATH="$rio/bin:$rio/selftests/bin:/usr/sbin:/usr/bin" \
			timeout -k 5 "${test% *}" "./${path#*/}" ${CASE:+-t "$CASE"} \
			>&"$record" 2>&1 || status=$?
		((status != 124)) || problem="timed out after ${test% *} s"
		end_test
	done
}

summarize() {
	awk -v logs="$run" '
		{ passed += $1; failed += $2; skipped += $3 }
		$2 { sub(/^[0-9 ]+/, ""); print "failed: " $0 }
		END {
			if (!(passed + failed + skipped))
				print "no case ran: check T and CASE"
			print "logs: " logs
			printf "%d passed, %d failed", passed, failed
			print skipped ? ", " skipped " skipped" : ""
			exit failed || !passed
		}' "$run/results"
}

# start_worker NAME COMMAND...
start_worker() {
	"${@:2}" </dev/null &
	workers[$1]=$!
}

await_workers() {
	local name

	for name in "${!workers[@]}"; do
		wait "${workers[$name]}" ||
			echo "0 1 0 $name: its remaining tests did not run" >>"$run/results"
	done
	workers=()
}

# Lone guests keep every processor busy. A pair mostly waits, so the host's tests join it.
run_tests() {
	local -A workers
	local name

	[[ $(tests_of guest; tests_of either; tests_of pair; tests_of host) ]] || die "no test matches T=${T:-}"
	say "testing on Linux $(<"$kernel/release") with ${providers[*]}"
	: >"$run/results"
	for name in "${providers[@]}"; do
		start_worker "$name" guest_tests "$name" guest 1
	done
	await_workers
	start_worker host host_worker
	for name in "${providers[@]}"; do
		start_worker "$name" guest_tests "$name" pair 2
	done
	await_workers
	summarize
}
