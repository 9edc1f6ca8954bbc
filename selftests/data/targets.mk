# SPDX-License-Identifier: GPL-2.0

.PHONY: test-waits
test-waits:
	@TIMEOUT=600 CMD='RIO_LONG=1 /rio/selftests/data/hung.sh' '$(LAB)' vm

help::
	@echo 'make test-waits           hang more writes than a session has slots'
