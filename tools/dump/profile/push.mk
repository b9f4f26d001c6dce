# SPDX-License-Identifier: MIT
#
# Splitting a profile for Pyroscope takes the generated code for pprof's messages too.

$(O)/obj/tools/dump/push/split.o: PART_CFLAGS = $(DUMP_CFLAGS) -isystem $(O)/obj/generated
$(O)/obj/tools/dump/push/split.o: $(O)/obj/generated/pprof.pb-c.h
