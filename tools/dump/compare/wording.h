/* SPDX-License-Identifier: MIT */
/* The sentences of a comparison. */
#ifndef DUMP_COMPARE_WORDING_H
#define DUMP_COMPARE_WORDING_H

#include "base/errors.h"
#include "compare/samples.h"

/* "+10.2% (+8.1% to +12.0%)" */
const char *change_in_words(struct record *memory, const struct change *change);

/* Finds the resource that moved. With @follows, the part mostly waited for other tasks. */
void add_mover(struct comparison *comparison, const struct part *part, bool follows);
/* For a part whose change shows only in @running, its time without preemptions. */
void add_busier_mover(struct comparison *comparison, const struct part *part,
		      const struct change *running);
void add_summary_and_notes(struct comparison *comparison, const struct samples *samples);

#endif /* DUMP_COMPARE_WORDING_H */
