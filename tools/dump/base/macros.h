/* SPDX-License-Identifier: MIT */
/* Small definitions that all of the tool uses. */
#ifndef DUMP_BASE_MACROS_H
#define DUMP_BASE_MACROS_H

#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

#define SECOND_NS UINT64_C(1000000000)
/* A deadline that no clock reaches. */
#define NEVER UINT64_MAX

#endif /* DUMP_BASE_MACROS_H */
