# SPDX-License-Identifier: GPL-2.0
# Builds every folder here that has a build.mk. rules.mk lists what one may say.

include rules.mk

$(call add-folders,tools)
