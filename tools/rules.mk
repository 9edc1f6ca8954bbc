# SPDX-License-Identifier: GPL-2.0
# The rules for all userspace code. A folder's build.mk declares its targets:
#
#   programs := NAME...     $(O)/bin/NAME
#   libraries := libNAME... $(O)/lib/libNAME.a and a versioned libNAME.so, which
#                           exports what libNAME.map lists if that file exists
#   archives := libNAME...  $(O)/lib/libNAME.a alone, for code shared in the tree
#
#   NAME-srcs := FILE...    relative to the folder, wildcards allowed; the default
#                           is *.c for a folder's only target, and else NAME.c
#   NAME-version := 0.1.0   of a library; the first number is the soname's
#
# These hold for the whole folder, or as NAME-uses and so on for one target:
#
#   uses := libNAME...      libraries of this tree; what they need comes along
#   pkgs := NAME...         pkg-config packages
#   cflags := ...
#   ldlibs := ...
#
# A folder's path is a make goal too: "make -C tools tools/riofs".

top := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))..)
O ?= $(top)/build
out := $(abspath $(O))

CFLAGS ?= -O2 -g
WERROR ?= -Werror
PKG_CONFIG ?= pkg-config

includes := $(top)/include/uapi $(top)/include $(wildcard $(top)/tools/*/include)
sanitize := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
			     -fno-omit-frame-pointer)
base-cflags := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -fPIC \
	       -Wall -Wextra $(WERROR) $(addprefix -I,$(includes)) -iquote $(top)/tools \
	       -iquote $(top) $(sanitize) $(CPPFLAGS) $(CFLAGS)
base-ldflags := -pthread -Wl,--as-needed $(sanitize) $(CFLAGS) $(LDFLAGS)

Q := $(if $(filter 1,$(V)),,@)
silent := $(findstring s,$(firstword -$(MAKEFLAGS)))
show = $(if $(if $(silent),,$(Q)),@printf '  %-7s %s\n' $1 $(patsubst $(top)/%,%,$(2:$(out)/%=%)))

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: all tidy clean
all tidy:

clean:
	rm -rf $(addprefix $(out)/,bin lib obj selftests)

# Every object depends on this file, which changes when the flags do.
flags-file := $(out)/obj/flags
flags := $(strip $(CC) $(base-cflags) $(base-ldflags))
ifneq ($(flags),$(strip $(file <$(flags-file))))
$(shell mkdir -p $(out)/obj)
$(file >$(flags-file),$(flags))
endif

tools-bin := $(out)/bin
folder-words := programs libraries archives uses pkgs cflags ldlibs
target-words := srcs version uses pkgs cflags ldlibs

# While a folder is read, $(folder) is its path from the top and $(here) its full
# path. In the functions below, $1 is the name of one of its targets.
targets = $(programs) $(libraries) $(archives) $(c-tests)
setting = $($2) $($1-$2)
patterns = $(or $($1-srcs),$(if $(word 2,$(targets)),$1.c,*.c))
sources = $(abspath $(foreach p,$(patterns),$(or $(wildcard $(here)/$p),$(here)/$p)))
object = $(patsubst $(top)/%.c,$(out)/obj/$(folder)/$1/%.o,$2)
objects = $(call object,$1,$(sources))

# Folders are read in any order, so what a library needs is looked up late, from
# KEY.ID. The ID of a library is its name, and that of a program is its path.
closure = $1 $(foreach l,$(uses.$1),$(call closure,$l))
needed = $(foreach id,$(call closure,$1),$($2.$(id)))
pkg-config = $(if $(strip $(call needed,$1,pkgs)), \
		  $(shell $(PKG_CONFIG) $2 $(call needed,$1,pkgs)))
used-archives = $(patsubst %,$(out)/lib/%.a,$(call needed,$1,uses))
link-inputs = $(filter %.o,$^) $(call used-archives,$1) $(call pkg-config,$1,--libs) \
	      $(call needed,$1,ldlibs)
compile-flags = $(base-cflags) $(cflags.$1) \
		$(patsubst -I%,-isystem %,$(call pkg-config,$1,--cflags))

# if-complete ID,FILE: leaves out, with a warning, what uses a library that no folder declares.
absent = $(strip $(foreach l,$(call needed,$1,uses),$(if $(filter undefined,$(origin uses.$l)),$l)))
if-complete = $(if $(absent),$(warning $(notdir $2) is not built: there is no $(absent)),$2)

# The analyzer would spend minutes on the paths through a test's assertions.
tidy-flags := -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=30000

# $2 is the target's ID and $3 a source. FILES narrows "make tidy".
define object-rules
$(call object,$1,$3): $3 $(here)/build.mk $(flags-file)
	$$(call show,CC,$$<)
	$(Q)mkdir -p $$(@D) && $$(CC) $$(call compile-flags,$2) -MMD -MP -c -o $$@ $$<
$(call object,$1,$3).tidy: $(call object,$1,$3) $(top)/.clang-tidy
	$$(call show,TIDY,$3)
	$(Q)clang-tidy --quiet $3 -- $$(call compile-flags,$2) $(tidy-flags) && touch $$@
tidy: $(if $(filter $(addprefix $(top)/,$(or $(FILES),%)),$3),$(call object,$1,$3).tidy)
-include $(patsubst %.o,%.d,$(call object,$1,$3))
endef

define compile-rules
uses.$2 := $(call setting,$1,uses)
pkgs.$2 := $(call setting,$1,pkgs)
ldlibs.$2 := $(call setting,$1,ldlibs)
cflags.$2 := $($(area)-cflags) $(call setting,$1,cflags)
$(foreach source,$(sources),$(eval $(call object-rules,$1,$2,$(source))))
endef

# What is linked depends on the folder too, which changes when a source goes away.
define program-rules
$(call compile-rules,$1,$2)
all $(folder): $$$$(call if-complete,$2,$2)
$2: $(objects) $(here) $$$$(call used-archives,$2)
	$$(call show,LD,$$@)
	$(Q)mkdir -p $$(@D) && $$(CC) $$(base-ldflags) -o $$@ $$(call link-inputs,$2)
endef

define archive-rules
$(call compile-rules,$1,$1)
all $(folder): $$$$(call if-complete,$1,$(out)/lib/$1.a)
$(out)/lib/$1.a: $(objects) $(here)
	$$(call show,AR,$$@)
	$(Q)mkdir -p $$(@D) && rm -f $$@ && $$(AR) rcs $$@ $$(filter %.o,$$^)
endef

version = $(or $($1-version),0.1.0)
soname = $1.so.$(firstword $(subst ., ,$(version)))
symbol-map = $(wildcard $(here)/$1.map)

define library-rules
$(archive-rules)
all $(folder): $(out)/lib/$1.so.$(version)
$(out)/lib/$1.so.$(version): $(objects) $(here) $(symbol-map) $$$$(call used-archives,$1)
	$$(call show,LD,$$@)
	$(Q)mkdir -p $$(@D) && $$(CC) $$(base-ldflags) -shared -Wl,-soname,$(soname) \
		-Wl,--exclude-libs,ALL $(symbol-map:%=-Xlinker --version-script=%) \
		-o $$@ $$(call link-inputs,$1)
	$(Q)ln -sf $$(@F) $$(@D)/$(soname) && ln -sf $(soname) $$(@D)/$1.so
endef

# Reads one build.mk, makes its rules and forgets its words.
define add-folder
$(eval here := $(top)/$(folder))
$(eval include $(here)/build.mk)
$(eval .PHONY: $(folder))
$(foreach t,$(programs),$(eval $(call program-rules,$t,$($(area)-bin)/$t)))
$(foreach t,$(libraries),$(eval $(call library-rules,$t)))
$(foreach t,$(archives),$(eval $(call archive-rules,$t)))
$(eval $($(area)-rules))
$(foreach t,$(targets) $(all-tests),$(foreach w,$(target-words),$(eval undefine $t-$w)))
$(foreach w,$(folder-words),$(eval undefine $w))
endef

folders-of = $(patsubst $(top)/%/build.mk,%,$(sort $(wildcard $(top)/$1/*/build.mk)))
add-folders = $(strip $(foreach area,$1,$(foreach folder,$(folders-of),$(add-folder))))
