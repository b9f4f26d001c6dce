# SPDX-License-Identifier: GPL-2.0

# Builds push_lines for pyroscope_test. It is not in programs/, since it is as large as the tool.
TEST_SOURCES += tests/host/push_lines.c
$(O)/tests/host/pyroscope_test: | $(O)/tests/host/push_lines
$(O)/obj/tests/host/push_lines.o: PART_CFLAGS = $(DUMP_CFLAGS)
$(O)/tests/host/push_lines: private PART_LIBS = $(DUMP_LIBS)
$(O)/tests/host/push_lines: $(O)/obj/tests/host/push_lines.o $(INTERNAL_ARCHIVE) \
		$(call objects,$(filter-out %/main.c,$(DUMP_SOURCES))) $(PPROF_CODE).o
	$(link_program)
