/* SPDX-License-Identifier: MIT */
/* Decides which trials a study needs, and makes them in an order that spreads noise over all. */
#ifndef DUMP_CMD_PREDICT_TRIALS_H
#define DUMP_CMD_PREDICT_TRIALS_H

#include "cmd/predict/subject.h"

/*
 * Fills in @study, which has its speed-ups. Without @stages it chooses some, and @repeats may be 0
 * for the usual number. Returns 0, or complains and returns the status to stop with.
 */
int make_trials(struct study *study, struct subject *subject, const struct texts *stages,
		size_t repeats);
/* Whether the study has a trial of everything, even if it was cut short. */
bool study_is_usable(const struct study *study);
void study_free(struct study *study);

#endif /* DUMP_CMD_PREDICT_TRIALS_H */
