/* SPDX-License-Identifier: MIT */
/* Tells whether a run would get hardware counters, without making a run. */
#ifndef KHPROF_OBSERVE_COUNTER_CHECK_H
#define KHPROF_OBSERVE_COUNTER_CHECK_H

#include <stdbool.h>

/*
 * Whether the caller may use hardware counters. *@detail becomes static text: the reason for a
 * refusal, or else what the counters would leave out, which may be empty.
 */
bool khprof_can_count_hardware(const char **detail);

#endif /* KHPROF_OBSERVE_COUNTER_CHECK_H */
