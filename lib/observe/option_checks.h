/* SPDX-License-Identifier: MIT */
/* Tells whether a run would get what an option asks for, without making a run. */
#ifndef KHPROF_OBSERVE_OPTION_CHECKS_H
#define KHPROF_OBSERVE_OPTION_CHECKS_H

#include <stdbool.h>

/* Whether a run has room for all the label keys in @list, which has commas between them. */
bool khprof_can_record_labels(const char *list);

/*
 * Whether the caller may use hardware counters. *@detail becomes static text: the reason for a
 * refusal, or else what the counters would leave out, which may be empty.
 */
bool khprof_can_count_hardware(const char **detail);

#endif /* KHPROF_OBSERVE_OPTION_CHECKS_H */
