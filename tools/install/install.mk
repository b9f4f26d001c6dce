# SPDX-License-Identifier: MIT
#
# Each rule that installs is followed by the one that undoes it.

.PHONY: install uninstall install-library uninstall-library install-module uninstall-module

MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/khprof
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= /usr/lib/udev/rules.d
SYSUSERSDIR ?= /usr/lib/sysusers.d

CMAKE_PLACE = $(LIBDIR)/cmake/khprof
CMAKE_FILES := khprof-config.cmake khprof-config-version.cmake
PUBLIC_HEADERS := $(wildcard lib/include/*.h) kmod/uapi/khprof_uapi.h
DOCUMENTS := $(wildcard docs/*.md)

AS_ADMIN = PATH=$$PATH:/usr/sbin:/sbin
UPDATE_LINKER_CACHE = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || $(AS_ADMIN) ldconfig)
RELOAD_UDEV = $(if $(DESTDIR),,[ ! -S /run/udev/control ] || udevadm control --reload)

# $(call substitute,NAME,TEXT): sed's arguments for replacing @NAME@.
substitute = -e 's|@$(1)@|$(subst |,\|,$(subst &,\&,$(2)))|g'

# $(call install_filled,TEMPLATE,FILE,SED_ARGUMENTS)
install_filled = install -D -m 644 $(1) '$(DESTDIR)$(2)' && sed -i $(3) '$(DESTDIR)$(2)'

# $(call remove,DIRECTORY,FILES), $(call remove_if_empty,DIRECTORY)
remove = rm -f $(foreach file,$(notdir $(2)),'$(DESTDIR)$(1)/$(file)')
remove_if_empty = [ ! -d '$(DESTDIR)$(1)' ] || rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(1)'

# $(call manual,install|remove,SECTIONS)
manual = tools/install/manual $(1) '$(DESTDIR)$(MANDIR)' '$(VERSION)' '$(DOCDIR)' docs/man/*.[$(2)]

# The library

INCLUDEDIR_FROM_CMAKE = $(shell realpath -ms --relative-to='$(CMAKE_PLACE)' '$(INCLUDEDIR)')
CMAKE_VALUES = $(call substitute,VERSION,$(VERSION)) $(call substitute,SONAME,$(SONAME)) \
	$(call substitute,INCLUDEDIR,$(INCLUDEDIR_FROM_CMAKE))

install-library: $(O)/libkhprof.so $(O)/libkhprof.a $(O)/khprof.pc
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' $(PUBLIC_HEADERS)
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(O)/$(SONAME) $(O)/libkhprof.a
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libkhprof.so'
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)/pkgconfig' $(O)/khprof.pc
	$(foreach file,$(CMAKE_FILES), \
		$(call install_filled,lib/$(file).in,$(CMAKE_PLACE)/$(file),$(CMAKE_VALUES)) &&) true
	$(call manual,install,3)
	$(UPDATE_LINKER_CACHE)

uninstall-library:
	$(call remove,$(INCLUDEDIR),$(PUBLIC_HEADERS))
	$(call remove,$(LIBDIR),$(SONAME) libkhprof.so libkhprof.a)
	$(call remove,$(LIBDIR)/pkgconfig,khprof.pc)
	$(call remove,$(CMAKE_PLACE),$(CMAKE_FILES))
	$(call remove_if_empty,$(CMAKE_PLACE))
	$(call manual,remove,3)
	$(UPDATE_LINKER_CACHE)

# The rest of user space

install: all install-library
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(addprefix $(O)/,$(TOOLS))
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)/khprof' $(HEAP_LIBRARY)
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/khprof' docs/khprof-run.schema.json
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)' $(DOCUMENTS)
	$(foreach tool,$(TOOLS),install -D -m 644 tools/install/$(tool).bash \
		'$(DESTDIR)$(COMPLETIONDIR)/$(tool)' &&) true
	$(call install_filled,tools/dump/cmd/watch/khprof-watch.service,$(UNITDIR)/khprof-watch.service, \
		$(call substitute,BINDIR,$(subst %,%%,$(BINDIR))))
	$(call manual,install,14)

uninstall: uninstall-library
	$(call remove,$(BINDIR),$(TOOLS))
	$(call remove,$(LIBDIR)/khprof,$(HEAP_LIBRARY))
	$(call remove_if_empty,$(LIBDIR)/khprof)
	$(call remove,$(DATADIR)/khprof,khprof-run.schema.json)
	$(call remove_if_empty,$(DATADIR)/khprof)
	$(call remove,$(DOCDIR),$(DOCUMENTS))
	$(call remove_if_empty,$(DOCDIR))
	$(call remove,$(COMPLETIONDIR),$(TOOLS))
	$(call remove,$(UNITDIR),khprof-watch.service)
	$(call manual,remove,14)

# The module

DEPMOD = $(AS_ADMIN) depmod $(if $(DESTDIR),-b '$(DESTDIR)')

# Under DESTDIR the group is left to systemd-sysusers on the target.
install-module: module
	install -D -m 644 -t '$(DESTDIR)/lib/modules/$(KDIR_RELEASE)/updates' '$(MODULE_DIR)/khprof.ko'
	install -D -m 644 -t '$(DESTDIR)$(UDEVDIR)' kmod/60-khprof.rules
	install -D -m 644 kmod/khprof.sysusers '$(DESTDIR)$(SYSUSERSDIR)/khprof.conf'
	$(DEPMOD) '$(KDIR_RELEASE)'
	$(if $(DESTDIR),,getent group khprof >/dev/null || $(AS_ADMIN) groupadd --system khprof)
	$(RELOAD_UDEV)

# Removes the module from every kernel, since all share the udev rule, and an old kernel's headers
# may be gone.
uninstall-module:
	for module in '$(DESTDIR)'/lib/modules/*/updates/khprof.ko; do \
		[ -e "$$module" ] || continue; \
		rm "$$module" && $(DEPMOD) "$$(basename "$${module%/updates/*}")" || exit; \
	done
	$(call remove,$(UDEVDIR),60-khprof.rules)
	$(call remove,$(SYSUSERSDIR),khprof.conf)
	$(RELOAD_UDEV)
