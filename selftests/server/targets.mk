# SPDX-License-Identifier: GPL-2.0

.PHONY: scale
scale:
	@CMD=rio-scale CLOCK=$(or $(CLOCK),instructions) \
		TIMEOUT=$(or $(TIMEOUT),1800) '$(LAB)' vm

help::
	@echo 'make scale                measure one server with 1,000 sessions'
