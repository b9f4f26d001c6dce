/* SPDX-License-Identifier: MIT */
/* Choosing one view of a record's profiles, and some of its samples. */
#ifndef DUMP_VIEWS_SELECTION_H
#define DUMP_VIEWS_SELECTION_H

#include "base/errors.h"
#include "views/view.h"

#define MAX_SELECTED_LABELS 16

/* A zeroed selection selects everything. */
struct selection {
	bool all; /* the whole report and not the short one; this leaves a selection empty */
	bool has_view;
	enum view_kind view;
	/* Each of these three may be NULL. */
	const char *stage;
	const char *program;
	const char *thread;
	const char *labels[MAX_SELECTED_LABELS]; /* KEY=VALUE; a sample must have them all */
	size_t label_count;
};

bool selection_is_empty(const struct selection *selection);
/* Whether the view's samples say all that @selection asks about. */
bool selection_fits(const struct selection *selection, enum view_kind kind);
/* The view that was chosen, or else the first that @record has and that fits. */
enum view_kind selection_view(const struct selection *selection, const struct record *record);

/*
 * Returns a copy with only the selected stages and samples. The copy borrows from @record, so free
 * the copy first. Complains and returns NULL if the record lacks what is selected.
 */
struct record *selection_apply(const struct selection *selection, const struct record *record);

#endif /* DUMP_VIEWS_SELECTION_H */
