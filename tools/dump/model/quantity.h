/* SPDX-License-Identifier: MIT */
/* Spells figures for people to read. An unknown figure, or a ratio without a value, is "-". */
#ifndef DUMP_MODEL_QUANTITY_H
#define DUMP_MODEL_QUANTITY_H

#include "khprof.h"

#define NOT_MEASURED "-"

/* Returned by value, so that several can be the arguments of one call. */
struct quantity {
	char text[40];
};

/* Three significant digits, in at most 8 columns. A count is exact below a million. */
struct quantity as_duration(uint64_t ns);
struct quantity as_bytes(uint64_t bytes);
struct quantity as_count(uint64_t count);
struct quantity as_unit(uint64_t figure, enum khprof_unit unit);
struct quantity as_mean(uint64_t sum, uint64_t count, enum khprof_unit unit);

/* At most 10 columns. */
struct quantity as_rate(uint64_t amount, enum khprof_unit unit, uint64_t ns);
struct quantity as_ratio(uint64_t part, uint64_t whole);
struct quantity as_percent(uint64_t part, uint64_t whole);
/* Gives 100% for each thread that spent the whole wall time this way, in at most 8 columns. */
struct quantity as_load(uint64_t thread_ns, uint64_t wall_ns);

/* These take all 64 bits as a number, so no value counts as unknown. */
struct quantity as_exact(uint64_t number);
struct quantity as_id(uint64_t number);
struct quantity as_value(uint64_t number, enum khprof_unit unit);

#endif /* DUMP_MODEL_QUANTITY_H */
