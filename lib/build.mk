# SPDX-License-Identifier: MIT
# Builds libkhprof, shared and static, and its pkg-config file.

SONAME := libkhprof.so.1
# What runs in a user's program. Each folder uses only those before it, and has a
# link in rust/c/.
LIB_FOLDERS := base region snapshot collect decode backend record
LIB_SOURCES := $(wildcard $(LIB_FOLDERS:%=lib/%/*.c))
OBSERVE_SOURCES := $(wildcard lib/observe/*.c)
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))
# Any other TLS model can allocate on a thread's first access, even in a signal handler.
# Vectorising a span handle's two words sends them through the stack, and stalls.
LIB_CFLAGS := $(INTERNAL_INCLUDES) -fPIC -fno-semantic-interposition -ftls-model=initial-exec \
	-fno-tree-slp-vectorize
# nodelete: threads' destructors and rseq descriptors point into the library after dlclose().
# now: lazy binding would run the dynamic linker inside a recording call.
LIB_LDFLAGS := -Wl,-z,nodelete,-z,now,-z,relro

all: $(O)/libkhprof.so $(O)/libkhprof.a $(O)/khprof.pc

$(O)/obj/lib/%.o: PART_CFLAGS = $(LIB_CFLAGS)
$(LIB_OBJECTS) $(call objects,$(OBSERVE_SOURCES)): lib/build.mk

# Both libraries depend on the directories, which change when a source is removed.
$(O)/$(SONAME): $(LIB_OBJECTS) lib/libkhprof.map $(LIB_FOLDERS:%=lib/%/.)
	$(say) LINK $@
	$(Q)$(LINK) -shared -o $@ -Wl,-soname,$(SONAME) -Wl,--version-script=lib/libkhprof.map \
		-Wl,--no-undefined-version -Wl,-z,defs $(LIB_LDFLAGS) $(LIB_OBJECTS)

$(O)/libkhprof.so: $(O)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

$(O)/libkhprof.a: $(LIB_OBJECTS) $(LIB_FOLDERS:%=lib/%/.)
	$(make_archive)

# The library with the code that observes other processes' runs, for khprof-dump and the tests.
INTERNAL_ARCHIVE := $(O)/obj/lib/internal.a
$(INTERNAL_ARCHIVE): $(LIB_OBJECTS) $(call objects,$(OBSERVE_SOURCES)) \
		$(LIB_FOLDERS:%=lib/%/.) lib/observe/.
	$(make_archive)

PRINT_PC = sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' \
	-e 's|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|' \
	-e 's|@INCLUDEDIR@|$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)|' lib/khprof.pc.in

# Checked every time, because PREFIX is often given only to make install.
$(O)/khprof.pc: FORCE
	@mkdir -p $(@D)
	$(Q)$(PRINT_PC) | cmp -s - $@ || $(PRINT_PC) >$@
