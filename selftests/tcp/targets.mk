# SPDX-License-Identifier: GPL-2.0

.PHONY: test-tcp test-cuts
test-tcp:
	@$(MAKE) demo PROVIDER=tcp && $(MAKE) test PROVIDER=tcp

test-cuts:
	@CMD='EVERY_BYTE=1 /rio/selftests/tcp/cutting' PROVIDER=tcp HOOKS=1 \
		TIMEOUT=$(or $(TIMEOUT),3600) '$(LAB)' vm

help::
	@echo 'make test-tcp             run the demo and all tests over TCP, with no RDMA device'
	@echo 'make test-cuts            cut a TCP stream at each byte of an exchange'
