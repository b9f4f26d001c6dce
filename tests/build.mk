# SPDX-License-Identifier: GPL-2.0
# Builds and runs the tests, and has the targets that format and lint.

.PHONY: check check-all check-host check-musl check-guest test-programs format format-rust lint \
	lint-format lint-includes lint-kmod lint-tidy lint-shell lint-python lint-rust

# To stay short, make check boots one guest, for the module's tests. Named tests are found anywhere.
PLACES ?= $(if $(TESTS),host $(or $(KERNELS),6.12),host-quick $(or $(KERNELS),6.12-module))
STOCK_KERNELS := 6.1 6.12

include tests/guest/arm64.mk

# Building the tests

# The kselftest harness is looked up on first use, so that a plain make never needs the network.
SOURCE_TOOLS = $(eval SOURCE_TOOLS := $(or $(shell tests/guest/kernel source-tools), \
	$(error could not get the kselftest harness)))$(SOURCE_TOOLS)

HARNESS_SOURCES := $(wildcard $(patsubst %,tests/%/*_test.c, \
	module arm64 planted profile stress wide lib dump host rust))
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
$(HARNESS_TESTS) $(HELPER_PROGRAMS): $(O)/%: $(O)/obj/%.o $(INTERNAL_ARCHIVE)
	$(link_program)

test-programs: $(HELPER_PROGRAMS)

# Tests of the tool's parts, which are linked with its code.
DUMP_PART_TESTS := $(patsubst %,$(O)/tests/host/%_test,pace perf_ring prometheus_totals shortfall \
	tick_rate stack_files stack_paths stack_table unknown_figures unwind)
$(DUMP_PART_TESTS:$(O)/%=$(O)/obj/%.o): PART_CFLAGS += -Itools/dump
$(DUMP_PART_TESTS): $(DUMP_ARCHIVE)
$(DUMP_PART_TESTS): private PART_LIBS = $(INTERNAL_ARCHIVE) $(DUMP_LIBS)

CARGO = O='$(O)' tests/cargo
RUST_BUILT := $(O)/rust/target$(RUST_TARGET:%=/%)/release

# The Rust example is beside its test, and not in programs/, so that other tests need no Rust.
$(O)/tests/rust/example_test: | $(O)/tests/rust/khprof-example
$(O)/tests/rust/khprof-example: FORCE
	$(say) CARGO $@
	$(Q)$(CARGO) build -q --release -p khprof-example $(CARGO_TARGET)
	$(Q)install -C -D $(RUST_BUILT)/khprof-example $@

# musl-gcc sees only musl's headers, so it gets links to the others that are needed. Debian has no
# json-c for musl: the support code that uses it is compiled, and the linker discards it.
ifdef MUSL
MUSL_HEADERS := $(addprefix /usr/include/,linux asm-generic json-c \
	$(shell gcc -print-multiarch)/asm)
override CC := musl-gcc
override CPPFLAGS += -isystem $(O)/include
override CFLAGS += -ffunction-sections
override LDFLAGS += -Wl,--gc-sections
$(HARNESS_TESTS): private PART_LIBS = -lm
$(call objects,$(LIB_SOURCES) $(OBSERVE_SOURCES) $(TEST_SOURCES)): | $(O)/include
$(O)/include:
	$(Q)mkdir -p $@ && ln -s $(MUSL_HEADERS) $@
endif

# Running them

check check-all check-host check-musl check-guest: export TESTS := $(TESTS)
check check-all check-host check-musl check-guest: export TEST_ARGS := $(TEST_ARGS)
check check-all check-host check-musl check-guest lint-kmod: export O := $(O)

check:
	@tests/check $(PLACES)

check-all:
	@tests/check host musl 5.10-module 6.1 6.12 debug rt arm64
	@$(MAKE) check-packages

check-host:
	@tests/check host

check-musl:
	@tests/check musl

check-guest:
	@tests/check $(or $(KERNELS),$(STOCK_KERNELS))

# Lint

C_FILES = $(filter-out %.mod.c kmod/features.h lib/rust/%,$(foreach part,kmod lib tools tests, \
	$(call files_under,$(part),*.[ch]) $(call files_under,$(part),*.cc)))
TIDY_FILES = $(filter $(LIB_SOURCES) $(OBSERVE_SOURCES) $(DUMP_SOURCES) $(SCAN_SOURCES) \
	$(TEST_SOURCES) $(BENCH_SOURCES) $(CONSUMER_SOURCES) $(HEAP_SOURCES) \
	$(REFERENCE_SOURCES),$(or $(FILES),$(C_FILES)))

CONSUMER_SOURCES := $(wildcard tests/install/*.c)
$(call objects,$(CONSUMER_SOURCES)): PART_CFLAGS = -Ilib/include -Ikmod/uapi

lint:
	@tools/install/packages build module format lint peers
	@$(MAKE) -k lint-format lint-includes lint-shell lint-python lint-kmod lint-tidy lint-rust

format:
	@tools/install/packages format
	$(Q)clang-format -i $(or $(FILES),$(C_FILES))

format-rust:
	$(Q)$(CARGO) fmt --all

lint-format:
	@tools/install/packages format
	$(say) LINT clang-format
	$(Q)clang-format --dry-run --Werror $(or $(FILES),$(C_FILES))

lint-includes:
	$(say) LINT 'the direction of includes'
	$(Q)tests/lint/includes

lint-shell:
	@tools/install/packages lint
	$(say) LINT shellcheck
	$(Q)tests/lint/shell

lint-python:
	@tools/install/packages lint
	$(say) LINT flake8
	$(Q)grep -rlI '^#!.*python' tests | xargs /usr/bin/flake8 --max-line-length 100

lint-rust:
	$(say) LINT 'rustfmt, clippy and rustdoc'
	$(Q)$(CARGO) fmt --all -- --check
	$(Q)$(CARGO) clippy -q --workspace --all-targets -- -D warnings
	$(Q)$(CARGO) clippy -q -p khprof --features noop --all-targets -- -D warnings
	$(Q)RUSTDOCFLAGS='-D warnings' $(CARGO) doc -q --no-deps -p khprof -p khprof-tracing \
		--features khprof/noop

lint-kmod:
	@tools/install/packages lint
	$(say) LINT 'checkpatch, sparse and W=1'
	$(Q)tests/lint/kmod $(or $(KERNELS),$(STOCK_KERNELS))

# clang-tidy runs as a step in compiling each object, which gives it the right flags and skips what
# has not changed.
lint-tidy:
	@tools/install/packages build lint peers
	$(say) LINT clang-tidy
	$(if $(TIDY_FILES),,$(error FILES names no user-space .c file of this tree))
	$(Q)$(MAKE) -s -k -j"$$(nproc)" O=$(O)/lint TIDY=1 CFLAGS=-O0 \
		$(TIDY_FILES:%.c=$(O)/lint/obj/%.o)

ifdef TIDY
$(call objects,$(filter %.c,$(C_FILES))): .clang-tidy tests/lint/tidy
endif
