# SPDX-License-Identifier: GPL-2.0

.PHONY: model
model:
	@PART=selftests/model '$(LAB)' build
	@CMD='nice /build/user/selftests/model/check --full $(if $(CASE),-t "$(CASE)")' '$(LAB)' run

help::
	@echo 'make model [CASE=name]    explore every order of events in the protocol'
