# SPDX-License-Identifier: GPL-2.0
#
# docs/performance.md describes the benchmarks.

.PHONY: bench bench-host bench-guest bench-compare bench-programs

BENCH_KERNEL ?= 6.12
BENCH_TRIALS ?= 100

BENCH_SOURCES := $(call files_under,tests/bench,*.c)
BENCH_PROGRAMS := $(O)/bench/host $(O)/bench/guest $(O)/bench/compare-workload
# At a nanosecond a call, where a loop happens to lie would show in its time.
BENCH_CFLAGS := -Ilib/include -Itests/bench -falign-functions=64 -falign-loops=64

$(call objects,$(BENCH_SOURCES)): PART_CFLAGS = $(BENCH_CFLAGS)
$(O)/bench/host: $(call objects,$(wildcard tests/bench/host/*.c))
$(O)/bench/guest: $(call objects,$(wildcard tests/bench/guest/*.c))
$(O)/bench/compare-workload: $(call objects,tests/bench/compare/workload.c)
$(BENCH_PROGRAMS): private PART_LIBS = -lm -Xlinker -rpath='$$ORIGIN/..'
$(BENCH_PROGRAMS): $(call objects,$(wildcard tests/bench/*.c)) $(O)/libkhprof.so
	$(link_program)

$(O)/bench/rust: private PART_LIBS = -lm -ldl
$(O)/bench/rust: $(call objects,$(wildcard tests/bench/*.c) tests/bench/rust/main.c \
	$(addprefix tests/bench/host/,calls.c measure.c rival.c)) $(RUST_BUILT)/libkhprof_bench.a
	$(link_program)

$(RUST_BUILT)/libkhprof_bench.a: FORCE
	$(Q)$(CARGO) build -q --release -p khprof-bench

$(call objects,$(wildcard tests/bench/export/*.c)): BENCH_CFLAGS += $(INTERNAL_INCLUDES) \
	$(call packages,--cflags,json-c)
$(O)/bench/export: private PART_LIBS = -lm $(call packages,--libs,json-c)
$(O)/bench/export: $(call objects,$(wildcard tests/bench/*.c tests/bench/export/*.c)) \
	$(O)/libkhprof.a
	$(link_program)

.PHONY: bench-export
bench-export:
	@tests/install-packages build
	@$(MAKE) -s $(O)/bench/export $(O)/khprof-dump
	@$(O)/bench/export $(O)/khprof-dump $(or $(MIX),mixed) $(ROUNDS)

bench-programs: $(BENCH_PROGRAMS)

# docs/findings.md describes this one.
.PHONY: bench-findings
FINDINGS_PROGRAM ?= bottleneck
FINDINGS_RUNS ?= 10
FINDINGS_MS ?= 400
bench-findings:
	@tests/install-packages build
	@$(MAKE) -s all $(O)/tests/programs/$(FINDINGS_PROGRAM)
	@O='$(O)' tests/guest/run --kernel $(BENCH_KERNEL) --no-build --timeout 3600 \
		--out $(O)/bench/findings tests/bench/findings $(FINDINGS_PROGRAM) $(FINDINGS_RUNS) \
		$(FINDINGS_MS) '$(FINDINGS_CASES)'

# One recipe, so that make -j never runs the guest beside the host's rows.
bench bench-host bench-guest:
	@tests/install-packages build
	@$(MAKE) -s bench-programs $(if $(filter-out bench-guest,$@),$(O)/bench/rust)
	$(if $(filter-out bench-guest,$@),@$(O)/bench/host && $(O)/bench/rust)
	$(if $(filter-out bench-host,$@),@O='$(O)' tests/guest/run --icount --kernel $(BENCH_KERNEL) \
		--no-build $(O)/bench/guest)

bench-compare:
	@tests/install-packages build check
	@$(MAKE) -s $(O)/khprof-dump $(O)/bench/compare-workload
	@tests/bench/compare/trials $(O)/khprof-dump $(O)/bench/compare-workload $(BENCH_TRIALS)
