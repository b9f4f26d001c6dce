// SPDX-License-Identifier: MIT
#include "base/syscall_names.h"

#include <stddef.h>

#include "base/macros.h"

/* build.mk generates the two lists from the kernel's headers. */
static const char *const native_names[] = {
#include "syscalls_native.h"
};

static const char *const compat_names[] = {
#ifdef __x86_64__
#include "syscalls_compat.h"
#else
	NULL
#endif
};

const char *syscall_name(uint64_t number, bool compat)
{
	if (compat)
		return number < ARRAY_SIZE(compat_names) ? compat_names[number] : NULL;
	return number < ARRAY_SIZE(native_names) ? native_names[number] : NULL;
}
