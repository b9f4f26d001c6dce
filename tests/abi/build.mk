# SPDX-License-Identifier: GPL-2.0
#
# The description of the library's interface, and the programs that the scripts here launch.

.PHONY: abi

abi: $(O)/libkhprof.so
	@tools/install/packages abi
	$(Q)tests/abi/describe $(O)/$(SONAME) tests/abi/released

ABI_SOURCES := $(wildcard tests/abi/*.c)
ABI_GUEST_TESTS := $(addprefix $(O)/tests/abi/,earlier_module exact_predictions later_module module_without_watch \
	released_heap unstable_tsc)
TEST_SOURCES += $(ABI_SOURCES)

$(call objects,$(ABI_SOURCES)): PART_CFLAGS = $(TEST_CFLAGS) -fPIC
$(ABI_GUEST_TESTS): private PART_LIBS = $(call packages,--libs,json-c) -lm
$(ABI_GUEST_TESTS): $(O)/%: $(O)/obj/%.o $(call objects,$(SUPPORT_SOURCES)) $(INTERNAL_ARCHIVE)
	$(link_program)

# A program that has no libkhprof but its plug-in's.
$(O)/tests/abi/unloader: $(call objects,tests/abi/unloader.c tests/support/require.c)
$(O)/tests/abi/shared_plugin.so: $(O)/obj/tests/abi/plugin.o $(O)/libkhprof.so
$(O)/tests/abi/static_plugin.so: $(O)/obj/tests/abi/plugin.o $(O)/libkhprof.a
$(O)/tests/abi/%.so: private PART_LIBS = -shared -Xlinker -rpath='$$ORIGIN/../..'
# This plug-in is in programs/, so that the guest has it too. Its copy of libkhprof is hidden.
HIDDEN_PLUGIN := $(O)/tests/programs/hidden_plugin.so
test-programs: $(HIDDEN_PLUGIN)
$(HIDDEN_PLUGIN): private PART_LIBS = -shared -Wl,--exclude-libs,ALL,--gc-sections
$(HIDDEN_PLUGIN): $(O)/obj/tests/abi/plugin.o $(O)/libkhprof.a
$(HIDDEN_PLUGIN) $(addprefix $(O)/tests/abi/,unloader shared_plugin.so static_plugin.so):
	$(link_program)
