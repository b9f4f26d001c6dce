// SPDX-License-Identifier: MIT
/*
 * Stand-ins for C++'s operators new and delete, under their mangled names. The standard library's
 * operators call malloc(), which counts the block. Another allocator's may not, and then the block
 * is counted here. An exception can pass through the real new, so the thread is not marked busy
 * during that call.
 */
#include <stdlib.h>

#include "heap/preload.h"

#define SIZE MANGLED_SIZE
#define ALIGNMENT "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

/* Each form has up to two words after the first, and ignores any beyond its own. */
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

/* clang-format off */
/* A name, its symbol, and whether its second argument is an alignment. */
#define NEW_FORMS(form)                                                  \
	form(new_one, "_Znw" SIZE, false)                                \
	form(new_array, "_Zna" SIZE, false)                              \
	form(new_one_nothrow, "_Znw" SIZE NOTHROW, false)                \
	form(new_array_nothrow, "_Zna" SIZE NOTHROW, false)              \
	form(new_one_aligned, "_Znw" SIZE ALIGNMENT, true)               \
	form(new_array_aligned, "_Zna" SIZE ALIGNMENT, true)             \
	form(new_one_aligned_nothrow, "_Znw" SIZE ALIGNMENT NOTHROW, true) \
	form(new_array_aligned_nothrow, "_Zna" SIZE ALIGNMENT NOTHROW, true)

#define DELETE_FORMS(form)                                            \
	form(delete_one, "_ZdlPv")                                    \
	form(delete_array, "_ZdaPv")                                  \
	form(delete_one_sized, "_ZdlPv" SIZE)                         \
	form(delete_array_sized, "_ZdaPv" SIZE)                       \
	form(delete_one_nothrow, "_ZdlPv" NOTHROW)                    \
	form(delete_array_nothrow, "_ZdaPv" NOTHROW)                  \
	form(delete_one_aligned, "_ZdlPv" ALIGNMENT)                  \
	form(delete_array_aligned, "_ZdaPv" ALIGNMENT)                \
	form(delete_one_sized_aligned, "_ZdlPv" SIZE ALIGNMENT)       \
	form(delete_array_sized_aligned, "_ZdaPv" SIZE ALIGNMENT)     \
	form(delete_one_aligned_nothrow, "_ZdlPv" ALIGNMENT NOTHROW)  \
	form(delete_array_aligned_nothrow, "_ZdaPv" ALIGNMENT NOTHROW)
/* clang-format on */

/* The function that @caller's library would have called. */
static new_function *callers_own(const void *caller, const char *symbol)
{
	void *library, *function;
	Dl_info info;

	library = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	if (!library)
		return NULL;
	function = dlsym(library, symbol);
	dlclose(library);
	return (new_function *)function;
}

/* For when C++ came with a plug-in, whose libraries dlsym() does not search. */
static void *new_from_malloc(size_t size, size_t alignment)
{
	void *block;

	if (alignment <= sizeof(void *))
		return malloc(size ?: 1);
	return posix_memalign(&block, alignment, size ?: 1) ? NULL : block;
}

struct new_call {
	new_function *real;
	const char *symbol;
	const void *caller;
	size_t alignment;
};

KHPROF_INLINE void *call_new(struct new_call call, size_t size, uintptr_t second, uintptr_t third)
{
	struct thread *self = &this_thread;
	const uint64_t allocations = self->allocations;
	void *block = NULL;

	self->new_size = size;
	self->new_rounding = call.alignment ?: !size;
	if (!call.real) {
		block = new_from_malloc(size, call.alignment);
		/* Only the real operator can call the program's new-handler, and throw. */
		if (!block)
			call.real = callers_own(call.caller, call.symbol);
	}
	if (call.real)
		block = call.real(size, second, third);
	self->new_rounding = 0;
	if (self->allocations == allocations && enter()) {
		track_alloc(block, size);
		leave();
	}
	return block;
}

static void call_delete(delete_function *real, void *block, uintptr_t second, uintptr_t third)
{
	const void *outer = this_thread.deleting;

	if (block != outer && enter()) {
		track_release(block);
		leave();
	}
	/* One form of delete calls another, and the last calls free(). They skip the lookup. */
	this_thread.deleting = block;
	if (real)
		real(block, second, third);
	else
		free(block);
	this_thread.deleting = outer;
}

#define DEFINE_NEW(name, symbol, aligned)                                       \
	static new_function *real_##name;                                       \
	EXPORTED new_function name __asm__(symbol);                             \
	void *name(size_t size, uintptr_t second, uintptr_t third)              \
	{                                                                       \
		prepare();                                                      \
		return call_new((struct new_call){ real_##name, symbol,         \
						   __builtin_return_address(0), \
						   (aligned) ? second : 0 },    \
				size, second, third);                           \
	}

#define DEFINE_DELETE(name, symbol)                               \
	static delete_function *real_##name;                      \
	EXPORTED delete_function name __asm__(symbol);            \
	void name(void *block, uintptr_t second, uintptr_t third) \
	{                                                         \
		prepare();                                        \
		call_delete(real_##name, block, second, third);   \
	}

static bool resolved;

/* Another library may call an operator before this library's constructor has run. */
KHPROF_INLINE void prepare(void)
{
	if (unlikely(!resolved))
		new_resolve();
}

NEW_FORMS(DEFINE_NEW)
DELETE_FORMS(DEFINE_DELETE)

#define RESOLVE(name, symbol, ...) real_##name = (__typeof__(real_##name))dlsym(RTLD_NEXT, symbol);

void new_resolve(void)
{
	const bool was_busy = this_thread.busy;

	if (resolved)
		return;
	set_busy(true);
	malloc_resolve();
	if (dlsym(RTLD_NEXT, "_Znw" SIZE)) {
		NEW_FORMS(RESOLVE)
		DELETE_FORMS(RESOLVE)
	}
	/* The program must not get our failures from dlerror(). The second call frees the text. */
	while (dlerror())
		;
	resolved = true;
	set_busy(was_busy);
}
