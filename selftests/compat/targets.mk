# SPDX-License-Identifier: GPL-2.0

.PHONY: test-compat
test-compat:
	@T='compat/$(T)' PROVIDER='$(or $(PROVIDER),rxe)' '$(LAB)' test

help::
	@echo 'make test-compat          run each earlier release against this tree, both ways'
