#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# customize.sh SYSTEM
# mmdebstrap's last step for "make test-install". It runs the manual's apt commands
# in a chroot, where DKMS compiles at the host's speed, and sets up what a site
# would have: a network, two host names (both are a lone guest) and ssh between them.

set -euo pipefail
checkout=$(realpath "${0%/*}/../..")
cd "$1"

mkdir -p usr/local/selftests root/.ssh
cp -r "$checkout"/selftests/{lib,package,cluster} usr/local/selftests
cp "$checkout"/selftests/lab/guest/{agent,stuck}.sh usr/local/bin
cp "$checkout"/build/deb/*.deb root
sed -En 's/^ +(server|client|both)# //p' "$checkout/Documentation/getting-started.rst" >root/commands
sed -En 's/^(server|client|both)# //p' "$checkout/README.md" >root/readme-commands
cp "$checkout/Documentation/cluster.rst" root
chroot . env -C /root DEBIAN_FRONTEND=noninteractive \
	bash -ec "$(sed -n 's/^apt install /&-y /p' root/commands)"

echo '192.0.2.1 server client' >etc/hosts
printf '[Match]\nKernelCommandLine=LAB_GUESTS=1\n[NetDev]\nName=eth0\nKind=dummy\n' \
	>etc/systemd/network/eth0.netdev
for host in client=1 server=2; do
	printf '[Match]\nName=eth0\nKernelCommandLine=LAB_ROLE=%s\n[Network]\nAddress=192.0.2.%s/24\n' \
		"${host%=*}" "${host#*=}" >"etc/systemd/network/${host%=*}.network"
done
echo '/dev/vda / ext4 defaults' >etc/fstab

chroot . ssh-keygen -q -N '' -f /root/.ssh/id_ed25519
cp root/.ssh/{id_ed25519.pub,authorized_keys}
echo "server $(<etc/ssh/ssh_host_ed25519_key.pub)" >root/.ssh/known_hosts

cat >etc/systemd/system/lab.service <<EOF
[Unit]
After=multi-user.target remote-fs.target
[Service]
User=root
ExecStart=/usr/local/bin/agent.sh
[Install]
WantedBy=multi-user.target
EOF
chroot . systemctl enable lab systemd-networkd
chroot . systemctl disable postgresql autofs ceph.target ceph-crash nvmf-autoconnect rbdmap
