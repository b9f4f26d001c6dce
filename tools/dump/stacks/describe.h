/* SPDX-License-Identifier: MIT */
/* Names the code points of unwound stacks, and writes the record's modules, frames and stacks. */
#ifndef DUMP_STACKS_DESCRIBE_H
#define DUMP_STACKS_DESCRIBE_H

#include "stacks/unwind.h"

/* The stacks get the indexes that the chains have. */
void describe_stacks(struct record *record, struct call_chain *const *chains, size_t count,
		     bool whole_paths);

#endif /* DUMP_STACKS_DESCRIBE_H */
