# SPDX-License-Identifier: GPL-2.0
# The stacks under test, from both ends. serve_NAME starts a server on $server and
# defers its end. attach_NAME sets $target to a mount or a block device; detach_NAME
# undoes that.
# shellcheck disable=SC2034,SC2154 # it shares its variables with bench.sh

declare -A classes=(
	[riofs]='storage files riofs'
	[riofs-daemon]='storage files'
	[riofs-nconnect]='storage files'
	[nfs]='storage files'
	[nfs4]='storage files'
	[riofs-tls]='storage files riofs'
	[nfs-tls]='storage files'
	[nvme]=storage
	[rnbd]=storage
	[kernel-api]=calls
	[kernel-server]=calls
	[librio]=calls
	[verbs]=calls
)

# Those that cannot run everywhere have a function can_attach_NAME.
declare -A needs=(
	[rnbd]='its modules, and RoCE or InfiniBand' [verbs]=RDMA
	[riofs-tls]='TCP and tlshd, on one host' [nfs-tls]='TCP and tlshd, on one host'
)

# Stacks that have the same server are served once.
declare -A servers=(
	[riofs]=riofsd [riofs-daemon]=riofsd [riofs-nconnect]=riofsd
	[nfs]=nfsd [nvme]=nvmet [rnbd]=rnbd [kernel-api]=diag [librio]=diag [verbs]=verbs
	[nfs4]=nfsd [kernel-server]=ktestd [riofs-tls]=riofsd [nfs-tls]=nfsd
)

data=/run/rio-bench/data
mountpoint=/run/rio-bench/mnt
nqn=nqn.2014-08.org.nvmexpress:rio-bench
diag_port=7472 ktestd_port=7473

# With the provider tcp, every stack takes TCP, and those with TLS join in.
transport=rdma
! over_tcp || transport=tcp

# daemon COMMAND...: a server that listens.
daemon() {
	"$@" >&2 &
	defer eval "kill $! 2>/dev/null; wait_for -t 30 has_ended $!"
	wait_for -t 30 is_listening $!
}

serve_riofsd() {
	local more=()

	[[ $as == user ]] || more=(--no-root-squash)
	! over_tcp || more+=(--tls)
	[[ $fs != ceph ]] || more+=(--cluster "$data/cluster")
	daemon riofsd --listen "$server" --key "$key" "${more[@]}" ${poll:+--poll "$poll"} \
		--state "$data.state" "$data"
}

serve_diag() {
	daemon rio-testd --listen "$server" --no-auth --port $diag_port
}

serve_ktestd() {
	modprobe --first-time rio_ktestd address="$server" port=$ktestd_port \
		tcp="$(over_tcp && echo 1 || echo 0)"
	defer rmmod rio_ktestd
}

# riofs_with OPTIONS
riofs_with() {
	target=$mountpoint
	riofs "$server:$data" "$target" -o "key=$key,proto=$transport,$1"
}

attach_riofs() {
	riofs_with passthrough
}

attach_riofs-daemon() {
	riofs_with nopassthrough
}

attach_riofs-nconnect() {
	riofs_with passthrough,nconnect=2
}

# NFS takes TLS only with a certificate, which here is its own authority. Both ends are one host.
need_tlshd() {
	local files=$RIO_TMP/tlshd

	[[ ! ${tlshd:-} ]] || return 0
	# udev would load the processor's own ciphers.
	[[ $(uname -m) != x86_64 ]] || modprobe aesni_intel
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj "/CN=$server" \
		-addext "subjectAltName=IP:$server,DNS:$server" -keyout "$files.key" \
		-out "$files.pem" 2>/dev/null
	printf '%s\n' '[authenticate.client]' "x509.truststore=$files.pem" '[authenticate.server]' \
		"x509.certificate=$files.pem" "x509.private_key=$files.key" >"$files.conf"
	# tlshd also wants a name for the client's address.
	echo "$server $server" | cat /etc/hosts - >"$files.hosts"
	mount --bind "$files.hosts" /etc/hosts
	defer umount /etc/hosts
	start_tlshd --config "$files.conf"
}

can_attach_riofs-tls() {
	over_tcp && [[ $server == "$client" ]] && command -v tlshd >/dev/null
}

attach_riofs-tls() {
	need_tlshd
	riofs_with passthrough,tls
}

serve_nfsd() {
	local options=rw,insecure,no_subtree_check,fsid=0 listen=(--rdma=20049)

	modprobe -a nfsd rpcrdma
	mountpoint -q /proc/fs/nfsd || mount -t nfsd nfsd /proc/fs/nfsd
	(($(</proc/fs/nfsd/threads) == 0)) || fail "this host already serves NFS: stop that first"
	pgrep -x rpcbind >/dev/null || {
		mkdir -p /run/rpcbind
		rpcbind
	}
	[[ $as == user ]] || options+=,no_root_squash
	exportfs -o "$options" "$client:$data"
	defer exportfs -u "$client:$data"
	rpc.mountd --foreground &
	defer kill $!
	! over_tcp || listen=()
	rpc.nfsd --grace-time 10 "${listen[@]}" 16
	defer rpc.nfsd 0
}

# nfs_with OPTIONS PATH
nfs_with() {
	local proto=rdma,port=20049

	! over_tcp || proto=tcp
	target=$mountpoint
	modprobe -a nfsv3 nfsv4 rpcrdma
	wait_for -t 30 mount -t nfs -o "$1,$proto,rsize=1048576,wsize=1048576" \
		"$server:$2" "$target"
}

attach_nfs() {
	nfs_with vers=3,nolock "$data"
}

# The first open waits for the end of the server's grace period.
attach_nfs4() {
	nfs_with "vers=4.2${1:+,$1}" /
	[[ ${grace_over:-} ]] || : <"$target/data"
	grace_over=1
}

can_attach_nfs-tls() {
	can_attach_riofs-tls
}

attach_nfs-tls() {
	need_tlshd
	attach_nfs4 xprtsec=tls
}

# How many calls the client of $stack has made.
calls_made() {
	case $stack in
	riofs*) counter calls ;;
	*) awk '$1 == "rpc" { print $2 }' /proc/net/rpc/nfs ;;
	esac
}

# Two RAM disks with the file's bytes, one for each block peer.
need_ram_disks() {
	[[ ! ${ram_disks:-} ]] || return 0
	need_brd
	ram_disks=1
	dd if="$data/data" of=/dev/ram0 bs=1M oflag=direct status=none
	dd if="$data/data" of=/dev/ram1 bs=1M oflag=direct status=none
}

serve_nvmet() {
	local top=/sys/kernel/config/nvmet
	local subsystem=$top/subsystems/$nqn port=$top/ports/7471

	need_ram_disks
	modprobe nvmet-$transport
	mountpoint -q "${top%/*}" || mount -t configfs configfs "${top%/*}"
	mkdir "$subsystem"{,/namespaces/1} "$port"
	defer rmdir "$port" "$subsystem"{/namespaces/1,}
	echo 1 >"$subsystem/attr_allow_any_host"
	echo -n /dev/ram0 >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo $transport >"$port/addr_trtype"
	echo ipv4 >"$port/addr_adrfam"
	echo "$server" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems/"
	defer rm "$port/subsystems/$nqn"
}

# The benchmark overwrites its target, so only the subsystem's own disk will do.
find_nvme_disk() {
	local disk

	for disk in /sys/block/nvme*n1; do
		[[ -b /dev/${disk##*/} && $(<"$disk/device/subsysnqn") == "$nqn" ]] || continue
		target=/dev/${disk##*/}
		return 0
	done
	return 1
}

attach_nvme() {
	modprobe nvme-$transport
	nvme connect --transport $transport --traddr "$server" --trsvcid 4420 --nqn $nqn >&2
	wait_for -t 30 find_nvme_disk
}

detach_nvme() {
	nvme disconnect --nqn $nqn >&2
}

serve_rnbd() {
	need_ram_disks
	modprobe --first-time rnbd-server
	defer wait_for rmmod rnbd-server rtrs-server
}

# RTRS needs WRITE with immediate data, which iWARP lacks.
can_attach_rnbd() {
	! over_tcp && modinfo rnbd-client >/dev/null 2>&1 &&
		! grep -q RNIC /sys/class/infiniband/*/node_type
}

attach_rnbd() {
	local control=/sys/class/rnbd-client/ctl disk

	modprobe rnbd-client
	echo "sessname=rio-bench path=ip:$server device_path=/dev/ram1" >$control/map_device
	disk=$(realpath -e $control/devices/*@rio-bench)
	target=/dev/${disk##*/}
}

detach_rnbd() {
	echo normal >"/sys/block/${target##*/}/rnbd/unmap_device"
}

perftest=(ib_send_lat --rdma_cm --events --CPU-freq --size 64 --iters 1000)

can_attach_verbs() {
	! over_tcp
}

answer_perftest() {
	trap 'kill $!; exit' TERM
	while true; do
		"${perftest[@]}" >/dev/null &
		wait $! || sleep 1
	done
}

serve_verbs() {
	answer_perftest &
	defer kill $!
}

# attach STACK, and detach STACK: a stack of calls has nothing to attach.
attach() {
	[[ ${classes[$1]} == calls ]] || "attach_$1"
}

detach() {
	case ${classes[$1]} in
	storage) "detach_$1" ;;
	storage*) ! mountpoint -q $mountpoint || umount $mountpoint ;;
	esac
}
