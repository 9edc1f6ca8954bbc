# SPDX-License-Identifier: GPL-2.0

protocol-tests := confinement users keys limits locks disks shares
$(foreach test,$(protocol-tests) rights,$(eval $(test)-srcs := $(test).c calls.c server.c))
uses := librio

tests := scale.sh
either-tests := $(protocol-tests) rights cli.sh
pair-tests := power.sh
host-tests := fuzzer.sh
fuzzer.sh-timeout := 300
