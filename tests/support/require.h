/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Assertions for helpers, threads, children and programs without the harness, where the harness's
 * own cannot be used. A failure prints its cause and aborts.
 */
#ifndef KHPROF_TESTS_REQUIRE_H
#define KHPROF_TESTS_REQUIRE_H

#include <stdint.h>
#include <sys/types.h>

#define REQUIRE(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define REQUIRE_EQ(expected, seen) \
	require_equal(__FILE__, __LINE__, #seen, (int64_t)(expected), (int64_t)(seen))
#define FAIL(...) require_failed(__FILE__, __LINE__, __VA_ARGS__)

void require_failed(const char *file, int line, const char *format, ...)
	__attribute__((noreturn, format(printf, 3, 4)));
void require_equal(const char *file, int line, const char *text, int64_t expected, int64_t seen);

/* A failure also aborts @parent, which might otherwise wait until the time-out. */
void require_aborts_parent(pid_t parent);

#endif /* KHPROF_TESTS_REQUIRE_H */
