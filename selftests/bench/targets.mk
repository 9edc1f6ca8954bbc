# SPDX-License-Identifier: GPL-2.0

.PHONY: bench
bench:
	@'$(CURDIR)/selftests/bench/lab.sh' '$(abspath $(O))/bench'

help::
	@echo 'make bench [T=cells]      compare rio with NFS, NVMe-oF and RNBD, in guests'
