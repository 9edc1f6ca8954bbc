# SPDX-License-Identifier: GPL-2.0

.PHONY: test-many-files
test-many-files:
	@TIMEOUT=3600 CMD='/rio/selftests/names/many.sh $(if $(CASE),-t $(CASE))' '$(LAB)' vm

help::
	@echo 'make test-many-files      open 60,000 files, and check what the client keeps of them'
