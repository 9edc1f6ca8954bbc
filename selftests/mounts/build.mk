# SPDX-License-Identifier: GPL-2.0
# Mounts: the client's own, and those that hold the server's exports.

programs := list-inodes

either-tests := identity.sh commands.sh exports.sh files.sh takeover.sh options.sh
host-tests := generator.sh
