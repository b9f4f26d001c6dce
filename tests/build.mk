# SPDX-License-Identifier: GPL-2.0

.PHONY: check check-host check-guest test-programs demo format lint lint-format lint-kmod \
	lint-tidy lint-shell

KERNELS ?= 6.1 6.12

# Building the tests

# Looked up on first use, so that a plain make never needs the network.
SOURCE_TOOLS = $(eval SOURCE_TOOLS := $(or $(shell tests/guest/kernel source-tools), \
	$(error could not get the kselftest harness)))$(SOURCE_TOOLS)

HARNESS_SOURCES := $(wildcard $(addsuffix /*_test.c,tests/module tests/lib tests/dump tests/host))
SUPPORT_SOURCES := $(wildcard tests/support/*.c)
PROGRAM_SOURCES := $(wildcard tests/programs/*.c)
TEST_SOURCES := $(HARNESS_SOURCES) $(SUPPORT_SOURCES) $(PROGRAM_SOURCES)
HARNESS_TESTS := $(HARNESS_SOURCES:%.c=$(O)/%)
HELPER_PROGRAMS := $(PROGRAM_SOURCES:%.c=$(O)/%)

# The harness compares operands of any two types, and defines global functions for fixtures.
TEST_CFLAGS = -Itests/support $(INTERNAL_INCLUDES) $(call packages,--cflags,json-c) \
	-isystem $(SOURCE_TOOLS)/tools/testing/selftests -Wno-sign-compare -Wno-missing-prototypes

$(call objects,$(TEST_SOURCES)): PART_CFLAGS = $(TEST_CFLAGS)
$(HARNESS_TESTS) $(HELPER_PROGRAMS): private PART_LIBS = $(call packages,--libs,json-c) -lm
$(HARNESS_TESTS): $(call objects,$(SUPPORT_SOURCES))
$(HARNESS_TESTS) $(HELPER_PROGRAMS): $(O)/%: $(O)/obj/%.o $(O)/libkhprof.a
	$(link_program)

test-programs: $(HELPER_PROGRAMS)

# Running them

check check-host check-guest: export TESTS := $(TESTS)
check check-host check-guest: export TEST_ARGS := $(TEST_ARGS)
check check-host check-guest demo lint-kmod: export O := $(O)

check:
	@tests/check host $(KERNELS)

check-host:
	@tests/check host

check-guest:
	@tests/check $(KERNELS)

demo:
	@tests/demo

# Lint

C_FILES = $(foreach part,kmod lib tools tests,$(filter-out %.mod.c, \
	$(call files_under,$(part),*.[ch]) $(call files_under,$(part),*.cc)))

format:
	@tests/install-packages format
	$(Q)clang-format -i $(or $(FILES),$(C_FILES))
