# SPDX-License-Identifier: GPL-2.0

FUZZ ?= frame message connect stream
FUZZ_SECONDS ?= 600

.PHONY: fuzz
fuzz:
	@for target in $(FUZZ); do \
		echo "fuzz: $$target for $(FUZZ_SECONDS) s"; \
		CMD="nice selftests/fuzz/fuzz.sh $$target /build/fuzz/$$target \
			-max_total_time=$(FUZZ_SECONDS)" '$(LAB)' run || exit; \
	done

help::
	@echo 'make fuzz [FUZZ=targets]  run each fuzzer for FUZZ_SECONDS (600)'
