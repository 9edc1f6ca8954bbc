# SPDX-License-Identifier: GPL-2.0

.PHONY: test-leases bench-leases
test-leases:
	@CMD='SEED=$(or $(SEED),1) COUNT=$(or $(COUNT),5000) FAULTS=$(or $(FAULTS),20) \
		/rio/selftests/leases/shuffle.sh' TIMEOUT=3600 '$(LAB)' vm

bench-leases:
	@CMD='/rio/selftests/leases/cost.sh $(T)' CLOCK=instructions MEM=4096 TIMEOUT=3600 '$(LAB)' vm

help::
	@echo 'make bench-leases         what leases cost, by holders and by files'
	@echo 'make test-leases [SEED=1] change files from three mounts, through breaks and restarts'
