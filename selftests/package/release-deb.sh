#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# release-deb.sh SOURCE COMMIT FOLDER
# Puts an earlier release's packages into FOLDER. All checkouts share the build. Runs in the
# lab's root.

set -euo pipefail
. "${0%/*}/../lab/root/parts.sh"
kept=/cache/releases/$2/deb

if [[ ! -d $kept ]]; then
	(cd "$1" && DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage -b -us -uc)
	mkdir -p "$kept.$$"
	cp "$1"/../*.deb "$kept.$$"
	mv -T "$kept.$$" "$kept"
fi
mkdir -p "$3"
cp "$kept"/*.deb "$3"
