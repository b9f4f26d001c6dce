# SPDX-License-Identifier: GPL-2.0
#
# The program that races_test.sh builds with ThreadSanitizer.

TEST_SOURCES += tests/fuzz/races.c
$(O)/obj/tests/fuzz/races.o: PART_CFLAGS = $(TEST_CFLAGS)
$(O)/tests/fuzz/races: private PART_LIBS = $(call packages,--libs,json-c) -lm
$(O)/tests/fuzz/races: $(call objects,tests/fuzz/races.c $(SUPPORT_SOURCES)) $(INTERNAL_ARCHIVE)
	$(link_program)
