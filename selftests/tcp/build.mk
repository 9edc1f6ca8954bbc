# SPDX-License-Identifier: GPL-2.0
# These ask for TCP themselves, and so run with any provider.

programs := rio-relay
rio-relay-srcs := relay.c relay_main.c
either-tests := sending accepting cutting kernel.sh choosing.sh tls.sh strangers.sh
$(foreach t,sending accepting cutting,$(eval $t-uses := librig))
cutting-srcs := cutting.c relay.c
