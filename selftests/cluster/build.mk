# SPDX-License-Identifier: GPL-2.0
# These need Ceph, so only "make test-cluster" runs them.
