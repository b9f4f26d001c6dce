/* SPDX-License-Identifier: MIT */
/* Choosing one view of a record's profiles, and the samples of one stage or of some labels. */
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
	const char *stage; /* or NULL */
	const char *labels[MAX_SELECTED_LABELS]; /* KEY=VALUE; a sample must have them all */
	size_t label_count;
};

bool selection_is_empty(const struct selection *selection);
/* The view that was chosen, or else the first that @record has. */
enum view_kind selection_view(const struct selection *selection, const struct record *record);

/*
 * Returns a copy with only the selected stages and samples. The copy borrows from @record, so free
 * the copy first. Complains and returns NULL if the record has no such view, stage or label.
 */
struct record *selection_apply(const struct selection *selection, const struct record *record);

#endif /* DUMP_VIEWS_SELECTION_H */
