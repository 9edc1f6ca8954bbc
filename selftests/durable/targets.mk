# SPDX-License-Identifier: GPL-2.0

.PHONY: test-power
test-power:
	@TIMEOUT=7200 CMD='SEED=$(or $(SEED),1) CUTS=$(or $(CUTS),100) \
		/rio/selftests/durable/cuts.sh $(if $(CASE),-t $(CASE))' '$(LAB)' vm

help::
	@echo "make test-power           cut the server's power CUTS (100) times on each data path"
