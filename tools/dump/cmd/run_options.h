/* SPDX-License-Identifier: MIT */
/* The options that record and attach share, which choose what a run keeps. */
#ifndef DUMP_CMD_RUN_OPTIONS_H
#define DUMP_CMD_RUN_OPTIONS_H

#include <limits.h>

#include "cmd/cli.h"
#include "khprof.h"

enum {
	OPTION_DETAIL = UCHAR_MAX + 1,
	OPTION_TIMELINE,
	OPTION_MAX_EVENTS,
	OPTION_HARDWARE_COUNTERS,
	OPTION_LABELS,
	OPTION_FIRST_OWN
};

/* clang-format off */
#define RUN_OPTIONS                                                            \
	{ "detail", required_argument, NULL, OPTION_DETAIL },                  \
	{ "timeline", optional_argument, NULL, OPTION_TIMELINE },              \
	{ "max-events", required_argument, NULL, OPTION_MAX_EVENTS },          \
	{ "labels", required_argument, NULL, OPTION_LABELS },                  \
	{ "hardware-counters", no_argument, NULL, OPTION_HARDWARE_COUNTERS }
/* clang-format on */

/* Returns whether @option is one of them. A bad value in optarg is a usage error. */
bool run_options_take(struct khprof_options *options, int option);

#endif /* DUMP_CMD_RUN_OPTIONS_H */
