# SPDX-License-Identifier: GPL-2.0
# What only an adapter can show, and the way to run the tests outside the lab.

dma-tests := mapping firmware
$(foreach t,$(dma-tests),$(eval $t-uses := librig))
