# SPDX-License-Identifier: GPL-2.0
# A server with a file of exports and two keys, a and b.
# shellcheck disable=SC2034 # the tests use its variables

. "${BASH_SOURCE[0]%/*}/../riofs/common.sh"

top=/scratch/top
conf=$RIO_TMP/exports.conf
keys=$RIO_TMP/keys
server_log=$RIO_TMP/riofsd.log
serving=(--no-root-squash --key "$keys" --config "$conf")

setup() {
	mkdir "$keys"
	rioctl keygen "$keys/a.key"
	rioctl keygen "$keys/b.key"
}

# configure LINE...
configure() {
	printf '%s\n' "$@" >"$conf"
}

# prepare LINE...: an empty $top with the folders one and two, and no state.
prepare() {
	rm -rf "$top" /var/lib/riofsd/* "$server_log"
	mkdir -p "$top"
	mkdir -m 777 "$top"/{one,two}
	configure "$@"
}

# logged_times COUNT TEXT
logged_times() {
	(($(grep -cF -e "$2" "$server_log") >= $1))
}

logged() {
	logged_times 1 "$1" || fail "the log lacks '$1'"
}

# serve LINE...
serve() {
	prepare "$@"
	start_riofsd "${serving[@]}"
	wait_for logged_times 1 exporting
}

# reload [LINE]...: returns once the new file is in force.
reload() {
	local before

	(($# == 0)) || configure "$@"
	before=$(grep -c 'reloaded the keys' "$server_log" || true)
	kill -HUP "$(riofsd_pid)"
	wait_for logged_times $((before + 1)) 'reloaded the keys'
}

# mount_as KEY FOLDER MOUNTPOINT [OPTIONS]
mount_as() {
	mount_riofs "key=$keys/$1.key${4:+,$4}" "$3" "$RIO_SERVER:$2"
}

# clients FILTER, locks FILTER: what jq makes of rioctl's answer.
clients() {
	rioctl clients --json --files --interval 0 | jq -cr "$1"
}

locks() {
	rioctl locks --json | jq -cr "$1"
}

# prints TEXT COMMAND..., for wait_for.
prints() {
	local output

	output=$("${@:2}") && echo "$output" && [[ $output == "$1" ]]
}
