# SPDX-License-Identifier: GPL-2.0
# Boots guests and runs commands in them.
#
# A guest's role is "client" or "server"; a lone guest is a client. Its kernel
# writes to a log file through the serial port. Its init reads commands from a
# virtio port, a line each, and sends their output back, followed by a line that
# starts with $mark. The client asks for the server's power switch the same way.
#
# A shell has one set of guests at a time. Parallel runs use subshells.

mark=@@lab@@
roles=()
declare -A qemu_pid to_guest from_guest console log_seen

kernel_trouble='^\[[ 0-9.]+\] (WARNING:|BUG[: ]|kernel BUG|Oops|general protection|Kernel panic'
kernel_trouble+='|INFO: (task|trying to register)|rcu: INFO:|watchdog: BUG|UBSAN:|ODEBUG:'
kernel_trouble+='|DMA-API: .*device driver|kmemleak: .*(suspected|disabled)|Out of memory'
kernel_trouble+='|VFS: Busy inodes|unregister_netdevice: waiting|-+\[ cut here)'

# Without vmx or svm, /dev/kvm may open and then hang the guest. Emulated string
# moves, carry-less multiplication and five-level paging are slower than doing without.
#
# An emulated guest has one host processor, so its own take turns on one thread. That
# also avoids an oops: with more threads, QEMU 7.2 can run a stale translation of code
# that the kernel is patching, as it does to switch a tracepoint.
cpu_options() {
	local threads=single counted=max,-erms,-fsrm emulated=max,-erms,-fsrm,-pclmulqdq,-la57

	((!EXCLUSIVE)) || threads=multi
	[[ $KERNEL != arm64 ]] || counted=neoverse-n1 emulated=neoverse-n1
	if [[ $CLOCK == instructions ]]; then
		qemu+=(-accel tcg -icount 'shift=0,sleep=off' -cpu "$counted" -smp 1)
	elif [[ $KERNEL != arm64 && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		qemu+=(-accel kvm -cpu host -smp "${CPUS:-2}")
	else
		qemu+=(-accel "tcg,thread=$threads" -cpu "$emulated" -smp "${CPUS:-2}")
	fi
}

# guest/fstab knows the disks by this order. An installed system has only its own.
disk_options() {
	local disk disks=("$root.img,snapshot=on" "$run/tmp/rio.img,readonly=on"
		"$kernel/modules.img,snapshot=on" "$1-scratch.img" "$1-state.img")

	[[ ! ${system_disk:-} ]] || disks=("$system_disk")
	for disk in "${disks[@]}"; do
		qemu+=(-drive "if=virtio,format=raw,cache=unsafe,file=$disk")
	done
	[[ ! ${SHARE:-} ]] || qemu+=(-virtfs
		"local,path=${SHARE//,/,,},mount_tag=share,security_model=none,multidevs=remap")
}

# Three cables join a pair: one for RDMA, one for the tests' own commands, and a spare.
# The client listens, so the server can come back.
network_options() {
	local listen=on host=1 link

	((${#roles[@]} == 2)) || return 0
	[[ $1 == client ]] || listen=off host=2
	for link in 0 1 2; do
		qemu+=(-netdev "stream,id=n$link,server=$listen,addr.type=unix,addr.path=link$link"
			-device "virtio-net-pci,netdev=n$link,mac=52:54:00:00:0$link:0$host,romfile=")
	done
}

# With DMA= or ADAPTER=, rxe maps memory for a PCI device. The virtio devices bypass the
# IOMMU and the bounce pool. The IOMMU has to come before any device.
dma_options() {
	[[ $DMA != iommu ]] || qemu+=(-device intel-iommu)
	[[ ! $DMA$ADAPTER ]] || qemu+=(-device pci-testdev)
}

# Unless it is given a size, arm64 shrinks the bounce pool to a thousandth of the memory.
dma_arguments() {
	local slabs=''

	[[ $KERNEL != arm64 ]] || slabs=65536,
	case $DMA in
	swiotlb) echo "swiotlb=${slabs}force" ;;
	iommu) echo intel_iommu=on iommu.strict=1 ;;
	esac
	echo "${ADAPTER:+rdma_rxe.adapter=$ADAPTER} RIO_DMA=$DMA RIO_ADAPTER=$ADAPTER"
}

# An emulated guest reads the host's time-stamp counter. On a busy host it measures
# the rate wrongly, and its clock then runs several times too fast, so it is told.
clock_rate() {
	[[ $CLOCK != wall ]] ||
		awk '/^bogomips/ { printf "tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo
}

machine_arguments() {
	if [[ $KERNEL == arm64 ]]; then
		echo console=ttyAMA0
	else
		echo console=ttyS0 no_timer_check tsc=reliable "$(clock_rate)"
	fi
}

# At a new address a program has to be translated anew, and takes three times as long to start.
kernel_arguments() {
	echo "$(machine_arguments)" loglevel=5 printk.time=1 panic=-1 oops=panic mitigations=off \
		nokaslr norandmaps cryptomgr.notests init_on_alloc=0 \
		"RIO_PROVIDER=$provider RIO_KERNEL=$KERNEL RIO_HOOKS=$HOOKS" \
		"RIO_CLOCK=$CLOCK RIO_SLOWDOWN=$slowdown LAB_ROLE=$1 LAB_GUESTS=${#roles[@]}" \
		"$(dma_arguments | xargs) ${SHARE:+LAB_SHARE=1} ${APPEND:-}"
}

power_on() {
	local role=$1 files=$machine/$1 fd
	local qemu=(qemu-system-x86_64 -nodefaults -no-user-config -display none -no-reboot
		-m "${MEM:-2048}" -kernel "$kernel/kernel" -initrd "$kernel/initramfs"
		-append "$(kernel_arguments "$role")"
		-chardev "file,id=log,append=on,path=${console[$role]}" -serial chardev:log)

	# The default machine computes its interrupt routes in ACPI code, which takes the debug
	# kernel half a minute for each device. It has no IOMMU either.
	[[ $KERNEL != debug && $DMA != iommu ]] || qemu+=(-machine q35)
	[[ $KERNEL != arm64 ]] || qemu=(qemu-system-aarch64 -machine virt "${qemu[@]:1}")
	dma_options
	qemu+=(-device virtio-serial-pci
		-chardev "pipe,id=lab,path=$files" -device 'virtserialport,chardev=lab,nr=1')
	cpu_options
	disk_options "$files"
	network_options "$role"
	[[ ! ${interactive:-} || $role != client ]] ||
		qemu+=(-chardev 'stdio,id=shell,signal=off' -device 'virtconsole,chardev=shell')

	mkfifo "$files".{in,out}
	exec {fd}<>"$files.in"
	to_guest[$role]=$fd
	exec {fd}<>"$files.out"
	from_guest[$role]=$fd
	TMPDIR=$machine setpriv --pdeathsig KILL env -C "$machine" "${qemu[@]}" <&0 &
	qemu_pid[$role]=$!
}

# As abrupt as a power cut: the disks keep only what the guest has written to them.
power_off() {
	local role=$1 in out

	[[ ${qemu_pid[$role]:-} ]] || return 0
	in=${to_guest[$role]} out=${from_guest[$role]}
	{
		kill -KILL "${qemu_pid[$role]}"
		wait "${qemu_pid[$role]}"
	} 2>/dev/null || true
	exec {in}>&- {out}>&-
	rm "$machine/$role".{in,out}
	qemu_pid[$role]=
}

# start_guests PROVIDER COUNT
start_guests() {
	local role disk

	provider=$1
	roles=(client)
	if (($2 == 2)); then
		[[ $CLOCK == wall ]] || die "two guests need CLOCK=wall: instruction clocks drift apart"
		roles+=(server)
	fi
	take_slots "$2"
	machine=$(mktemp -d "$run/tmp/$provider-XXX")

	for role in "${roles[@]}"; do
		console[$role]=$run/${machine##*/}-$role.console
		log_seen[$role]=0
		: >"${console[$role]}"
		for disk in scratch state; do
			[[ ${system_disk:-} ]] ||
				cp --sparse=always "$run/tmp/$disk.img" "$machine/$role-$disk.img"
		done
		power_on "$role"
		while [[ $role == client && $2 == 2 && ! -S $machine/link2 ]] && is_running client; do
			sleep 0.05
		done
	done
	for role in "${roles[@]}"; do
		await_boot "$role" || return
	done
}

stop_guests() {
	local role

	for role in "${roles[@]}"; do
		power_off "$role"
	done
	((${#roles[@]} == 0)) || rm -rf "$machine"
	roles=()
	release_slots
}

is_running() {
	[[ ${qemu_pid[$1]:-} ]] && kill -0 "${qemu_pid[$1]}" 2>/dev/null
}

await_boot() {
	await "$1" $((120 * slowdown)) >&2 && return
	say "the $1 guest did not boot. Its kernel log ends:"
	tail -n 60 "${console[$1]}" >&2
	return 1
}

# send ROLE COMMAND: starts the command and does not wait.
send() {
	printf '%q\n' "$2" >&"${to_guest[$1]}"
}

switch_server() {
	local status=0

	power_off server
	if [[ $1 == on ]]; then
		power_on server
		await_boot server || status=1
	fi
	send client "echo $status >/run/lab/power"
}

# await ROLE SECONDS: copies the guest's output until its command ends, and gives
# the command's status. If the guest dies or time runs out, $lost says which.
await() {
	local role=$1 deadline=$((SECONDS + $2)) line='' part request LC_ALL=C

	lost=
	while ((SECONDS <= deadline)); do
		if ! IFS= read -r -t 1 -u "${from_guest[$role]}" part; then
			line+=$part
			is_running "$role" && continue
			lost="the $role guest died"
			break
		fi
		line+=$part
		if [[ $line != *"$mark "* ]]; then
			printf '%s\n' "$line"
		else
			request=${line##*"$mark "}
			printf '%s' "${line%"$mark "*}"
			[[ $request == power* ]] || return "$request"
			switch_server "${request#power }"
		fi
		line=
	done
	printf '%s' "${line:+$line$'\n'}"
	lost=${lost:-"timed out after $2 s"}
	return 1
}

# guest_run ROLE SECONDS COMMAND
guest_run() {
	send "$1" "job ${3@Q}"
	await "$1" "$2"
}

# After a timeout: what every guest that still answers is stuck on.
show_stuck() {
	local role

	for role in "${roles[@]}"; do
		is_running "$role" || continue
		echo "--- $role guest"
		send "$role" 'stuck.sh; finish 0'
		await "$role" $((15 * slowdown)) || true
	done
}

# Prints what the kernels have logged since the last call, and fails if any of it
# is trouble.
new_kernel_log() {
	local role text=$machine/new-log status=0

	for role in "${roles[@]}"; do
		tail -c "+$((${log_seen[$role]} + 1))" "${console[$role]}" >"$text"
		[[ -s $text ]] || continue
		log_seen[$role]=$((${log_seen[$role]} + $(stat -c %s "$text")))
		echo "--- kernel log of the $role guest"
		sed 's/\r//; /speed is unknown, defaulting/d' "$text"
		! grep -qaE "$kernel_trouble" "$text" || status=1
	done
	return "$status"
}
