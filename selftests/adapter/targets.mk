# SPDX-License-Identifier: GPL-2.0

.PHONY: test-adapters
test-adapters:
	@selftests/adapter/matrix.sh

help::
	@echo 'make test-adapters        run the transport and the data path on simulated adapters'
