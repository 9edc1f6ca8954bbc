# SPDX-License-Identifier: GPL-2.0
programs := riofs
uses := librio
pkgs := fuse3
# Each listed name passes through many small functions in several files.
cflags := -DFUSE_USE_VERSION=312 -flto=auto
ldlibs := -flto=auto

# mount(8) runs the same program under this name.
all $(folder): $(tools-bin)/mount.riofs
$(tools-bin)/mount.riofs: | $(tools-bin)/riofs
	$(Q)ln -sf riofs $@
