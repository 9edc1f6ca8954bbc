# SPDX-License-Identifier: GPL-2.0
# The way to run the tests outside the lab.
