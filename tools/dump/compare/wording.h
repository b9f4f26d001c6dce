/* SPDX-License-Identifier: MIT */
/* Writes the sentences of a comparison: its summary, its notes and what moved. */
#ifndef DUMP_COMPARE_WORDING_H
#define DUMP_COMPARE_WORDING_H

#include "base/errors.h"
#include "compare/samples.h"

/* Such as "+10.2% (+8.1% to +12.0%)". The text lasts as long as @memory. */
const char *change_in_words(struct record *memory, const struct change *change);

/*
 * Adds @part to the movers, with the resource that moved. @follows says that it mostly waited for
 * other tasks.
 */
void add_mover(struct comparison *comparison, const struct part *part, bool follows);
/* Adds a mover whose change shows only in @running, its time without preemptions. */
void add_busier_mover(struct comparison *comparison, const struct part *part,
		      const struct change *running);
void add_summary_and_notes(struct comparison *comparison, const struct samples *samples);

#endif /* DUMP_COMPARE_WORDING_H */
