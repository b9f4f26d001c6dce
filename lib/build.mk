# SPDX-License-Identifier: MIT

SONAME := libkhprof.so.1
LIB_SOURCES := $(wildcard lib/*.c)
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))
# Any other TLS model can allocate on a thread's first access, even in a signal handler.
# Vectorising a span handle's two words sends them through the stack, and stalls.
LIB_CFLAGS := $(INTERNAL_INCLUDES) -fPIC -fno-semantic-interposition -ftls-model=initial-exec \
	-fno-tree-slp-vectorize

all: $(O)/libkhprof.so $(O)/libkhprof.a $(O)/khprof.pc

$(O)/obj/lib/%.o: PART_CFLAGS = $(LIB_CFLAGS)
$(LIB_OBJECTS): lib/build.mk

# nodelete: threads' destructors and rseq descriptors point into the library after dlclose().
# now: lazy binding would run the dynamic linker inside a recording call.
# Both libraries depend on the directory, which changes when a source is removed.
$(O)/$(SONAME): $(LIB_OBJECTS) lib/libkhprof.map lib/.
	$(say) LINK $@
	$(Q)$(LINK) -shared -o $@ -Wl,-soname,$(SONAME) -Wl,--version-script=lib/libkhprof.map \
		-Wl,--no-undefined-version -Wl,-z,defs,-z,nodelete,-z,now,-z,relro $(LIB_OBJECTS)

$(O)/libkhprof.so: $(O)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

$(O)/libkhprof.a: $(LIB_OBJECTS) lib/.
	$(say) AR $@
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) rcs $@ $(LIB_OBJECTS)

PRINT_PC = sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' \
	-e 's|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|' \
	-e 's|@INCLUDEDIR@|$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)|' lib/khprof.pc.in

# Checked every time, because PREFIX is often given only to make install.
$(O)/khprof.pc: FORCE
	@mkdir -p $(@D)
	$(Q)$(PRINT_PC) | cmp -s - $@ || $(PRINT_PC) >$@
