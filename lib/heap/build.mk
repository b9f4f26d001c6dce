# SPDX-License-Identifier: MIT
# Builds libkhprof-heap.so, the preload library of the heap profile.

HEAP_SOURCES := $(wildcard lib/heap/*.c)
HEAP_LIBRARY := $(O)/libkhprof-heap.so

all: $(HEAP_LIBRARY)

# A sanitizer brings its own malloc(), so a sanitized build has plain objects as well.
plain_objects = $(patsubst %.c,$(O)/obj/$(if $(SANITIZE),plain/)%.o,$(1))
PLAIN_ARCHIVE := $(O)/$(if $(SANITIZE),obj/plain/)libkhprof.a

ifdef SANITIZE
$(O)/obj/plain/%.o: SANITIZERS :=
$(O)/obj/plain/lib/%.o: PART_CFLAGS = $(LIB_CFLAGS)
$(O)/obj/plain/%.o: %.c Makefile dkms.conf
	$(say) CC $@
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -MMD -MP -MT '$$(O)/obj/plain/$*.o' -c -o $@ $<

$(PLAIN_ARCHIVE): $(call plain_objects,$(LIB_SOURCES)) $(LIB_FOLDERS:%=lib/%/.)
	$(make_archive)
endif

# The preload library needs unwind tables, since exceptions from operator new pass through it.
$(call plain_objects,$(HEAP_SOURCES)): PART_CFLAGS = $(LIB_CFLAGS) -fvisibility=hidden \
	-fasynchronous-unwind-tables -fno-builtin-malloc -fno-builtin-realloc -fno-builtin-free
$(call plain_objects,$(HEAP_SOURCES)): lib/heap/build.mk

# dlopen() searches by its caller's address, so the stand-in must jump to it and not call it.
$(call plain_objects,lib/heap/notices.c): override CFLAGS += -O2 -foptimize-sibling-calls -fno-lto

# The preload library's copy of libkhprof is hidden from the program's. Its constructor runs before
# any other, on the first thread's stack and before the program can change its environment or
# install a filter.
$(HEAP_LIBRARY): private SANITIZERS :=
$(HEAP_LIBRARY): $(call plain_objects,$(HEAP_SOURCES)) $(PLAIN_ARCHIVE) lib/heap/exports.map
	$(say) LINK $@
	$(Q)$(LINK) -shared -o $@ -Wl,--version-script=lib/heap/exports.map \
		-Wl,--gc-sections,-z,defs,-z,nodelete,-z,initfirst,-z,now,-z,relro $(filter %.o %.a,$^) -lm -ldl

# khprof-dump finds the library by a path relative to BINDIR, so a new PREFIX rebuilds nothing.
PRINT_HEAP_DIRECTORY = printf '\043define HEAP_LIBRARY_DIRECTORY "%s"\n' \
	"$$(realpath -ms --relative-to='$(BINDIR)' '$(LIBDIR)/khprof')"
HEAP_LAUNCH := $(call objects,tools/dump/capture/heap/launch.c)

$(HEAP_LAUNCH): DUMP_CFLAGS += -I$(O)/obj/lib/heap
$(HEAP_LAUNCH): $(O)/obj/lib/heap/library_directory.h
$(O)/obj/lib/heap/library_directory.h: FORCE
	@mkdir -p $(@D)
	$(Q)$(PRINT_HEAP_DIRECTORY) | cmp -s - $@ || $(PRINT_HEAP_DIRECTORY) >$@

$(O)/khprof-dump: | $(HEAP_LIBRARY)
