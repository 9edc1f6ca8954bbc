# SPDX-License-Identifier: GPL-2.0

either-tests := trace.sh
