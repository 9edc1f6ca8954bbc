# SPDX-License-Identifier: GPL-2.0
# /dev/rio, librio and rioctl.

archives := libdevrig
libdevrig-srcs := rig.c samples.c
libdevrig-uses := librio libtestd

tests := poll calls closing abi sizes memory nonsense rioctl.sh doctor.sh
host-tests := values keyfiles arguments.sh
$(foreach t,poll calls closing abi sizes memory nonsense,$(eval $t-uses := libdevrig))
sizes-uses += librio-server
poll-pkgs := liburing
values-srcs := values.c ../../tools/rioctl/histogram.c
values-uses := librio-common
keyfiles-uses := librio-common
rioctl.sh-timeout := 240
doctor.sh-timeout := 240
