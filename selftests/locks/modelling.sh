# SPDX-License-Identifier: GPL-2.0
# Running lock-crashes, and cleaning up after it.

folder=$RIO_TMP/model

# The program leaves its server and its mounts behind, in its process group.
clean_up() {
	local mount

	kill -KILL -- "-$1" 2>/dev/null || true
	for mount in a b c; do
		wait_for drop_mount "$folder/$mount"
	done
	tail -n 5 "$folder"/*.log
	wait_for umount "$folder"
}

# run_model ARGUMENT...: those after its folder.
run_model() {
	local out=$RIO_TMP/out status=0

	mkdir -p "$folder"
	mount -t tmpfs tmpfs "$folder"
	setsid lock-crashes "${LOCKS_SEED:-1}" "${LOCKS_CRASHES:-7}" "$folder" "$@" >"$out" 2>&1 &
	defer clean_up $!
	wait $! || status=$?
	cat "$out"
	assert_eq "$status" 0 "the status for seed ${LOCKS_SEED:-1}"
	assert_match "$(<"$out")" 'grants: [1-9][0-9]+, refusals: [1-9][0-9]+'
}
