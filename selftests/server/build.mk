# SPDX-License-Identifier: GPL-2.0
programs := rio-testd rio-scale
rio-testd-srcs := testd/*.c
rio-testd-uses := librio-server librio-common
rio-testd-pkgs := liburing
rio-scale-srcs := scale.c
rio-scale-uses := libtestd-client

archives := libtestd libtestd-client
libtestd-srcs := spawn.c
libtestd-client-srcs := client.c probe.c
libtestd-client-uses := libtestd librio

host-tests := api
api-uses := librio-server

tests := calls admission lifetime loops
rdma-tests := receives inline
$(foreach t,$(tests) $(rdma-tests),$(eval $t-uses := libtestd-client))
receives-uses += libpeer
loops-uses += libpeer
either-tests := sessions
sessions-uses := librio-server librio

rdma-tests += examples.sh

examples := kv-server kv-client kv-watch
programs += $(examples)
$(foreach t,$(examples),$(eval $t-srcs := ../../tools/examples/$t.c))
kv-server-uses := librio-server
kv-client-uses := librio
kv-watch-uses := librio
kv-watch-pkgs := libuv
