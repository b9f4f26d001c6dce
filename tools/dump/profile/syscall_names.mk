# SPDX-License-Identifier: MIT
#
# The names of system calls, from the kernel's headers on the machine that builds.

SYSCALL_LISTS := $(O)/obj/generated/syscalls_native.h $(O)/obj/generated/syscalls_compat.h

# A header that the architecture lacks gives an empty list.
$(O)/obj/generated/syscalls_native.h: SYSCALL_HEADER := asm/unistd.h
$(O)/obj/generated/syscalls_compat.h: SYSCALL_HEADER := asm/unistd_32.h

# The first pass finds the macros, and the second turns each into its number.
$(SYSCALL_LISTS): tools/dump/profile/syscall_names.mk
	$(say) GEN $@
	@mkdir -p $(@D)
	$(Q)printf '#if __has_include(<%s>)\n#include <%s>\n#endif\n' \
		$(SYSCALL_HEADER) $(SYSCALL_HEADER) >$@.in
	$(Q)$(CC) $(CPPFLAGS) -E -dM -x c -o $@.macros $@.in
	$(Q)sed -nE -e '/ __NR_(syscalls|arch_specific_syscall) /d' \
		-e 's/^#define __NR_([a-z0-9_]+) .*/[__NR_\1] = "\1",/p' $@.macros >>$@.in
	$(Q)$(CC) $(CPPFLAGS) -E -P -x c -o $@ $@.in

$(O)/obj/tools/dump/profile/syscall_names.o: $(SYSCALL_LISTS)
$(O)/obj/tools/dump/profile/syscall_names.o: DUMP_CFLAGS += -I$(O)/obj/generated
