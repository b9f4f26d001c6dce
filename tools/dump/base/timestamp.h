/* SPDX-License-Identifier: MIT */
#ifndef DUMP_BASE_TIMESTAMP_H
#define DUMP_BASE_TIMESTAMP_H

#include <stdint.h>

/* From a time in the form of RFC 3339 to microseconds since 1970. Negative for any other text. */
int64_t parse_time_us(const char *text);

#endif /* DUMP_BASE_TIMESTAMP_H */
