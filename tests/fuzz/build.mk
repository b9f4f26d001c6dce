# SPDX-License-Identifier: GPL-2.0
#
# The fuzz targets: with libFuzzer for make fuzz, and otherwise with replay.c, for replay_test.sh.

.PHONY: fuzz fuzz-programs

FUZZ_TARGETS := region snapshot record perf_ring
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(O)/tests/fuzz/%)
FUZZ_SOURCES := $(patsubst %,tests/fuzz/%.c,$(FUZZ_TARGETS) dice outputs replay)
TEST_SOURCES += $(FUZZ_SOURCES)

$(call objects,$(FUZZ_SOURCES)): PART_CFLAGS = -Itests/support $(DUMP_CFLAGS)
$(FUZZ_PROGRAMS): private PART_LIBS = $(DUMP_LIBS) $(if $(LIBFUZZER),-fsanitize=fuzzer)
$(O)/tests/fuzz/region: private LDFLAGS += -Wl,--wrap=sysconf
$(O)/tests/fuzz/perf_ring: $(call objects,tools/dump/capture/perf/ring.c)
$(filter-out %/perf_ring,$(FUZZ_PROGRAMS)): $(INTERNAL_ARCHIVE) $(PPROF_CODE).o \
	$(call objects,tests/fuzz/outputs.c $(filter-out %/main.c,$(DUMP_SOURCES)))
$(FUZZ_PROGRAMS): $(O)/%: $(O)/obj/%.o $(call objects,tests/fuzz/dice.c tests/support/require.c \
		$(if $(LIBFUZZER),,tests/fuzz/replay.c))
	$(link_program)

fuzz-programs: $(FUZZ_PROGRAMS)

fuzz:
	@tools/install/packages build fuzz
	@$(MAKE) -s -j"$$(nproc)" O=$(O)/fuzz CC=clang SANITIZE=1 LIBFUZZER=1 \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' fuzz-programs
	@tests/fuzz/run $(O)/fuzz $(or $(FUZZ_SECONDS),60) $(or $(FUZZ),$(FUZZ_TARGETS))
