# SPDX-License-Identifier: GPL-2.0

SEED ?= 1
riofs-case = $(if $(CASE),-t $(CASE))

.PHONY: test-programs test-differential
test-programs:
	@PACKAGES='sqlite3 stress-ng' TIMEOUT=3600 \
		CMD='/rio/selftests/riofs/programs.sh $(riofs-case)' '$(LAB)' vm

test-differential:
	@TIMEOUT=14400 CMD='FSDIFF_SEED=$(SEED) FSDIFF_COUNT=$(or $(COUNT),100000) \
		/rio/selftests/riofs/differential.sh $(riofs-case)' '$(LAB)' vm

help::
	@echo 'make test-programs        run git, tar, rsync, gcc, SQLite and stress-ng on riofs'
	@echo 'make test-differential    compare COUNT (100000) operations from SEED with ext4'
