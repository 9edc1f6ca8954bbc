# SPDX-License-Identifier: GPL-2.0
# What the server exports to the benchmark.
# shellcheck disable=SC2154 # bench.sh and stacks.sh set the variables

# Two RAM disks for the block peers, and one for ext4. They take memory only when written.
need_brd() {
	[[ ! ${brd_loaded:-} ]] || return 0
	modprobe --first-time brd rd_nr=3 rd_size=$((2 << 20))
	defer wait_for rmmod brd
	brd_loaded=1
}

mount_data() {
	mkdir -p "$data"
	if [[ $fs == ext4 ]]; then
		need_brd
		mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 -N 262144 /dev/ram2
		mount /dev/ram2 "$data"
	elif [[ $fs == ceph ]]; then
		start_ceph
		mount_ceph "$data"
	else
		mount -t tmpfs -o size=2g rio-bench "$data"
	fi
	defer wait_for umount "$data"
	chmod 777 "$data"
}

# Each source includes the 160 headers of eight folders, and a few of the system's.
make_project() {
	local i

	mkdir -p project/include{1..8}
	for ((i = 0; i < 160; i++)); do
		echo "int function$i(void);" >"project/include$((i % 8 + 1))/header$i.h"
		echo "#include <header$i.h>"
	done >project/all.h
	printf '#include <%s.h>\n' stdio stdlib string >>project/all.h
	for i in {1..4}; do
		printf '#include "all.h"\nint function%d(void) { return 0; }\n' "$i" >"project/$i.c"
	done
	printf 'CFLAGS = %s\nall: 1.o 2.o 3.o 4.o\n' "$(echo -Iinclude{1..8})" >project/Makefile
}

make_repository() {
	cp -r sources repository
	git -C repository init --quiet
	# git reads a file again for as long as it is no older than the index.
	sleep 1
	git -C repository add .
	git -C repository -c user.name=bench -c user.email=bench@example.org commit --quiet -m sources
}

make_packages() {
	local library

	library=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
	mkdir packages
	cp -r "$library"/{email,http,json,logging} packages
	echo 'import email.message, http.client, json, logging.handlers' >packages/imports.py
	python3 -m compileall -q packages
}

# fill_data CELLS: makes what those lines of "cells" name, in the working directory.
fill_data() {
	bench-files write data 64
	[[ $1 != *' large'* ]] || bench-files write large 640
	[[ $1 != *' small'* ]] || bench-files populate small 5000
	[[ $1 != *' names'* ]] || bench-files create names 2000
	[[ $1 != *' sources'* && $1 != *' repository'* ]] || cp -rL /usr/include/linux sources
	[[ $1 != *' repository'* ]] || make_repository
	[[ $1 != *' project'* ]] || make_project
	[[ $1 != *' packages'* ]] || make_packages
}

make_data() {
	mount_data
	(
		cd "$data" || exit
		fill_data "$(cells_of riofs)" >/dev/null
	)
	[[ $as == root ]] || chown -R 1000:1000 "$data"
	sync -f "$data"
}
