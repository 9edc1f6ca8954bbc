# SPDX-License-Identifier: GPL-2.0
# Here the gateways share ext4. "make test-cluster" runs these and more on CephFS.
either-tests := joining.sh failover.sh model.sh
failover.sh-timeout := 400
