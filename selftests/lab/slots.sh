# SPDX-License-Identifier: GPL-2.0
# One guest for each processor, over all checkouts on this host: more would
# only turn each other's deadlines into failures.
#
# Runs are served in the order of their tickets, which are files named for the time.
# A ticket or a slot is held by a lock, so a run that is killed gives up both.

slot_dir=/run/lock/rio-lab
slot_count=$(($(nproc) > 2 ? $(nproc) : 2))
slots=()

# await_turn TICKET
await_turn() {
	local earlier

	for earlier in "$slot_dir"/ticket-*; do
		[[ $earlier < $1 ]] || continue
		flock "$earlier" rm -f "$earlier"
	done
}

# try_slots COUNT: takes free slots until this shell has that many.
try_slots() {
	local slot fd

	for ((slot = 0; slot < slot_count && ${#slots[@]} < $1; slot++)); do
		exec {fd}>>"$slot_dir/$slot"
		if flock -n "$fd"; then
			slots+=("$fd")
		else
			exec {fd}>&-
		fi
	done
	((${#slots[@]} == $1))
}

# Only one run at a time collects slots, so two runs that want two each cannot take one
# each. Tickets alone do not see to that: runs that start together miss each other's.
take_slots() {
	local want=$1 ticket=$slot_dir/ticket-${EPOCHREALTIME//[.,]/}-$BASHPID
	local held collecting ahead

	((!EXCLUSIVE)) || want=$slot_count
	mkdir -p "$slot_dir"
	ahead=("$slot_dir"/ticket-*)
	exec {held}>>"$slot_dir/new-$BASHPID"
	flock "$held"
	mv "$slot_dir/new-$BASHPID" "$ticket"

	((${#ahead[@]} == 0)) || say "waiting for ${#ahead[@]} earlier run(s) to get their guests"
	await_turn "$ticket"
	exec {collecting}>>"$slot_dir/collecting"
	flock "$collecting"
	try_slots "$want" || say "waiting for other guests to end"
	until try_slots "$want"; do
		sleep 0.3
	done
	rm "$ticket"
	exec {held}>&- {collecting}>&-
}

release_slots() {
	local fd

	for fd in "${slots[@]}"; do
		flock -u "$fd"
		exec {fd}>&-
	done
	slots=()
}

slots_are_wanted() {
	compgen -G "$slot_dir/ticket-*" >/dev/null
}
