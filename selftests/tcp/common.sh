# SPDX-License-Identifier: GPL-2.0
# What the tests of TCP share. They run the programs with no default of the lab's.
# shellcheck disable=SC2034 # the tests use its variables

. "${BASH_SOURCE[0]%/*}/../riofs/common.sh"

PATH=${PATH//"$RIO_SRC/selftests/lab/guest/tcp:"/}
server_log=$RIO_TMP/riofsd.log
key=$RIO_TMP/client.key

setup() {
	rioctl keygen "$key"
}

# serve OPTION...: an empty export, which an ordinary user may write to.
serve() {
	rm -rf "$RIO_EXPORT" /var/lib/riofsd/* "$server_log"
	install -d -m 777 "$RIO_EXPORT"
	start_riofsd --key "$key" "$@" "$RIO_EXPORT"
	wait_for grep -q exporting "$server_log"
}

# refused REGEX OPTIONS
refused() {
	assert_fails "$1" mount_riofs "key=$key,connect_timeout=0,$2"
}

uses() {
	rioctl mounts --json | jq -e --arg name "$2" --arg at "$1" \
		'.mounts[] | select(.mountpoint == $at) | ., .transport == $name'
}

# round_trip MOUNTPOINT: an ordinary user's 3 MiB go there, and come back with no cache.
round_trip() {
	local file=$1/file-$SRANDOM

	head -c 3M /dev/urandom >"$RIO_TMP/data"
	as_user 1000 dd if="$RIO_TMP/data" of="$file" bs=1M conv=fsync status=none
	cmp "$RIO_TMP/data" "$RIO_EXPORT/${file##*/}"
	as_user 1000 dd if="$file" bs=1M iflag=direct status=none | cmp - "$RIO_TMP/data"
}
