/* SPDX-License-Identifier: MIT */
/* Parsing the values of options. A bad one is a usage error that names @option. */
#ifndef DUMP_BASE_OPTION_VALUES_H
#define DUMP_BASE_OPTION_VALUES_H

#include <stdint.h>

uint64_t parse_positive(const char *option, const char *text, uint64_t limit);
/* @text is seconds, or a number with ms, s, m, h or d. The result is in nanoseconds. */
uint64_t parse_time(const char *option, const char *text);

#endif /* DUMP_BASE_OPTION_VALUES_H */
