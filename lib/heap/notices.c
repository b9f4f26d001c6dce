// SPDX-License-Identifier: MIT
/* Stand-ins for calls that this library only needs to know of. They pass each call on unchanged. */
#include <errno.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "heap/preload.h"

static struct {
	void *(*dlopen)(const char *file, int mode);
	void *(*dlmopen)(Lmid_t nsid, const char *file, int mode);
	int (*prctl)(int option, ...);
} real;

void notices_resolve(void)
{
	if (likely(khprof_acquire(&real.prctl)))
		return;
	RESOLVE_NEXT(dlopen);
	RESOLVE_NEXT(dlmopen);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	RESOLVE_NEXT(prctl);
}

EXPORTED void *dlopen(const char *file, int mode)
{
	notices_resolve();
	if (file && (mode & (RTLD_DEEPBIND | RTLD_NOLOAD)) == RTLD_DEEPBIND)
		note_event(HEAP_PRIVATE_LOOKUP);
	return real.dlopen(file, mode);
}

EXPORTED void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
	notices_resolve();
	if (nsid != LM_ID_BASE || mode & RTLD_DEEPBIND)
		note_event(HEAP_PRIVATE_LOOKUP);
	return real.dlmopen(nsid, file, mode);
}

/* The filter may kill the program for any call that it would not have made itself. */
static void prepare_for_filter(void)
{
	const int saved_errno = errno;

	if (!may_call_kernel() || !enter())
		return;
	blocks_reserve();
	khprof_store(&connection.filtered, true);
	leave();
	errno = saved_errno;
}

EXPORTED int prctl(int option, ...)
{
	unsigned long words[4];
	va_list arguments;

	va_start(arguments, option);
	for (size_t i = 0; i < KHPROF_COUNT_OF(words); i++)
		words[i] = va_arg(arguments, unsigned long);
	va_end(arguments);
	notices_resolve();
	/* PR_SET_NO_NEW_PRIVS also comes before a filter that is installed by seccomp(). */
	if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
		prepare_for_filter();
	return real.prctl(option, words[0], words[1], words[2], words[3]);
}
