# SPDX-License-Identifier: GPL-2.0
# /dev/rio, librio and rioctl.

archives := libdevrig
libdevrig-srcs := rig.c samples.c
libdevrig-uses := librio libtestd

tests := poll calls closing disown settled abi sizes backing memory nonsense rioctl.sh doctor.sh
tests += daemon.sh
rdma-tests := manual.sh
host-tests := values keyfiles arguments.sh
$(foreach t,poll calls closing disown settled abi sizes backing memory nonsense,$(eval $t-uses := libdevrig))
sizes-uses += librio-server
poll-pkgs := liburing
values-srcs := values.c ../../tools/rioctl/histogram.c
values-uses := librio-common
keyfiles-uses := librio-common
rioctl.sh-timeout := 240
doctor.sh-timeout := 240

# The first block of C on each library's page of the manual is a whole program.
first-block := /^\.\. code-block:: c$$/ { inside = 1; next } inside && /^[^ ]/ { exit } inside
all $(folder): $(addprefix $(selftests-bin)/manual-,librio librio-server)
$(selftests-bin)/manual-%: $(top)/Documentation/%.rst $(out)/lib/%.a $$(call used-archives,$$*)
	$(call show,CC,$<)
	$(Q)mkdir -p $(@D) && awk '$(first-block)' $< | \
		$(CC) $(base-cflags) -Wno-unused-parameter $(base-ldflags) -o $@ -x c - -x none \
		$(out)/lib/$*.a $(call link-inputs,$*)
