# SPDX-License-Identifier: GPL-2.0
archives := librig
librig-srcs := rig.c link.c job.c load.c host.c remote.c
librig-uses := libpeer librio librio-server libtestd

tests := ordering
$(foreach t,$(tests) $(pair-tests),$(eval $t-uses := librig))
