/* SPDX-License-Identifier: MIT */
/* The options --view, --stage and --label, which choose a part of a record to show. */
#ifndef DUMP_CMD_SELECTION_OPTIONS_H
#define DUMP_CMD_SELECTION_OPTIONS_H

#include "views/selection.h"

/* These values are above those of any command's own options. */
enum {
	OPTION_VIEW = 1280,
	OPTION_ONLY_STAGE,
	OPTION_ONLY_LABEL
};

/* clang-format off */
#define VIEW_OPTION { "view", required_argument, NULL, OPTION_VIEW }

#define FILTER_OPTIONS                                           \
	{ "stage", required_argument, NULL, OPTION_ONLY_STAGE }, \
	{ "label", required_argument, NULL, OPTION_ONLY_LABEL }
/* clang-format on */

/* Returns whether @option is one of the three. A bad value in optarg is a usage error. */
bool selection_take(struct selection *selection, int option);
/* A view that the profiles @kinds will not give is a usage error. */
void selection_check_profiles(const struct selection *selection, unsigned int kinds);

#endif /* DUMP_CMD_SELECTION_OPTIONS_H */
