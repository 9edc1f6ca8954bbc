# SPDX-License-Identifier: GPL-2.0

ceph-packages := ceph-mon ceph-osd ceph-mds ceph-common

.PHONY: test-cluster bench-cluster
test-cluster:
	@PACKAGES='$(ceph-packages) sqlite3' MEM=4096 TIMEOUT=$(or $(TIMEOUT),7200) \
		CMD="T='$(T)' CASE='$(CASE)' SEED='$(SEED)' FAULTS='$(FAULTS)' \
		/rio/selftests/cluster/run.sh" '$(LAB)' vm

bench-cluster:
	@PACKAGES='$(ceph-packages)' MEM=4096 TIMEOUT=$(or $(TIMEOUT),7200) CLOCK=instructions \
		CMD=/rio/selftests/cluster/cost.sh '$(LAB)' vm

help::
	@echo 'make test-cluster [T=suites] [FAULTS=n]    start Ceph in a guest, and test gateways on it'
	@echo "make bench-cluster        compare a gateway's costs alone and beside three others"
