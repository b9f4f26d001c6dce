# SPDX-License-Identifier: GPL-2.0

$(O)/obj/tests/host/perf_ring_test.o: PART_CFLAGS += -Itools/dump
$(O)/tests/host/perf_ring_test: $(call objects,tools/dump/profile/perf_ring.c)
$(O)/obj/tests/host/pace_test.o: PART_CFLAGS += -Itools/dump
$(O)/tests/host/pace_test: $(call objects,tools/dump/profile/pace.c)
$(O)/obj/tests/host/gears_test.o: PART_CFLAGS += -Itools/dump
$(O)/tests/host/gears_test: $(call objects,tools/dump/profile/gears.c)
$(O)/obj/tests/host/shortfall_test.o: PART_CFLAGS += -Itools/dump
$(O)/tests/host/shortfall_test: $(O)/obj/tools/dump.a $(PPROF_CODE).o
$(O)/tests/host/shortfall_test: private PART_LIBS = $(O)/libkhprof.a \
	$(call packages,--libs,$(DUMP_PACKAGES)) -liberty -lm

.PHONY: bench-profile-cpu

$(O)/bench/profile-cpu: private PART_LIBS = -lm
$(O)/bench/profile-cpu: $(call objects,$(addprefix tests/bench/,command.c summary.c profile-cpu/main.c))
	$(link_program)

bench: bench-profile-cpu
bench-profile-cpu:
	@tests/install-packages build bench
	@$(MAKE) -s all $(O)/bench/profile-cpu
	@$(O)/bench/profile-cpu $(O)/khprof-dump $(O)/khprof-scan $(or $(SCAN_DIR),/usr/include) \
		$(ROUNDS)

# So that make -j never runs two benchmarks at once.
bench-profile-cpu: | $(if $(filter bench,$(MAKECMDGOALS)),bench-profile-heap)
