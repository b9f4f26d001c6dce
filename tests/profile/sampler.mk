# SPDX-License-Identifier: GPL-2.0
# Builds and runs the benchmark of the CPU profile.

.PHONY: bench-profile-cpu

$(O)/bench/profile-cpu: private PART_LIBS = -lm
$(O)/bench/profile-cpu: $(call objects,$(addprefix tests/bench/,command.c summary.c profile-cpu/main.c))
	$(link_program)

bench: bench-profile-cpu
bench-profile-cpu:
	@tools/install/packages build bench
	@$(MAKE) -s all $(O)/bench/profile-cpu
	@$(O)/bench/profile-cpu $(O)/khprof-dump $(O)/khprof-scan $(or $(SCAN_DIR),/usr/include) \
		$(ROUNDS)

# So that make -j never runs two benchmarks at once.
bench-profile-cpu: | $(if $(filter bench,$(MAKECMDGOALS)),bench-profile-heap)
