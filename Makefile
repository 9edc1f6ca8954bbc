# SPDX-License-Identifier: GPL-2.0
# "make help" lists the targets. Documentation/testing.rst describes the lab.

KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build
LAB := $(CURDIR)/selftests/lab/lab

# These are shell code: "$" in them belongs to the shell that runs them.
override CMD := $(value CMD)
override SERVER_CMD := $(value SERVER_CMD)
export CMD SERVER_CMD

MAKEFLAGS += --no-print-directory

.PHONY: all module tools selftests clean help vm demo test test-debug test-long lint \
	lab-build lab-run

all: module tools

# To kbuild, O= would name the kernel's own output folder.
module:
	@test -d '$(KDIR)' || { echo "No kernel headers in $(KDIR):" \
		"install them, set KDIR=, or try rio in a guest with 'make demo'." >&2; exit 1; }
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' O= modules

tools selftests:
	$(MAKE) -C $@ O='$(abspath $(O))'

clean:
	$(MAKE) -C tools O='$(abspath $(O))' clean
	if test -d '$(KDIR)'; then $(MAKE) -C '$(KDIR)' M='$(CURDIR)' O= clean; fi

vm demo test lint:
	@'$(LAB)' $@

test-debug:
	@KERNEL=debug '$(LAB)' test

# The quickest come first, and a failure does not stop the rest.
long-checks := test-builds test-dissector test-install test-programs test-shortage test-waits \
	       test-power test-locks test-leases test-many-files model fuzz fuzz-riofsd mutants \
	       test-differential test-cores test-adapters test-takeovers soak test-tcp \
	       test-cuts test-moves test-cluster test-debug
test-long:
	@$(MAKE) -k -j1 $(long-checks)

lab-build lab-run:
	@'$(LAB)' $(@:lab-%=%)

help::
	@echo 'make [KDIR=dir] [O=dir]   build rio.ko and the tools for this host'
	@echo 'make demo                 mount riofs in a guest, copy files and verify them'
	@echo 'make test [T=pattern]     run the tests in guests'
	@echo 'make test-debug           run them on a kernel with KASAN and lockdep'
	@echo 'make test-long            run every check that is too slow for make test'
	@echo 'make vm [CMD=command]     run a command, or a shell, in a guest'
	@echo 'make lint [FILES=paths]   run checkpatch, sparse, clang-tidy and shellcheck'
	@echo "make lab-build [PART=...] only compile, in the lab's build root"
	@echo "make lab-run CMD=command  run a command in the lab's build root"

include packaging/install.mk
include $(wildcard selftests/*/targets.mk)
