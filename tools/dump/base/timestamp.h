/* SPDX-License-Identifier: MIT */
/* Parses the times of day that records hold. */
#ifndef DUMP_BASE_TIMESTAMP_H
#define DUMP_BASE_TIMESTAMP_H

#include <stdint.h>

/*
 * Converts an RFC 3339 time to microseconds since 1970. The result is negative for any other text.
 */
int64_t parse_time_us(const char *text);

#endif /* DUMP_BASE_TIMESTAMP_H */
