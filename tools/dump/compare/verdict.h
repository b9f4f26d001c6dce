/* SPDX-License-Identifier: MIT */
/* The verdict: that of wall time, unless other programs were competing for the CPUs. */
#ifndef DUMP_COMPARE_VERDICT_H
#define DUMP_COMPARE_VERDICT_H

#include "compare/samples.h"

/* From the comparison's totals. */
enum verdict verdict_of(const struct comparison *comparison, const struct samples *samples);

/* Whether repeats left their CPUs more often by being preempted than by blocking. */
bool were_crowded(const struct part *totals);

/* 1 for slower, -1 for faster, and otherwise 0. */
static inline int verdict_sign(enum verdict verdict)
{
	return (verdict == VERDICT_SLOWER) - (verdict == VERDICT_FASTER);
}

#endif /* DUMP_COMPARE_VERDICT_H */
