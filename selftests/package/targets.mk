# SPDX-License-Identifier: GPL-2.0

.PHONY: deb htmldocs test-install test-builds

deb:
	@PACKAGES='debhelper dh-dkms lintian python3-sphinx' CMD=selftests/package/deb.sh '$(LAB)' run

htmldocs:
	@PACKAGES=python3-sphinx CMD='KERNEL_SOURCE=/cache/source/6.12 sphinx-build -q -W \
		--keep-going -D release=$(version) -d /build/doctrees Documentation build/html' \
		'$(LAB)' run
	@echo 'The manual starts at build/html/index.html'

test-install: deb
	@'$(LAB)' install

test-builds:
	@PACKAGES=gcc-aarch64-linux-gnu CMD=selftests/package/builds.sh '$(LAB)' run

help::
	@echo 'make deb                  build packages for Debian 13 into build/deb'
	@echo 'make htmldocs             format the manual into build/html'
	@echo 'make test-install         install the packages on a new system, and boot it'
	@echo "make test-builds          build inside the kernel's tree, and for arm64"
