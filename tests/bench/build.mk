# SPDX-License-Identifier: GPL-2.0
#
# docs/performance.md describes the benchmarks.

.PHONY: bench bench-host bench-peers bench-guest bench-kernel bench-compare bench-programs

BENCH_KERNEL ?= 6.12
BENCH_TRIALS ?= 100

BENCH_SOURCES := $(call files_under,tests/bench,*.c)
BENCH_PROGRAMS := $(O)/bench/host $(O)/bench/kernel $(O)/bench/sizes $(O)/bench/scanner \
	$(O)/bench/compare-workload $(O)/bench/starts $(O)/bench/counts
# Code is aligned, since at a nanosecond a call a loop's address would show in its time.
BENCH_CFLAGS := -Ilib/include -Itests/bench -falign-functions=64 -falign-loops=64

$(call objects,$(BENCH_SOURCES)): PART_CFLAGS = $(BENCH_CFLAGS)
# The padding of that alignment would count as part of a call site.
$(O)/obj/tests/bench/host/sites.o: BENCH_CFLAGS += -falign-loops=1
$(O)/bench/host: $(call objects,$(wildcard tests/bench/host/*.c))
$(O)/bench/counts: $(call objects,tests/bench/counts/main.c)
$(O)/bench/kernel: $(call objects,$(wildcard tests/bench/kernel/*.c))
$(O)/bench/sizes: $(call objects,tests/bench/sizes/main.c)
$(O)/bench/starts: $(call objects,tests/bench/starts/main.c)
$(O)/bench/scanner: $(call objects,tests/bench/scanner/main.c)
$(O)/bench/compare-workload: $(call objects,tests/bench/compare/workload.c)
$(BENCH_PROGRAMS): private PART_LIBS = -lm -Xlinker -rpath='$$ORIGIN/..'
$(BENCH_PROGRAMS): $(call objects,$(wildcard tests/bench/*.c)) $(O)/libkhprof.so
	$(link_program)

TIMING := $(call objects,$(addprefix tests/bench/host/,calls.c measure.c rival.c twin.c))

$(O)/bench/peers: private PART_LIBS = -lm -ldl -lstdc++ -lpcp_mmv -llttng-ust \
	-lprometheus-cpp-core -Xlinker -rpath='$$ORIGIN/..'
$(O)/bench/peers: $(call objects,$(wildcard tests/bench/*.c tests/bench/peers/*.c)) $(TIMING) \
	$(O)/obj/tests/bench/peers/histogram.o $(O)/libkhprof.so
	$(link_program)

# TRACY is where Tracy's client is. Only the C++ files need it, so the linters do not.
TRACY_OBJECTS := $(addprefix $(O)/obj/tests/bench/peers/tracy/,viewer.o zones.o)

$(TRACY_OBJECTS): BENCH_CFLAGS += -DTRACY_ENABLE -isystem '$(TRACY)/include/tracy'
$(O)/bench/tracy: private PART_LIBS = -lm -L'$(TRACY)/lib' -lTracyClient -lstdc++ \
	-Xlinker -rpath='$$ORIGIN/..:$(TRACY)/lib'
$(O)/bench/tracy: $(call objects,$(wildcard tests/bench/*.c) tests/bench/peers/tracy/main.c \
	tests/bench/host/calls.c) $(TRACY_OBJECTS) $(O)/libkhprof.so
	$(link_program)

$(O)/obj/tests/bench/%.o: tests/bench/%.cc
	$(say) CXX $@
	@mkdir -p $(@D)
	$(Q)$(CXX) -std=c++20 -Wall $(if $(WERROR),-Werror) $(BENCH_CFLAGS) $(CFLAGS) -MMD -MP \
		-c -o $@ $<

# The same source against each build's own headers, whose inline functions are part of a call's cost.
BATCHES_SOURCES := $(wildcard tests/bench/*.c) tests/bench/baseline/batches.c tests/bench/host/calls.c
# $(call build_batches,SOURCE_TREE,BUILD_DIRECTORY,NAME)
build_batches = mkdir -p $(O)/bench && $(COMPILE) -I'$(1)/lib/include' $(BENCH_CFLAGS) \
	-o $(O)/bench/$(3) $(BATCHES_SOURCES) '$(2)/libkhprof.so' -lm -Xlinker -rpath='$(abspath $(2))'

.PHONY: bench-baseline
bench-baseline: $(O)/libkhprof.so
	$(if $(wildcard $(BASELINE)/build/libkhprof.so),, \
		$(error BASELINE must name another source tree of khprof, in which make has run))
	$(Q)$(call build_batches,.,$(O),batches)
	$(Q)$(call build_batches,$(BASELINE),$(BASELINE)/build,baseline-batches)
	@tests/bench/baseline/compare $(O)/bench/batches $(O)/bench/baseline-batches

$(O)/bench/scan-disabled: private PART_CFLAGS = $(SCAN_CFLAGS) -DKHPROF_DISABLE
$(O)/bench/scan-disabled: $(SCAN_SOURCES) $(wildcard tools/scan/*.h lib/include/*.h)
	$(say) CC $@
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -o $@ $(SCAN_SOURCES) $(call packages,--libs,libpcre2-8) -lm

$(O)/bench/rust: private PART_LIBS = -lm -ldl
$(O)/bench/rust: $(call objects,$(wildcard tests/bench/*.c) tests/bench/rust/main.c) $(TIMING) \
	$(RUST_BUILT)/libkhprof_bench.a
	$(link_program)

$(RUST_BUILT)/libkhprof_bench.a: FORCE
	$(Q)$(CARGO) build -q --release -p khprof-bench

$(call objects,$(wildcard tests/bench/export/*.c)): BENCH_CFLAGS += $(INTERNAL_INCLUDES) \
	$(call packages,--cflags,json-c)
$(O)/bench/export: private PART_LIBS = -lm $(call packages,--libs,json-c)
$(O)/bench/export: $(call objects,$(wildcard tests/bench/*.c tests/bench/export/*.c)) \
	$(INTERNAL_ARCHIVE)
	$(link_program)

.PHONY: bench-export
bench-export:
	@tools/install/packages build
	@$(MAKE) -s $(O)/bench/export $(O)/khprof-dump
	@$(O)/bench/export $(O)/khprof-dump $(or $(MIX),mixed) $(ROUNDS)

bench-programs: $(BENCH_PROGRAMS)

.PHONY: bench-switches
bench-switches:
	@tools/install/packages build bench
	@$(MAKE) -s all
	@tests/bench/switches $(O)/khprof-dump $(ROUNDS)

.PHONY: bench-whole
bench-whole:
	@tools/install/packages build whole
	@$(MAKE) -s all
	@O='$(O)' tests/bench/whole/run $(BENCH_KERNEL) $(or $(ROUNDS),1) '$(or $(PROGRAMS),.)'

# docs/reports.md describes the benchmark of the findings.
.PHONY: bench-findings
FINDINGS_RUNS ?= 4
bench-findings:
	@tools/install/packages build findings
	@$(MAKE) -s all $(addprefix $(O)/tests/programs/,bottleneck bottleneck_styles hindrance)
	@O='$(O)' FINDINGS_FROM='$(FINDINGS_FROM)' tests/bench/findings/run $(BENCH_KERNEL) $(FINDINGS_RUNS) '$(or $(FINDINGS_CASES),.)' \
		$(FINDINGS_SOURCE)

# docs/predict.md describes the benchmark of the predictions.
.PHONY: bench-predict bench-predict-cases bench-predict-real bench-predict-coz
PREDICT_REPEATS ?= 3
bench-predict:
	@$(MAKE) -k -j1 bench-predict-cases bench-predict-real bench-predict-coz

bench-predict-cases:
	@tools/install/packages build findings
	@$(MAKE) -s all $(O)/tests/programs/hastened
	@O='$(O)' tests/bench/predict/run $(BENCH_KERNEL) $(PREDICT_REPEATS) \
		'$(or $(PREDICT_CASES),.)' $(PREDICT_SOURCE)

$(O)/obj/tests/bench/predict/spans.o: BENCH_CFLAGS += -fPIC
$(O)/bench/spans.so: private PART_LIBS = -shared -ldl
$(O)/bench/spans.so: $(O)/obj/tests/bench/predict/spans.o $(O)/libkhprof.so
	$(link_program)

bench-predict-real:
	@tools/install/packages build predict
	@$(MAKE) -s all $(O)/bench/spans.so
	@O='$(O)' tests/bench/predict/real $(BENCH_KERNEL) $(PREDICT_REPEATS) \
		'$(or $(PREDICT_CASES),.)'

bench-predict-coz:
	@tools/install/packages build predict
	@$(MAKE) -s all
	@O='$(O)' tests/bench/predict/coz $(BENCH_KERNEL) $(PREDICT_REPEATS) \
		'$(or $(PREDICT_CASES),.)' $(or $(PREDICT_SOURCE),tests/programs/hastened.c)

# One recipe, so that make -j never runs two at once.
bench:
	@$(MAKE) -j1 bench-host bench-peers bench-guest bench-whole

bench-host:
	@tools/install/packages build
	@$(MAKE) -s $(O)/bench/host $(O)/bench/rust
	@$(O)/bench/host && $(O)/bench/rust
	$(if $(BASELINE),@$(MAKE) -s bench-baseline)

bench-peers:
	@tools/install/packages build bench peers
	@$(MAKE) -s $(O)/bench/peers
	@tests/bench/peers/run $(O)/bench/peers
	@O='$(O)' tests/bench/peers/tracy/run

bench-guest:
	@tools/install/packages build bench
	@$(MAKE) -s all bench-programs $(O)/bench/scan-disabled
	@O='$(O)' tests/bench/in-guest $(BENCH_KERNEL) '$(or $(SCAN_DIR),/usr/include)' $(PARTS)

# This runs on this machine's own kernel, into which the machine's owner has loaded the module.
bench-kernel:
	@$(MAKE) -s $(O)/bench/kernel
	@$(O)/bench/kernel --times

bench-compare:
	@tools/install/packages build check
	@$(MAKE) -s $(O)/khprof-dump $(O)/bench/compare-workload
	@rm -rf $(O)/bench/trials
	@tests/bench/compare/record-trials $(O)/khprof-dump $(O)/bench/compare-workload \
		$(O)/bench/trials $(BENCH_TRIALS) $(PARTS)
	@tests/bench/compare/count-trials $(O)/khprof-dump $(O)/bench/trials
