# SPDX-License-Identifier: MIT
#
# The encoder for pprof's messages is generated. As a system header, it is not linted.

PROTOC_C ?= protoc-c
PPROF_CODE := $(O)/obj/generated/pprof.pb-c
PPROF_USERS := $(call objects,$(wildcard tools/dump/profile/pprof*.c))

$(O)/obj/generated/%.pb-c.c $(O)/obj/generated/%.pb-c.h: tools/dump/profile/%.proto
	$(say) PROTOC $(@D)/$*.pb-c.c
	@mkdir -p $(@D)
	$(Q)$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF_CODE).o: private PART_CFLAGS = $(call packages,--cflags,libprotobuf-c)
$(PPROF_CODE).o: $(PPROF_CODE).c $(PPROF_CODE).h Makefile
	$(say) CC $@
	$(Q)$(COMPILE) -w -c -o $@ $<

$(PPROF_USERS): PART_CFLAGS = $(DUMP_CFLAGS) -isystem $(O)/obj/generated
$(PPROF_USERS): $(PPROF_CODE).h
$(O)/khprof-dump: $(PPROF_CODE).o
