# SPDX-License-Identifier: GPL-2.0

.PHONY: mutants
mutants:
	@selftests/mutants/mutants.sh

help::
	@echo 'make mutants [M=names]    check that the tests catch each deliberate bug'
