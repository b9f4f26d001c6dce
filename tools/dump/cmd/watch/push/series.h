/* SPDX-License-Identifier: MIT */
/* Makes names and labels that Pyroscope accepts. Its syntax has no way to escape a character. */
#ifndef DUMP_CMD_WATCH_PUSH_SERIES_H
#define DUMP_CMD_WATCH_PUSH_SERIES_H

#include <stddef.h>

/* The server takes 30 labels by default, with its own and those of a sample. */
#define MAX_STATIC_LABELS 16

struct series {
	const char *application; /* or NULL for each run's program */
	const char *label[MAX_STATIC_LABELS]; /* KEY=VALUE */
	size_t label_count;
};

/* A bad argument is a usage error. */
void series_set_application(struct series *series, const char *name);
void series_add_label(struct series *series, const char *label);

/* "APPLICATION{program=PROGRAM,KEY=VALUE}", for the caller to free. */
char *series_name(const struct series *series, const char *program);

struct record;

/* Respells the keys of the samples' labels, since one bad key has a whole profile refused. */
void series_mend_keys(struct record *record);

#endif /* DUMP_CMD_WATCH_PUSH_SERIES_H */
