# SPDX-License-Identifier: MIT
#
# docs/install.md and docs/internals.md describe the targets and variables.

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)

O ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
# Lets khprof-scan find the library in the build directory and under any prefix.
RPATH ?= $$ORIGIN:$$ORIGIN/../lib
TOOLS ?= khprof-dump khprof-scan

ifneq ($(words $(O)),1)
$(error O must name one directory, without spaces)
endif

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all demo module clean FORCE

all: $(addprefix $(O)/,$(TOOLS))

ifeq ($(V),1)
Q :=
say := @:
else
Q := @
say := @printf '  %-7s %s\n'
endif
ifneq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
say := @:
endif

WARNINGS := -Wall -Wextra -Wshadow -Wundef -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wold-style-definition -Wwrite-strings -Wvla -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DKHPROF_VERSION='"$(VERSION)"' -pthread $(WARNINGS)
# The library's own files name a header as "base/files.h", and all others as "lib/base/files.h".
INTERNAL_INCLUDES := -Ilib/include -Ilib -Ikmod/uapi -I.

# A part sets PART_CFLAGS on its objects, and PART_LIBS on what it links.
COMPILE = $(CC) $(BASE_CFLAGS) $(PART_CFLAGS) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

# $(call objects,SOURCES), $(call files_under,DIRECTORY,PATTERN), $(call packages,FLAG,NAMES)
objects = $(patsubst %.c,$(O)/obj/%.o,$(1))
files_under = $(sort $(wildcard $(1)/$(2)) \
	$(foreach sub,$(wildcard $(1)/*/.),$(call files_under,$(sub:/.=),$(2))))
# An answer is remembered, because every object would otherwise start pkg-config again.
packages = $(or $($(answer_name)),$(eval $(answer_name) := $$(ask_pkg_config))$($(answer_name)))
answer_name = pkg_config$(subst $() ,_,$(1) $(2))
ask_pkg_config = $(if $(shell $(PKG_CONFIG) --exists $(2) && echo found), \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) $(1) $(2))), \
	$(error $(PKG_CONFIG) cannot find all of: $(2). On Debian, run: tools/install/packages build))

# The dependencies name the object by $(O), which one make may spell otherwise than the next.
$(O)/obj/%.o: %.c Makefile dkms.conf
	$(say) CC $@
	@mkdir -p $(@D)
	$(if $(TIDY),$(Q)tests/lint/tidy $< $(BASE_CFLAGS) $(PART_CFLAGS) $(CPPFLAGS))
	$(Q)$(COMPILE) -MMD -MP -MT '$$(O)/obj/$*.o' -c -o $@ $<

define link_program
$(say) LINK $@
@mkdir -p $(@D)
$(Q)$(LINK) -o $@ $(filter %.o,$^) $(filter %.a %.so,$^) $(PART_LIBS) $(LDLIBS)
endef

# Members are appended, because objects from different folders can have the same name.
define make_archive
$(say) AR $@
@mkdir -p $(@D)
$(Q)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)
endef

include lib/build.mk lib/heap/build.mk tools/dump/build.mk tools/reference/build.mk

# khprof-scan is built as a user's program would be.
SCAN_SOURCES := $(wildcard tools/scan/*.c)
SCAN_CFLAGS = -Ilib/include $(call packages,--cflags,libpcre2-8)

$(O)/obj/tools/scan/%.o: PART_CFLAGS = $(SCAN_CFLAGS)
$(O)/obj/tools/scan/main.o: tools/scan/help.txt
$(O)/khprof-scan: private PART_LIBS = $(call packages,--libs,libpcre2-8) -lm \
	$(if $(RPATH),-Xlinker -rpath='$(RPATH)')
$(O)/khprof-scan: $(call objects,$(SCAN_SOURCES)) $(O)/libkhprof.so
	$(link_program)

demo:
	@O='$(O)' tools/scan/demo

# The module

KERNELRELEASE ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KERNELRELEASE)/build

# What uname -r will say. Debian's include/config/kernel.release can differ from it.
KDIR_RELEASE = $(or $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	'$(KDIR)/include/generated/utsrelease.h' 2>/dev/null), \
	$(error $(KDIR) holds no kernel headers. Install them, or set KERNELRELEASE or KDIR))
MODULE_SOURCE ?= kmod
MODULE_DIR ?= $(O)/module/$(KDIR_RELEASE)

# Kbuild writes beside the sources, so it gets a directory of links to them, without what a
# build in kmod/ generated. It has its own meanings for O and other variables of ours.
module:
	@: $(KDIR_RELEASE)
	$(Q)mkdir -p '$(MODULE_DIR)' && find '$(MODULE_DIR)' -xtype l -delete
	$(Q)cd '$(MODULE_SOURCE)' && find . -type f ! -name '*.mod.c' ! -name features.h \
		\( -name '*.[ch]' -o -name 'Kbuild*' -o -name '*.sh' \) -printf '%P\n' | \
		while read -r file; do \
			link='$(abspath $(MODULE_DIR))'/$$file; \
			[ "$$link" -ef "$$file" ] || \
				{ mkdir -p "$${link%/*}" && ln -sf "$$PWD/$$file" "$$link"; } || exit; \
		done
	$(Q)env -u MAKEFLAGS -u MAKELEVEL -u O -u KERNELRELEASE make -j"$$(nproc)" -C '$(KDIR)' \
		M='$(abspath $(MODULE_DIR))' $(KBUILD_ARGS) modules

# Only what the build made, since O can be any directory.
clean:
	rm -rf $(addprefix $(O)/,obj module guest tests check sanitize lint bench rust musl arm64 \
		deb fuzz libkhprof.* libkhprof-heap.so khprof.pc khprof-dump khprof-scan \
		khprof-reference)

include tools/install/install.mk debian/build.mk
# The packages are built without the tests.
-include tests/build.mk
-include $(wildcard $(patsubst %,tests/%/*.mk,abi fuzz profile stress))
-include tests/bench/build.mk
-include $(call files_under,$(O)/obj,*.d)
