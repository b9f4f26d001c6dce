# SPDX-License-Identifier: GPL-2.0
#
# What the tests of stacks unwind and name: optimised, without frame pointers, and with no
# sanitizer. The guest takes only executable files from programs/.

OBJCOPY ?= objcopy
STACKS := $(O)/tests/programs/stacks
STACKS_SOURCE := tests/profile/stacks
STACKS_FLAGS = -O2 -g -fomit-frame-pointer -fPIC -ffile-prefix-map='$(CURDIR)'=/source
STACKS_CC = $(CC) $(BASE_CFLAGS) $(STACKS_FLAGS)
STACKS_PLUGINS := $(addprefix $(STACKS)_,first.so other.so first_no_id.so other_no_id.so)
STACKS_STRIPPED := $(addprefix $(STACKS)_,first_stripped.so first_no_id_stripped.so)
STACKS_RUST := $(addprefix $(STACKS)_rust_,legacy.so v0.so)
STACKS_UNIT_TESTS := $(addprefix $(O)/tests/host/,stack_files_test stack_paths_test \
	stack_table_test unwind_test)
STACKS_SUBJECTS := $(addprefix $(STACKS)_,subject framed no_rules)

TEST_SOURCES += $(wildcard $(STACKS_SOURCE)/*.c)
$(call objects,$(wildcard $(STACKS_SOURCE)/*.c)): PART_CFLAGS =

$(STACKS_UNIT_TESTS) $(O)/tests/profile/stacks_test: | $(STACKS_SUBJECTS) $(STACKS)_cxx.so \
	$(STACKS_PLUGINS) $(STACKS_STRIPPED)
$(O)/tests/host/unwind_test $(O)/tests/profile/stacks_test: | $(STACKS_RUST)
$(O)/tests/arm64/vdso_test: | $(STACKS)_subject
$(O)/tests/profile/stacks_test $(O)/tests/host/stack_files_test: | $(STACKS)_go
$(O)/tests/profile/stacks_test: | $(if $(ARM64),,$(STACKS)_narrow)

$(STACKS)_framed: STACKS_FLAGS += -fno-omit-frame-pointer
$(STACKS)_no_rules: STACKS_FLAGS += -fno-omit-frame-pointer -g0 -fno-asynchronous-unwind-tables \
	-fno-unwind-tables
$(STACKS_SUBJECTS): $(STACKS_SOURCE)/subject.c $(STACKS_SOURCE)/subject.h
	$(say) CC $@
	@mkdir -p $(@D)
	$(Q)$(STACKS_CC) -Wl,--build-id -o $@ $< -ldl

# This program has no C library, so that no second one has to be installed.
$(STACKS)_narrow: $(STACKS_SOURCE)/narrow.c
	$(say) CC $@
	@mkdir -p $(@D)
	$(Q)$(STACKS_CC) -m32 -fno-PIC -ffreestanding -nostdlib -static -o $@ $<

$(STACKS)_go: $(STACKS_SOURCE)/subject.go
	$(say) GO $@
	@tools/install/packages go
	$(Q)env CGO_ENABLED=0 GOARCH=$(if $(ARM64),arm64) GOFLAGS= GOCACHE=$(abspath $(O))/go \
		/usr/bin/go build -ldflags='-s -w' -o $@ $<

$(STACKS_PLUGINS): $(STACKS)_%.so: $(STACKS_SOURCE)/plugin.c $(STACKS_SOURCE)/subject.h
	$(say) CC $@
	@mkdir -p $(@D)
	$(Q)$(STACKS_CC) -shared -DWORKER=$(firstword $(subst _, ,$*))_worker \
		-Wl,--build-id=$(if $(findstring no_id,$*),none,sha1) -o $@ $<

$(STACKS_STRIPPED): %_stripped.so: %.so
	$(say) STRIP $@
	$(Q)$(OBJCOPY) --only-keep-debug --compress-debug-sections $< $*.symbols
	$(Q)chmod +x $*.symbols
	$(Q)$(OBJCOPY) --strip-all --add-gnu-debuglink=$*.symbols $< $@

$(STACKS)_cxx.so: $(STACKS_SOURCE)/plugin.cc
	$(say) CXX $@
	@mkdir -p $(@D)
	$(Q)$(CXX) -Wall -Wextra $(if $(WERROR),-Werror) $(STACKS_FLAGS) -shared -o $@ $<

$(STACKS_RUST): $(STACKS)_rust_%.so: $(STACKS_SOURCE)/plugin.rs | stacks-rustc
	$(say) RUSTC $@
	@mkdir -p $(@D)
	$(Q)env -u MAKEFLAGS $(or $(RUST_BIN),/usr/bin)/rustc --edition 2021 -O -g -C panic=abort \
		$(RUSTC_TARGET) --crate-type cdylib --crate-name shop_$* \
		$(if $(WERROR),-D warnings) \
		$(if $(filter v0,$*),-C symbol-mangling-version=v0) -o $@ $<

.PHONY: stacks-rustc
stacks-rustc:
	@tools/install/packages rust
