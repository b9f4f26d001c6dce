/* SPDX-License-Identifier: MIT */
/* The tool's end of the heap profile. The other is the preload library, in lib/heap/. */
#ifndef DUMP_CAPTURE_HEAP_HEAP_H
#define DUMP_CAPTURE_HEAP_HEAP_H

#include "base/errors.h"
#include "lib/observe/heap_accounts.h"
#include "capture/source.h"

/* launch.c */

struct heap_launch {
	struct heap_channel *channel; /* NULL if there will be no profile */
	size_t size;
	int channel_fd;
	int library_fd;
	pid_t tool;
	char *library; /* as LD_PRELOAD is to name it */
};

bool heap_launch_prepare(struct heap_launch *launch, const struct profile_context *context,
			 struct cause *cause);
/* In the child. If it fails, the library is never loaded, and that is reported. */
void heap_launch_enter(const struct heap_launch *launch, const struct profile_context *context);
void heap_launch_close(struct heap_launch *launch);

/* accounts.c */

/* Looks at each process. Returns their resident memory, which is unknown if none is left. */
uint64_t heap_accounts_measure(struct heap_channel *channel);
/* What ended processes hold by stage row, until another process closes their accounts. */
void heap_accounts_owed(const struct heap_channel *channel, uint64_t bytes[HEAP_STAGES]);
/* Takes what ended processes left out of the record's live bytes, and returns how much that is. */
uint64_t heap_accounts_settle(const struct profile_context *context,
			      const struct heap_channel *channel, struct record *record);

/* gaps.c */

void heap_gaps_add(const struct heap_channel *channel, uint64_t left_bytes, struct record *record);

/* snapshots.c */

struct heap_history;

struct heap_history *heap_history_new(const struct profile_context *context,
				      struct heap_channel *channel);
void heap_history_poll(struct heap_history *history);
void heap_history_collect(struct heap_history *history, struct record *record);
/* Accepts NULL. */
void heap_history_free(struct heap_history *history);

/* spans.c */

void heap_spans_collect(const struct profile_context *context, const struct heap_channel *channel,
			struct record *record);

#endif /* DUMP_CAPTURE_HEAP_HEAP_H */
