/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The header that a test of the library or the module includes: kselftest's harness, and helpers.
 */
#ifndef KHPROF_TESTS_HARNESS_H
#define KHPROF_TESTS_HARNESS_H

#include <kselftest_harness.h>

#include "command.h"
#include "figures.h"
#include "require.h"
#include "runs.h"
#include "tasks.h"
#include "work.h"

/* A kernel with KASAN and lockdep is very slow under emulation. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

/* Bounds with 1% of slack, since the test's own clock can run a little apart from the run's. */
#define AT_LEAST(ns) ((ns) - (ns) / 100)
#define AT_MOST(ns) ((ns) + (ns) / 100)

#define EXPECT_BETWEEN(low, value, high)         \
	do {                                     \
		const uint64_t figure = (value); \
                                                 \
		EXPECT_LE(low, figure);          \
		EXPECT_LE(figure, high);         \
	} while (0)

#define EXPECT_ERRNO(error, call)           \
	do {                                \
		const long result = (call); \
		const int cause = errno;    \
                                            \
		EXPECT_EQ(-1, result);      \
		EXPECT_EQ(error, cause);    \
	} while (0)

/* clang-format off */

/* A fixture that has nothing to set up, and is there only to have variants. */
#define FIXTURE_OF_VARIANTS(name) \
	FIXTURE(name) {};         \
	FIXTURE_SETUP(name) {}    \
	FIXTURE_TEARDOWN(name) {} \
	FIXTURE_VARIANT(name)

#define FIXTURE_AT_EACH_DETAIL(name)                              \
	FIXTURE_OF_VARIANTS(name) { enum khprof_detail detail; }; \
	FIXTURE_VARIANT_ADD(name, basic) { KHPROF_DETAIL_BASIC }; \
	FIXTURE_VARIANT_ADD(name, io) { KHPROF_DETAIL_IO }

#define FIXTURE_FOR_EACH_FORK(name)                                  \
	FIXTURE_OF_VARIANTS(name) { enum fork_kind kind; };          \
	FIXTURE_VARIANT_ADD(name, libc) { FORK_LIBC };               \
	FIXTURE_VARIANT_ADD(name, no_handlers) { FORK_NO_HANDLERS }; \
	FIXTURE_VARIANT_ADD(name, raw_clone) { FORK_RAW_CLONE }

/* clang-format on */

#endif /* KHPROF_TESTS_HARNESS_H */
