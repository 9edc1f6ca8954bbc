# SPDX-License-Identifier: GPL-2.0
# Running a server: its file of exports, reloads, rioctl's view of it, and restarts.
programs := fd-store
either-tests := reload.sh watching.sh handover.sh
host-tests := config.sh
