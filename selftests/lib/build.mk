# SPDX-License-Identifier: GPL-2.0
# Nothing to compile: the scripts here are copied beside the tests.
