# SPDX-License-Identifier: GPL-2.0
archives := librig
librig-srcs := rig.c link.c job.c load.c host.c host_kernel.c host_library.c remote.c
librig-uses := libpeer librio librio-server libtestd

tests := ordering bad_frames regions handshake serving recovery cancel limits stalls departures lanes
rdma-tests := early queues shortage invalidation
pair-tests := two_guests multipath
$(foreach t,$(tests) $(rdma-tests) $(pair-tests),$(eval $t-uses := librig))

# The functions that spy.c and spy_queues.c stand in front of.
spied := malloc calloc free mmap64 munmap tsearch epoll_create1 epoll_ctl timerfd_create eventfd \
	 inotify_init1 inotify_add_watch close getaddrinfo freeaddrinfo RAND_bytes HMAC \
	 $(addprefix rdma_,create_event_channel destroy_event_channel create_id destroy_id \
		set_option bind_addr listen get_cm_event accept reject disconnect create_qp \
		destroy_qp) \
	 $(addprefix ibv_,query_device alloc_pd dealloc_pd create_comp_channel \
		destroy_comp_channel get_cq_event get_async_event reg_mr reg_mr_iova2 dereg_mr \
		create_cq destroy_cq create_srq modify_srq destroy_srq modify_qp)
$(foreach t,queues shortage,$(eval $t-srcs := $t.c spy.c spy_queues.c))
$(foreach t,queues shortage,$(eval $t-ldlibs := $(spied:%=-Xlinker --wrap=%)))
