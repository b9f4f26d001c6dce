/* SPDX-License-Identifier: MIT */
/* From a function's registers to its caller's, by its rule. */
#ifndef DUMP_STACKS_RULE_STEP_H
#define DUMP_STACKS_RULE_STEP_H

#include "stacks/cfi.h"
#include "stacks/expression.h"

/* Turns @state into the caller's. On failure its registers stay as they were. */
bool rule_step(struct frame_state *state, const struct frame_rule *rule);

#endif /* DUMP_STACKS_RULE_STEP_H */
