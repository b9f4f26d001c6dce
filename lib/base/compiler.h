/* SPDX-License-Identifier: MIT */
/* Short names for the compiler's attributes, branch hints and atomic operations. */
#ifndef KHPROF_BASE_COMPILER_H
#define KHPROF_BASE_COMPILER_H

#include <stdbool.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define KHPROF_INLINE static inline __attribute__((always_inline))
#define KHPROF_HIDDEN __attribute__((visibility("hidden")))

#ifdef __GLIBC__
#define KHPROF_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#define KHPROF_THREAD_LOCAL __thread
#endif

/* Recording code is kept together and paged in early, so it adds no fault to a stage. */
#define KHPROF_RECORDING __attribute__((section("khprof_recording")))
/* An uncommon case of recording, whose callers then save fewer registers. */
#define KHPROF_OUT_OF_LINE static KHPROF_RECORDING __attribute__((noinline))

#define khprof_load(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define khprof_store(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#define khprof_acquire(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define khprof_release(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
#define khprof_fetch_add(word, amount) __atomic_fetch_add(word, amount, __ATOMIC_RELAXED)
#define khprof_swap_if(word, expected, value)                                       \
	__atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_ACQ_REL, \
				    __ATOMIC_ACQUIRE)

#define KHPROF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns @pointer. Telling the compiler that it is not NULL spares the callers a test. */
KHPROF_INLINE void *khprof_not_null(void *pointer)
{
	if (!pointer)
		__builtin_unreachable();
	return pointer;
}

/* Adds to a word that others may read, but that only the calling thread writes. */
KHPROF_INLINE void khprof_add_own(uint64_t *word, uint64_t amount)
{
#ifdef __x86_64__
	__asm__("add{q %1, %0| %0, %1}" : "+m"(*word) : "r"(amount) : "cc");
#else
	khprof_store(word, khprof_load(word) + amount);
#endif
}

/* Atomically sets *@word to @value, unless it is higher already. */
static inline void khprof_raise(uint64_t *word, uint64_t value)
{
	uint64_t seen = khprof_load(word);

	while (__builtin_expect(seen < value, 0) && !khprof_swap_if(word, &seen, value))
		;
}

#endif /* KHPROF_BASE_COMPILER_H */
