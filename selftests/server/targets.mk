# SPDX-License-Identifier: GPL-2.0

.PHONY: scale test-cores
scale:
	@CMD=rio-scale CLOCK=$(or $(CLOCK),instructions) \
		TIMEOUT=$(or $(TIMEOUT),1800) '$(LAB)' vm

test-cores:
	@CMD=/rio/selftests/server/cores.sh CPUS=4 EXCLUSIVE=1 '$(LAB)' vm

help::
	@echo 'make test-cores           check a mount and its server on four processors'
	@echo 'make scale                measure one server with 1,000 sessions'
