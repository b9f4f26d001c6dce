/* SPDX-License-Identifier: MIT */
/*
 * Options that several commands take. RUN_OPTIONS choose what a run of record or attach keeps.
 * VIEW_OPTION and FILTER_OPTIONS choose the part of a record to show.
 */
#ifndef DUMP_CMD_SHARED_OPTIONS_H
#define DUMP_CMD_SHARED_OPTIONS_H

#include <limits.h>

#include "cmd/cli.h"
#include "khprof.h"
#include "views/selection.h"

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

/* Returns whether @option is one of RUN_OPTIONS. A bad value in optarg is a usage error. */
bool run_options_take(struct khprof_options *options, int option);

struct profile_options;

/*
 * Returns whether @option is --reveal. It comes before profile_options_take(), which knows only the
 * word that a command can grant without having made the run.
 */
bool reveal_take(struct khprof_options *options, struct profile_options *profiles, int option);

/* These values are above those of any command's own options. */
enum {
	OPTION_VIEW = 1280,
	OPTION_ALL,
	OPTION_ONLY_STAGE,
	OPTION_ONLY_PROGRAM,
	OPTION_ONLY_THREAD,
	OPTION_ONLY_LABEL
};

/* clang-format off */
#define VIEW_OPTION                                       \
	{ "view", required_argument, NULL, OPTION_VIEW }, \
	{ "all", no_argument, NULL, OPTION_ALL }

#define FILTER_OPTIONS                                               \
	{ "stage", required_argument, NULL, OPTION_ONLY_STAGE },     \
	{ "program", required_argument, NULL, OPTION_ONLY_PROGRAM }, \
	{ "thread", required_argument, NULL, OPTION_ONLY_THREAD },   \
	{ "label", required_argument, NULL, OPTION_ONLY_LABEL }
/* clang-format on */

/* Returns whether @option is one of these. A bad value in optarg is a usage error. */
bool selection_take(struct selection *selection, int option);
/* A view that the profiles @kinds will not give is a usage error. */
void selection_check_profiles(const struct selection *selection, unsigned int kinds);

#endif /* DUMP_CMD_SHARED_OPTIONS_H */
