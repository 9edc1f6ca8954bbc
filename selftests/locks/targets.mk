# SPDX-License-Identifier: GPL-2.0

SEED ?= 1
CRASHES ?= 200
LOCK_CELLS ?= ranges:800 ranges:8000 ranges:80000 queue:1000 queue:10000 spread:1000 spread:10000

.PHONY: test-locks bench-locks
test-locks:
	@TIMEOUT=$$((300 + 40 * $(CRASHES))) CMD='LOCKS_SEED=$(SEED) LOCKS_CRASHES=$(CRASHES) \
		/rio/selftests/locks/model.sh' '$(LAB)' vm

bench-locks:
	@CLOCK=instructions TIMEOUT=3600 CMD='/rio/selftests/locks/cost.sh $(LOCK_CELLS)' '$(LAB)' vm

help::
	@echo 'make test-locks           check locks against a model, through CRASHES (200) from SEED'
	@echo 'make bench-locks          time up to 80,000 locked ranges and 10,000 waiters'
