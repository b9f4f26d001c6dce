// SPDX-License-Identifier: MIT
/*
 * The C allocation functions. Each leaves the work to the next library that has
 * it, with the same arguments, so malloc_usable_size() needs no stand-in.
 */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "heap/preload.h"

#define EARLY_ALIGNMENT 16

static struct {
	void *(*malloc)(size_t size);
	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *block, size_t size);
	void (*free)(void *block);
	void *(*aligned_alloc)(size_t alignment, size_t size);
	void *(*memalign)(size_t alignment, size_t size);
	int (*posix_memalign)(void **block, size_t alignment, size_t size);
	void *(*valloc)(size_t size);
	void *(*pvalloc)(size_t size);
} real;

/* For what dlsym() allocates while it finds the functions above. It is never reused. */
static _Alignas(EARLY_ALIGNMENT) char early[4096];
static size_t early_used;

static void *early_alloc(size_t size)
{
	char *block = early + early_used;

	if (size >= sizeof(early) - early_used) {
		errno = ENOMEM;
		return NULL;
	}
	early_used += (size | (EARLY_ALIGNMENT - 1)) + 1;
	return block;
}

static size_t early_offset(const void *block)
{
	return (uintptr_t)block - (uintptr_t)early;
}

static void *early_realloc(const void *old, size_t size)
{
	const size_t left = old ? early_used - early_offset(old) : 0;
	void *block = malloc(size);

	if (block && old)
		memcpy(block, old, size < left ? size : left);
	return block;
}

void malloc_resolve(void)
{
	static bool begun;

	if (begun)
		return;
	begun = true;
	RESOLVE_NEXT(free);
	RESOLVE_NEXT(realloc);
	RESOLVE_NEXT(calloc);
	RESOLVE_NEXT(aligned_alloc);
	RESOLVE_NEXT(memalign);
	RESOLVE_NEXT(posix_memalign);
	RESOLVE_NEXT(valloc);
	RESOLVE_NEXT(pvalloc);
	RESOLVE_NEXT(malloc);
}

KHPROF_INLINE void *counted(bool tracked, void *block, size_t size)
{
	if (tracked) {
		track_alloc(block, size);
		leave();
	}
	return block;
}

EXPORTED void *malloc(size_t size)
{
	const bool tracked = enter();

	return counted(tracked, likely(real.malloc) ? real.malloc(size) : early_alloc(size), size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
	const bool tracked = enter();
	size_t total;

	if (__builtin_mul_overflow(nmemb, size, &total))
		total = SIZE_MAX;
	return counted(tracked, likely(real.calloc) ? real.calloc(nmemb, size) : early_alloc(total),
		       total);
}

EXPORTED void free(void *ptr)
{
	bool tracked;

	if (!ptr || early_offset(ptr) < sizeof(early))
		return;
	tracked = enter();
	if (tracked && ptr != this_thread.deleting && !track_release(ptr))
		track_unknown_free();
	if (likely(real.free))
		real.free(ptr);
	if (tracked)
		leave();
}

EXPORTED void *realloc(void *ptr, size_t size)
{
	struct block old;
	bool tracked, known;
	void *block;

	if (early_offset(ptr) < sizeof(early) || (!ptr && !real.realloc))
		return early_realloc(ptr, size);
	tracked = enter();
	/* Take the block out first: after realloc(), its address may be another thread's. */
	known = tracked && track_take(ptr, &old);
	if (tracked && ptr && !known)
		track_unknown_free();
	block = real.realloc(ptr, size);
	if (known && !block && size)
		track_restore(&old);
	else if (known)
		track_free(&old);
	return counted(tracked, block, size);
}

EXPORTED void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
	size_t total;

	if (!__builtin_mul_overflow(nmemb, size, &total))
		return realloc(ptr, total);
	errno = ENOMEM;
	return NULL;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	const bool tracked = enter();

	return counted(tracked, real.aligned_alloc(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	const bool tracked = enter();

	return counted(tracked, real.memalign(alignment, size), size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	const bool tracked = enter();
	const int err = real.posix_memalign(memptr, alignment, size);

	counted(tracked, err ? NULL : *memptr, size);
	return err;
}

EXPORTED void *valloc(size_t size)
{
	const bool tracked = enter();

	return counted(tracked, real.valloc(size), size);
}

EXPORTED void *pvalloc(size_t size)
{
	const bool tracked = enter();

	return counted(tracked, real.pvalloc(size), size);
}
