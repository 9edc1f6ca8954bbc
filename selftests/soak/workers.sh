# SPDX-License-Identifier: GPL-2.0
# An ordinary user's verified I/O, changes of names and locks, on the mounts $one and $two. The
# caller has the arrays "journals" and "workers".
# shellcheck disable=SC2154 # see above

user=1000 work=$RIO_TMP/work
exec {live}>&1

say() {
	echo "# $*" >&"$live"
}

# worker NAME COMMAND ARGUMENT...
worker() {
	journals+=("$work/$1.journal")
	install -o "$user" /dev/null "${journals[-1]}"
	nice setpriv --reuid "$user" --regid "$user" --clear-groups \
		rio-soak "$2" "${journals[-1]}" "${@:3}" $((RANDOM + 1)) >"$work/$1.out" &
	workers+=($!)
	defer end_process $!
}

start_workers() {
	worker a files "$one/a"
	worker b files "$one/b"
	worker names names "$one/names" "$RIO_EXPORT/names"
	worker first locks "$work/shared" "$one/counts"
	worker second locks "$work/shared" "$one/counts"
	worker elsewhere locks "$work/shared" "$two/counts"
}

# Checks what they have left on the server.
finish_workers() {
	local pid

	rio-soak stop "${journals[@]}"
	for pid in "${workers[@]}"; do
		wait "$pid"
	done
	say "$(cat "$work"/*.out | paste -sd ';')"
	rio-soak audit-files "$work/a.journal" "$RIO_EXPORT/a"
	rio-soak audit-files "$work/b.journal" "$RIO_EXPORT/b"
}
