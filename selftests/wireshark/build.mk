# SPDX-License-Identifier: GPL-2.0

host-tests := names.sh
