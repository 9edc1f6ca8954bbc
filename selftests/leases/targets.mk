# SPDX-License-Identifier: GPL-2.0

.PHONY: test-leases
test-leases:
	@CMD='SEED=$(or $(SEED),1) COUNT=$(or $(COUNT),5000) FAULTS=$(or $(FAULTS),20) \
		/rio/selftests/leases/shuffle.sh' TIMEOUT=3600 '$(LAB)' vm

help::
	@echo 'make test-leases [SEED=1] change files from three mounts, through breaks and restarts'
