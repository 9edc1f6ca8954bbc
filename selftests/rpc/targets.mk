# SPDX-License-Identifier: GPL-2.0

.PHONY: test-shortage
test-shortage:
	@for provider in $(or $(PROVIDER),rxe siw); do \
		CMD='EVERY_STEP=1 /rio/selftests/rpc/shortage $(if $(CASE),-t $(CASE))' \
		PROVIDER=$$provider HOOKS=1 TIMEOUT=$(or $(TIMEOUT),3600) '$(LAB)' vm || exit; \
	done

help::
	@echo 'make test-shortage        fail every allocation and verb of librio-server in turn'
