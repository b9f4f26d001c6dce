# SPDX-License-Identifier: GPL-2.0
#
# Builds the programs in which the heap's preload library is tested, which must have no sanitizer,
# and the heap profile's benchmark.

HEAP_TESTS := $(O)/tests/programs/heap
HEAP_LOAD := $(call plain_objects,tests/profile/heap/load.c)
HEAP_PROGRAMS := $(addprefix $(HEAP_TESTS)_,load load_shared static operators \
	libkhprof.so plugin.so wrapper.so cramped processes own_malloc own_new lookups early.so)
HEAP_TEST_CFLAGS := -Ilib/include -fPIC -fno-builtin -fomit-frame-pointer \
	-fno-optimize-sibling-calls
HEAP_CXX = $(CXX) -std=c++17 -Wall -Wextra $(if $(WERROR),-Werror) $(HEAP_TEST_CFLAGS) -O1 -g \
	-fno-allocation-dce -pthread

test-programs: $(HEAP_PROGRAMS)
$(HEAP_PROGRAMS): private SANITIZERS :=
$(call plain_objects,$(wildcard tests/profile/heap/*.c)): PART_CFLAGS = $(HEAP_TEST_CFLAGS)

$(HEAP_TESTS)_static: private PART_LIBS = -static
$(HEAP_TESTS)_static: $(call plain_objects,tests/profile/heap/static.c)
$(HEAP_TESTS)_load: $(HEAP_LOAD) $(PLAIN_ARCHIVE)
$(HEAP_TESTS)_load_shared: private PART_LIBS = -Xlinker -rpath='$$ORIGIN'
$(HEAP_TESTS)_load_shared: $(HEAP_LOAD) $(HEAP_TESTS)_libkhprof.so
$(HEAP_TESTS)_libkhprof.so: private PART_LIBS = -shared -Wl,-soname,heap_libkhprof.so \
	-Wl,--version-script=lib/libkhprof.map
$(HEAP_TESTS)_libkhprof.so: $(call plain_objects,$(LIB_SOURCES))
$(HEAP_TESTS)_wrapper.so: private PART_LIBS = -shared
$(HEAP_TESTS)_wrapper.so: $(call plain_objects,tests/profile/heap/wrapper.c)
$(HEAP_TESTS)_cramped: private PART_LIBS = -Wl,-z,now
$(HEAP_TESTS)_cramped: $(call plain_objects,tests/profile/heap/cramped.c) $(PLAIN_ARCHIVE)
$(HEAP_TESTS)_processes: $(call plain_objects,tests/profile/heap/processes.c) $(PLAIN_ARCHIVE)
$(HEAP_TESTS)_own_malloc: $(call plain_objects,$(addprefix tests/profile/heap/,static.c arena.c))
$(HEAP_TESTS)_own_new: private PART_LIBS = -rdynamic
$(HEAP_TESTS)_own_new: $(call plain_objects,$(addprefix tests/profile/heap/,static.c wrapper.c))
$(HEAP_TESTS)_lookups: private PART_LIBS = -Wl,--enable-new-dtags -Xlinker -rpath='$$ORIGIN'
$(HEAP_TESTS)_lookups: $(call plain_objects,tests/profile/heap/lookups.c)
$(HEAP_TESTS)_early.so: private PART_LIBS = -shared -Wl,-Bsymbolic
$(HEAP_TESTS)_early.so: $(call plain_objects,tests/profile/heap/early.c)
$(filter-out %_operators %_plugin.so,$(HEAP_PROGRAMS)):
	$(link_program)

$(HEAP_TESTS)_operators: tests/profile/heap/operators.cc $(PLAIN_ARCHIVE)
	$(say) CXX $@
	@mkdir -p $(@D)
	$(Q)$(HEAP_CXX) -o $@ $^

$(HEAP_TESTS)_plugin.so: tests/profile/heap/plugin.cc
	$(say) CXX $@
	@mkdir -p $(@D)
	$(Q)$(HEAP_CXX) -shared -o $@ $^

.PHONY: bench-profile-heap

$(call objects,$(wildcard tests/bench/profile-heap/*.c)): BENCH_CFLAGS += -fno-builtin
$(O)/bench/profile-heap: private PART_LIBS = -lm -Xlinker -rpath='$$ORIGIN/..'
$(O)/bench/profile-heap: $(call objects,$(wildcard tests/bench/*.c tests/bench/profile-heap/*.c)) \
	$(O)/libkhprof.so
	$(link_program)

bench: bench-profile-heap
bench-profile-heap:
	@tools/install/packages build bench
	@$(MAKE) -s $(O)/bench/profile-heap $(O)/khprof-dump
	@$(O)/bench/profile-heap $(O)/khprof-dump $(ROUNDS)
