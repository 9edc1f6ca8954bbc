# SPDX-License-Identifier: GPL-2.0

# Out of tree nobody runs Kconfig, so its defaults are repeated here.
ifdef KBUILD_EXTMOD
CONFIG_RIO := m
CONFIG_RIO_FUSE ?= $(CONFIG_FUSE_PASSTHROUGH)
CONFIG_RIO_SERVER ?= y
ccflags-$(CONFIG_RIO_FUSE) += -DCONFIG_RIO_FUSE=1
ccflags-$(CONFIG_RIO_TEST_HOOKS) += -DCONFIG_RIO_TEST_HOOKS=1
endif

# Before Linux 6.10, $(src) of a folder in the tree is relative to $(srctree).
rio_src := $(if $(wildcard $(src)/Kbuild),$(src),$(srctree)/$(src))

ccflags-y += -I$(rio_src)/include -I$(rio_src)/include/uapi -I$(rio_src) -I$(obj)/compat
ccflags-y += -D'pr_fmt(fmt)="rio: " fmt'

obj-$(CONFIG_RIO) += rio.o

rio-y :=
include $(wildcard $(foreach dir,rio rio/* rio/*/* rpc rpc/*,$(rio_src)/$(dir)/Kbuild.objs))

# Each PROBE_x that compiles becomes RIO_HAVE_x. The empty probe checks the method.
rio_probe = $(CC) $(filter-out -Wp%,$(c_flags)) -fsyntax-only -Werror=incompatible-pointer-types $<
quiet_cmd_rio_probes = PROBE   $@
      cmd_rio_probes = mkdir -p $(@D) && $(rio_probe) &&			\
	for name in $$(sed -n 's/^.ifdef PROBE_//p' $<); do			\
		if $(rio_probe) -DPROBE_$$name 2>/dev/null; then		\
			echo "$(pound)define RIO_HAVE_$$name 1";		\
		fi;								\
	done > $@

$(obj)/compat/rio-probed.h: $(rio_src)/compat/probes.c $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,rio_probes)

$(addprefix $(obj)/,$(rio-y)): $(obj)/compat/rio-probed.h
targets += compat/rio-probed.h
