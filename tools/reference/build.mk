# SPDX-License-Identifier: MIT
#
# "make reference" brings the JSON Schema and the tables of docs/record.md up to date with
# tools/dump/model/fields*.c. Both files are kept in git, and a test fails while they are stale.

.PHONY: reference

REFERENCE_SOURCES := $(wildcard tools/reference/*.c)

$(O)/obj/tools/reference/%.o: PART_CFLAGS = $(DUMP_CFLAGS)
$(O)/khprof-reference: private PART_LIBS = $(DUMP_LIBS)
$(O)/khprof-reference: $(call objects,$(REFERENCE_SOURCES)) $(DUMP_ARCHIVE) $(INTERNAL_ARCHIVE)
	$(link_program)

reference: $(O)/khprof-reference
	$(say) GEN 'docs/khprof-run.schema.json docs/record.md'
	$(Q)$< schema >$(O)/obj/schema.json && $< page <docs/record.md >$(O)/obj/record.md
	$(Q)cp $(O)/obj/schema.json docs/khprof-run.schema.json && cp $(O)/obj/record.md docs/

$(O)/tests/host/dump_schema_test: | $(O)/khprof-reference
