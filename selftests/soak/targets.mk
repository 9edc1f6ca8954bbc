# SPDX-License-Identifier: GPL-2.0
# FAULTS is for each provider. With GUESTS=1 there is no link to lose packets on.

soak: FAULTS ?= 500
soak: SEED ?= $(shell date +%s)
soak: GUESTS ?= 2
test-takeovers: TAKEOVERS ?= 200

.PHONY: soak test-moves test-takeovers
test-moves:
	@$(MAKE) soak MOVES=$(or $(MOVES),100)

test-takeovers:
	@CMD="TAKEOVERS='$(TAKEOVERS)' SEED='$(SEED)' /rio/selftests/soak/daemons.sh $(T:%=-t %)" \
		TIMEOUT=$(or $(TIMEOUT),86400) '$(LAB)' vm

soak:
	@seed='$(SEED)'; for provider in $(or $(PROVIDER),rxe siw $(if $(MOVES),,tcp)); do \
		CMD="FAULTS='$(FAULTS)' MOVES='$(MOVES)' SEED='$$seed' /rio/selftests/soak/soak.sh" \
		SERVER_CMD=$(if $(filter 1,$(GUESTS)),,true) PROVIDER=$$provider HOOKS=1 \
		TIMEOUT=$(or $(TIMEOUT),86400) '$(LAB)' vm || exit; \
	done

help::
	@echo 'make soak [FAULTS=n] [SEED=n] [GUESTS=1]   run verified I/O and calls under faults'
	@echo 'make test-moves [MOVES=n]                  the same while sessions move to TCP and back'
	@echo 'make test-takeovers [TAKEOVERS=n] [SEED=n] the same while the daemon is replaced'
