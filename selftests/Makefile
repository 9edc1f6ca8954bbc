# SPDX-License-Identifier: GPL-2.0
# Builds the tools, and every folder here that has a build.mk, into a tree that
# runs without the sources. Beside the words of tools/rules.mk, a build.mk has:
#
#   tests := NAME...        run in one guest; NAME.sh is a script, NAME is C
#   either-tests := NAME... the same, but on only one of a run's providers
#   rdma-tests := NAME...   like tests, but about verbs, and so not run over TCP
#   dma-tests := NAME...    the same, but only with the lab's DMA= or ADAPTER=
#   pair-tests := NAME...   run in the client of two guests
#   host-tests := NAME...   run on the host, in the build root
#   NAME-timeout := SECONDS (default 240)
#   files := NAME...        copied beside the tests, as every *.sh is
#
# Its "programs" go to selftests/bin, which is on a test's PATH.

include ../tools/rules.mk

# The folder that holds kselftest_harness.h.
KSELFTEST ?= /lib/modules/$(shell uname -r)/source/tools/testing/selftests

selftests-bin := $(out)/selftests/bin
selftests-cflags := -isystem $(KSELFTEST) -I$(top)/selftests
folder-words += tests either-tests rdma-tests dma-tests pair-tests host-tests files
target-words += timeout

all-tests = $(tests) $(either-tests) $(rdma-tests) $(dma-tests) $(pair-tests) $(host-tests)
c-tests = $(filter-out %.sh,$(all-tests))
list-tests = $(foreach t,$2,'$1 $(or $($t-timeout),240) $(notdir $(folder))/$t')

define selftests-rules
$(foreach t,$(c-tests),$(eval $(call program-rules,$t,$(out)/$(folder)/$t)))
all $(folder): $(addprefix $(out)/$(folder)/,$(files) $(notdir $(wildcard $(here)/*.sh)))
test-list += $(call list-tests,guest,$(tests)) $(call list-tests,pair,$(pair-tests))
test-list += $(call list-tests,either,$(either-tests)) $(call list-tests,host,$(host-tests))
test-list += $(call list-tests,dma,$(dma-tests)) $(call list-tests,rdma,$(rdma-tests))
endef

test-list :=
$(call add-folders,tools)
$(call add-folders,selftests)

$(out)/selftests/%: $(top)/selftests/%
	$(Q)mkdir -p $(@D) && cp $< $@

# One test a line: kind, timeout, path.
.PHONY: $(out)/selftests/tests.list
all: $(out)/selftests/tests.list
$(out)/selftests/tests.list:
	$(Q)mkdir -p $(@D) && printf '%s\n' $(test-list) | sed '/^$$/d' >$@

# What kselftest's own runner needs, for the tests of one host. Each limits its own waits.
all: $(out)/selftests/kselftest-list.txt
$(out)/selftests/kselftest-list.txt: $(out)/selftests/tests.list
	$(Q)cp -r $(KSELFTEST)/run_kselftest.sh $(KSELFTEST)/kselftest $(@D)
	$(Q)sed -En '\,smoke/,d; s,^(guest|either|rdma) [0-9]+ (.*)/,\2:,p' $< >$@
