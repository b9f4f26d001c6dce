/* SPDX-License-Identifier: MIT */
/* Choosing one view of a record's profiles, and the samples of one stage or of some labels. */
#ifndef DUMP_VIEWS_SELECTION_H
#define DUMP_VIEWS_SELECTION_H

#include "base/errors.h"
#include "views/view.h"

#define MAX_SELECTED_LABELS 16

/* All zero selects everything. */
struct selection {
	bool has_view;
	enum view_kind view;
	const char *stage; /* or NULL */
	const char *labels[MAX_SELECTED_LABELS]; /* KEY=VALUE; a sample must have them all */
	size_t label_count;
};

/* Clear of any command's own. */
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

/* Returns whether @option is one of them. A bad value in optarg is a usage error. */
bool selection_take(struct selection *selection, int option);
/* A view that the profiles @kinds will not give is a usage error. */
void selection_check_profiles(const struct selection *selection, unsigned int kinds);
void view_option_help(void);
void filter_options_help(void);

bool selection_is_empty(const struct selection *selection);
/* The view that was chosen, or else the first that @record has. */
enum view_kind selection_view(const struct selection *selection, const struct record *record);

/*
 * A copy with only the selected stages and samples. It borrows from @record, so free it first.
 * Complains and returns NULL if the record has no such view, stage or label.
 */
struct record *selection_apply(const struct selection *selection, const struct record *record);

#endif /* DUMP_VIEWS_SELECTION_H */
