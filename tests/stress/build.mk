# SPDX-License-Identifier: GPL-2.0
# Builds the stress tests, which make check-stress runs.

.PHONY: check-stress

STRESS_TESTS := $(basename $(wildcard tests/stress/*_test.c))
FUZZER_SOURCES := $(wildcard tests/stress/fuzzer/*.c)
STRESS_SOURCES := tests/stress/stress.c $(FUZZER_SOURCES)
TEST_SOURCES += $(STRESS_SOURCES)

$(call objects,$(STRESS_SOURCES) $(STRESS_TESTS:=.c)): PART_CFLAGS = $(TEST_CFLAGS) \
	-Itests/stress -Itests/module
$(STRESS_TESTS:%=$(O)/%): $(O)/obj/tests/stress/stress.o
$(O)/tests/stress/fuzz_test: $(call objects,$(FUZZER_SOURCES))

# caller32 needs no 32-bit C library. The kernel's headers for x86 serve both widths.
$(O)/tests/stress/compat_test: | $(O)/tests/programs/caller32
$(O)/tests/programs/caller32: tests/stress/caller32.c tests/stress/caller32.h \
		kmod/uapi/khprof_uapi.h
	$(say) CC $@
	@mkdir -p $(@D)
	$(Q)$(CC) -m32 -O2 -std=gnu11 $(WARNINGS) -ffreestanding -fno-pie -fno-stack-protector \
		-nostdlib -static -Wl,-e,begin -Ikmod/uapi \
		-idirafter /usr/include/$$(gcc -print-multiarch) -o $@ $<

check-stress:
	@O='$(O)' STRESS_SIZE=full TESTS='$(or $(TESTS),$(STRESS_TESTS:tests/%=%))' V=1 \
		TEST_TIMEOUT=14400 GUEST_TIMEOUT=28800 tests/check debug-stress
