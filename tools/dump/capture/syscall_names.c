// SPDX-License-Identifier: MIT
/* syscall_names.mk makes the two lists. */
#include "capture/syscall_names.h"

#include "base/errors.h"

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

const char *syscall_name(uint32_t number, bool compat)
{
	if (compat)
		return number < ARRAY_SIZE(compat_names) ? compat_names[number] : NULL;
	return number < ARRAY_SIZE(native_names) ? native_names[number] : NULL;
}
