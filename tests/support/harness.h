/* SPDX-License-Identifier: GPL-2.0 */
/* What a test of the library or the module includes. */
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
#define TEST_TIMEOUT_DEFAULT 300

/* Bounds from the test's own clock, which can run a little apart from the run's: 1%. */
#define AT_LEAST(ns) ((ns) - (ns) / 100)
#define AT_MOST(ns) ((ns) + (ns) / 100)

#define EXPECT_BETWEEN(low, value, high) \
	do {                             \
		EXPECT_LE(low, value);   \
		EXPECT_LE(value, high);  \
	} while (0)

#define EXPECT_ERRNO(error, call)           \
	do {                                \
		const long result = (call); \
		const int cause = errno;    \
                                            \
		EXPECT_EQ(-1, result);      \
		EXPECT_EQ(error, cause);    \
	} while (0)

#endif /* KHPROF_TESTS_HARNESS_H */
