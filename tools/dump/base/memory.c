// SPDX-License-Identifier: MIT
/*
 * When json-c cannot allocate, its parser drops members, cuts strings or crashes, and its
 * printer leaves text out, all without an error. It has no hook for an allocator, so the
 * program stands between it and malloc(). Other callers, such as libelf with a damaged
 * file, rightly survive a failure, and so it is fatal only on request.
 */
#include "base/memory.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/errors.h"

static _Thread_local bool is_required;

bool require_memory(bool required)
{
	const bool former = is_required;

	is_required = required;
	return former;
}

/* AddressSanitizer must have these functions to itself, and aborts on a failure anyway. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if !defined(__SANITIZE_ADDRESS__) && !__has_feature(address_sanitizer)

/*
 * The next allocator is looked up by name, so that a preloaded one still gets the calls that go
 * with its free().
 */
#define NEXT(name)                                                          \
	({                                                                  \
		static __typeof__(name) *_Atomic next;                      \
                                                                            \
		if (!next)                                                  \
			next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name); \
		(__typeof__(name) *)next;                                   \
	})

static void *checked(void *memory, size_t size)
{
	/*
	 * The requirement is turned off here, since printing the message and exiting may allocate
	 * too.
	 */
	if (!memory && size && require_memory(false))
		out_of_memory();
	return memory;
}

void *malloc(size_t size)
{
	return checked(NEXT(malloc)(size), size);
}

void *calloc(size_t nmemb, size_t size)
{
	return checked(NEXT(calloc)(nmemb, size), size);
}

void *realloc(void *ptr, size_t size)
{
	return checked(NEXT(realloc)(ptr, size), size);
}

#endif
