# SPDX-License-Identifier: MIT
# Builds khprof-dump, and generates the sources that it needs.

DUMP_SOURCES := $(call files_under,tools/dump,*.c)
DUMP_PACKAGES := json-c libnl-genl-3.0 ncursesw zlib libdw libelf liblzma libprotobuf-c
# The -D_XOPEN_SOURCE of ncursesw would only fight with _GNU_SOURCE.
DUMP_CFLAGS = -Itools/dump $(INTERNAL_INCLUDES) \
	$(filter-out -D%,$(call packages,--cflags,$(DUMP_PACKAGES) libcurl libkmod))
DUMP_LIBS = $(call packages,--libs,$(DUMP_PACKAGES)) -liberty -lm

$(O)/obj/tools/dump/%.o: PART_CFLAGS = $(DUMP_CFLAGS)
$(O)/khprof-dump: private PART_LIBS = $(DUMP_LIBS)
$(O)/khprof-dump: $(call objects,$(DUMP_SOURCES)) $(INTERNAL_ARCHIVE)
	$(link_program)

# For tests of the tool's parts. The linker takes only what a test needs from an archive, which
# matters because the tests' helpers use some of the same names.
DUMP_ARCHIVE := $(O)/obj/tools/dump.a
$(DUMP_ARCHIVE): $(call objects,$(DUMP_SOURCES))
	$(make_archive)

$(O)/obj/tools/dump/cmd/cli.o: tools/dump/cmd/help.txt

# A page's Content-Security-Policy lets its scripts run by their hashes.
PAGE_DIR := tools/dump/formats/html
script_hash = '"$(shell cat $(PAGE_DIR)/shared.js $(PAGE_DIR)/$(1) | sha256sum | cut -c1-64 | \
	tr a-f A-F | basenc --base16 -d | base64)"'

$(O)/obj/$(PAGE_DIR)/page.o: $(wildcard $(PAGE_DIR)/*.js $(PAGE_DIR)/*.css)
$(O)/obj/$(PAGE_DIR)/page.o: PART_CFLAGS += -DFLAME_SCRIPT_HASH=$(call script_hash,flame.js) \
	-DTIMELINE_SCRIPT_HASH=$(call script_hash,timeline.js)

# The encoder for pprof's messages is generated. As a system header, it is not linted.

PROTOC_C ?= protoc-c
PPROF_CODE := $(O)/obj/generated/pprof.pb-c
PPROF_USERS := $(call objects,$(wildcard tools/dump/formats/pprof/*.c) \
	tools/dump/cmd/watch/push/split.c)

$(O)/obj/generated/%.pb-c.c $(O)/obj/generated/%.pb-c.h: tools/dump/formats/pprof/%.proto
	$(say) PROTOC $(@D)/$*.pb-c.c
	@mkdir -p $(@D)
	$(Q)$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF_CODE).o: private PART_CFLAGS = $(call packages,--cflags,libprotobuf-c)
$(PPROF_CODE).o: $(PPROF_CODE).c $(PPROF_CODE).h Makefile
	$(say) CC $@
	$(Q)$(COMPILE) -w -c -o $@ $<

$(PPROF_USERS): PART_CFLAGS = $(DUMP_CFLAGS) -isystem $(O)/obj/generated
$(PPROF_USERS): $(PPROF_CODE).h
$(O)/khprof-dump $(DUMP_ARCHIVE): $(PPROF_CODE).o

# The names of system calls, from the kernel's headers on the machine that builds.

SYSCALL_LISTS := $(O)/obj/generated/syscalls_native.h $(O)/obj/generated/syscalls_compat.h

# A header that the architecture lacks gives an empty list.
$(O)/obj/generated/syscalls_native.h: SYSCALL_HEADER := asm/unistd.h
$(O)/obj/generated/syscalls_compat.h: SYSCALL_HEADER := asm/unistd_32.h

# The first pass finds the macros, and the second turns each into its number.
$(SYSCALL_LISTS): tools/dump/build.mk
	$(say) GEN $@
	@mkdir -p $(@D)
	$(Q)printf '#if __has_include(<%s>)\n#include <%s>\n#endif\n' \
		$(SYSCALL_HEADER) $(SYSCALL_HEADER) >$@.in
	$(Q)$(CC) $(CPPFLAGS) -E -dM -x c -o $@.macros $@.in
	$(Q)sed -nE -e '/ __NR_(syscalls|arch_specific_syscall) /d' \
		-e 's/^#define __NR_([a-z0-9_]+) .*/[__NR_\1] = "\1",/p' $@.macros >>$@.in
	$(Q)$(CC) $(CPPFLAGS) -E -P -x c -o $@ $@.in

$(O)/obj/tools/dump/base/syscall_names.o: $(SYSCALL_LISTS)
$(O)/obj/tools/dump/base/syscall_names.o: DUMP_CFLAGS += -I$(O)/obj/generated
