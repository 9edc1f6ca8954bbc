# SPDX-License-Identifier: GPL-2.0

.PHONY: test-cluster
test-cluster:
	@PACKAGES='ceph-mon ceph-osd ceph-mds ceph-common sqlite3' MEM=4096 \
		TIMEOUT=$(or $(TIMEOUT),1800) \
		CMD='/rio/selftests/cluster/locks.sh $(CASE:%=-t %)' '$(LAB)' vm

help::
	@echo 'make test-cluster         start Ceph in a guest, and lock through two servers on it'
