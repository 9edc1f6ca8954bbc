# SPDX-License-Identifier: GPL-2.0

.PHONY: fuzz-riofsd
fuzz-riofsd:
	@CMD="nice selftests/riofsd/fuzz/fuzz.sh /build/fuzz/riofsd \
		-max_total_time=$(or $(FUZZ_SECONDS),600)" '$(LAB)' run

help::
	@echo 'make fuzz-riofsd          fuzz the file service for FUZZ_SECONDS (600)'
