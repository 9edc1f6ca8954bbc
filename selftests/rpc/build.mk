# SPDX-License-Identifier: GPL-2.0
archives := librig
librig-srcs := rig.c link.c job.c load.c host.c host_kernel.c host_library.c remote.c
librig-uses := libpeer librio librio-server libtestd

tests := ordering bad_frames regions handshake serving recovery cancel limits stalls departures \
	 lanes
pair-tests := two_guests multipath
$(foreach t,$(tests) $(pair-tests),$(eval $t-uses := librig))
