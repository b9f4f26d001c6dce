/* SPDX-License-Identifier: MIT */
/* What it takes for the runs of one command to be alike: the same input, and the same ending. */
#ifndef DUMP_CMD_RECORD_RERUNS_H
#define DUMP_CMD_RECORD_RERUNS_H

#include <sys/types.h>

#include "model/record.h"

struct same_input {
	off_t start; /* the offset at which a file on stdin began, or negative */
	int unread; /* a copy of stdin if that was no file or terminal, or negative */
};

/* Every run gets a file on stdin from the same offset, or else /dev/null. Complains if it fails. */
bool same_input_begin(struct same_input *input);
/* Says so if input was waiting that no run got. */
void same_input_end(const struct same_input *input);
/* Call it before each run. */
void prepare_rerun(const struct same_input *input);

struct ending {
	bool is_set;
	int status; /* of the first run */
};

/*
 * Returns 0 to go on, or complains and returns the status to stop with. Any exit code will do as long
 * as it stays the same: a scanner exits with 1 when it finds something.
 */
int check_ending(struct ending *ending, const char *name, const struct record *record, int status);

#endif /* DUMP_CMD_RECORD_RERUNS_H */
