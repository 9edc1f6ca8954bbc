# SPDX-License-Identifier: GPL-2.0

.PHONY: test-dissector
test-dissector:
	@mkdir -p '$(O)/captures'
	@export SHARE='$(O)/captures' PACKAGES=tshark; for provider in $(or $(PROVIDER),rxe siw tcp); do \
		PROVIDER=$$provider SERVER_CMD=true CMD=/rio/src/selftests/wireshark/capture.sh \
			'$(LAB)' vm && \
		CMD="RIO_PROVIDER=$$provider selftests/wireshark/dissect.sh" '$(LAB)' run || exit; \
	done

help::
	@echo 'make test-dissector       capture between two guests, and read that with tshark'
