# SPDX-License-Identifier: GPL-2.0
# The lab's own tests: what every other test takes for granted.

host-tests := tap.sh slots.sh
tests := guest.sh
rdma-tests := kselftest.sh
pair-tests := pair.sh
