# SPDX-License-Identifier: GPL-2.0
# The top Makefile's targets that install.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
SYSCONFDIR ?= /etc
# mount(8) looks for its helpers nowhere else.
HELPERDIR ?= /sbin
SPHINX ?= sphinx-build

version := $(shell sed -n 's/.*RIO_RELEASE "\(.*\)"/\1/p' tools/common/version.h)
kernel-release = $(shell cut -d'"' -f2 '$(KDIR)/include/generated/utsrelease.h')
dkms-folder = $(PREFIX)/src/rio-$(version)

# put FILES,FOLDER and fill TEMPLATE,FOLDER
put = install -D -m 644 -t '$(DESTDIR)$2' $1
fill = sed 's|@PREFIX@|$(PREFIX)|g; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(PREFIX)/include|; \
	    s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@VERSION@|$(version)|' $1 | \
       install -D -m 644 /dev/stdin '$(DESTDIR)$2/$(notdir $(1:.in=))'

installs := $(addprefix install-,module programs libraries system dkms man selftests)
.PHONY: install install-tools $(installs) mandocs

install: install-module install-tools
install-tools: install-programs install-libraries install-system

install-module: module
	$(call put,rio.ko,/lib/modules/$(kernel-release)/updates)
	$(if $(DESTDIR),,depmod '$(kernel-release)')

install-programs: tools
	install -D -t '$(DESTDIR)$(PREFIX)/sbin' '$(O)'/bin/riofs '$(O)'/bin/riofsd
	install packaging/riofsd-fence-ceph.py '$(DESTDIR)$(PREFIX)/sbin/riofsd-fence-ceph'
	install -D -t '$(DESTDIR)$(PREFIX)/bin' '$(O)'/bin/rioctl
	mkdir -p '$(DESTDIR)$(HELPERDIR)'
	ln -sf '$(PREFIX)/sbin/riofs' '$(DESTDIR)$(HELPERDIR)/mount.riofs'
	$(call put,packaging/completion/rioctl,$(PREFIX)/share/bash-completion/completions)
	$(call put,tools/wireshark/rio.lua,$(PREFIX)/share/rio)
	for name in riofs riofsd; do \
		ln -sf rioctl '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/'$$name; \
	done

install-libraries: tools
	mkdir -p '$(DESTDIR)$(LIBDIR)'
	cp -P --remove-destination '$(O)'/lib/librio.so* '$(O)'/lib/librio-server.so* \
		'$(DESTDIR)$(LIBDIR)'
	$(call put,include/uapi/rio/*.h tools/librio/include/rio/*.h,$(PREFIX)/include/rio)
	$(call put,tools/librio-server/include/*.h,$(PREFIX)/include)
	$(call fill,tools/librio/librio.pc.in,$(LIBDIR)/pkgconfig)
	$(call fill,tools/librio-server/librio-server.pc.in,$(LIBDIR)/pkgconfig)
	$(if $(DESTDIR),,ldconfig)

install-system:
	$(call fill,packaging/riofsd.service.in,$(PREFIX)/lib/systemd/system)
	$(call fill,packaging/riofsd-generator.in,$(PREFIX)/lib/systemd/system-generators)
	chmod 755 '$(DESTDIR)$(PREFIX)/lib/systemd/system-generators/riofsd-generator'
	$(call put,packaging/70-rio.rules,$(PREFIX)/lib/udev/rules.d)
	$(call put,packaging/modules-load.d/rio.conf,$(PREFIX)/lib/modules-load.d)
	$(call put,packaging/sysusers.d/rio.conf,$(PREFIX)/lib/sysusers.d)
	install -d -m 755 '$(DESTDIR)$(SYSCONFDIR)/rio'
	install -d -m 700 '$(DESTDIR)$(SYSCONFDIR)/rio/keys'
	test -e '$(DESTDIR)$(SYSCONFDIR)/rio/riofsd.conf' || \
		$(call fill,packaging/riofsd.conf.in,$(SYSCONFDIR)/rio)

install-dkms:
	for file in Kbuild $$(find compat include rio rpc -name '*.[ch]' -o -name Kbuild.objs); do \
		case $$file in */rio-probed.h) continue ;; esac; \
		install -D -m 644 $$file '$(DESTDIR)$(dkms-folder)'/$$file || exit; \
	done
	$(call fill,packaging/dkms.conf.in,$(dkms-folder))

install-selftests: selftests
	mkdir -p '$(DESTDIR)$(PREFIX)/libexec/rio'
	cp -a '$(O)'/bin '$(O)'/lib '$(O)'/selftests '$(DESTDIR)$(PREFIX)/libexec/rio'

install-man: mandocs
	$(call put,'$(O)'/man/*.8,$(PREFIX)/share/man/man8)
	$(call put,'$(O)'/man/*.5,$(PREFIX)/share/man/man5)
	ln -sf riofs.8 '$(DESTDIR)$(PREFIX)/share/man/man8/mount.riofs.8'

mandocs:
	$(SPHINX) -q -W -b man -d '$(O)/doctrees' -D version=$(version) Documentation '$(O)/man'

help::
	@echo 'make install [PREFIX=dir] install the module and the tools; takes DESTDIR too'
	@echo 'make install-man          install the man pages, with Sphinx'
