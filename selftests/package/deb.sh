#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make deb": builds the packages from a copy of the checkout. Runs in the lab's root.

set -euo pipefail
. "${0%/*}/../lab/root/parts.sh"

rm -rf /build/deb /src/build/deb
mkdir -p /build/deb /src/build/deb
rsync -a --exclude=/.git --exclude-from=/src/.gitignore /src/ /build/deb/rio
cd /build/deb/rio

echo "deb: building"
DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage -b -us -uc >../log 2>&1 || {
	tail -n 40 ../log
	exit 1
}
echo "deb: running lintian"
lintian --allow-root --fail-on error ../*.changes
cp ../*.deb /src/build/deb
cd /src
ls build/deb/*
