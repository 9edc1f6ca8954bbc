# SPDX-License-Identifier: GPL-2.0
# "make vm" and "make demo".

# Runs beside the client's command, and leaves a file behind if it fails by itself.
serve() {
	guest_run server "$forever" "$1" > >(sed -u 's/^/server: /') || [[ $lost ]] ||
		touch "$machine/server-failed"
}

forever=$((365 * 24 * 3600))

shell_command() {
	local size

	size=$(stty size)
	echo "stty -F /dev/hvc0 rows ${size% *} cols ${size#* };" \
		"TERM=${TERM@Q} setsid -wc bash -i <>/dev/hvc0 >&0 2>&0; true"
}

# run_vm PROVIDER COMMAND SERVER_COMMAND
run_vm() {
	local command=$2 seconds=${TIMEOUT:-$((600 * slowdown))} why='' server='' role terminal

	if [[ ! $command ]]; then
		[[ -t 0 ]] || die "a shell needs a terminal: give CMD='command' instead"
		interactive=1 seconds=$forever command=$(shell_command) terminal=$(stty -g)
	fi
	say "booting Linux $(<"$kernel/release") with $1${3:+, twice}"
	start_guests "$1" $((${#3} ? 2 : 1)) || exit 1
	if [[ $3 ]]; then
		serve "$3" &
		server=$!
	fi

	guest_run client "$seconds" "$command" || why=${lost:-"the command failed with status $?"}
	[[ ! $server ]] || kill "$server" 2>/dev/null || true
	[[ ! -e $machine/server-failed ]] || why=${why:-SERVER_CMD failed}
	if [[ $lost ]]; then
		show_stuck >&2
	else
		for role in "${roles[@]}"; do
			[[ ${qemu_pid[$role]} ]] || continue
			guest_run "$role" $((60 * slowdown)) 'sync -f /share; findings.sh --leaks' >&2 ||
				why=${why:-${lost:-"a checker found a bug in the $role guest"}}
		done
	fi
	new_kernel_log >"$machine/log" || why="the kernel reported a bug${why:+, and $why}"
	[[ ! ${interactive:-} ]] || stty "$terminal"

	[[ ! $why ]] || cat "$machine/log" >&2
	stop_guests
	[[ ! $why ]] || die "$why (logs: $run)"
}

run_demo() {
	local name

	for name in "${providers[@]}"; do
		run_vm "$name" demo.sh "${SERVER_CMD:-}"
	done
}
