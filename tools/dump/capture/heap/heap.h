/* SPDX-License-Identifier: MIT */
/*
 * The parts of the heap profile's source, which source.c ties together. They read the heap channel
 * (lib/observe/heap_channel.h), which the preload library in lib/heap fills.
 */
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

/* Finds the library and makes the channel. Call heap_launch_close() even if this fails. */
bool heap_launch_prepare(struct heap_launch *launch, const struct profile_context *context,
			 struct cause *cause);
/* Sets the child's environment. If that fails, the library never loads, and a gap says so. */
void heap_launch_enter(const struct heap_launch *launch, const struct profile_context *context);
void heap_launch_close(struct heap_launch *launch);

/* accounts.c */

/* Measures each process. Returns the sum of their resident memory, or unknown if none is left. */
uint64_t heap_accounts_measure(struct heap_channel *channel);
/* Gives, by stage row, the bytes of ended processes whose accounts nobody has closed yet. */
void heap_accounts_owed(const struct heap_channel *channel, uint64_t bytes[HEAP_STAGES]);
/* Takes what ended processes left out of the record's live bytes, and returns how much that is. */
uint64_t heap_accounts_settle(const struct profile_context *context,
			      const struct heap_channel *channel, struct record *record);

/* gaps.c */

/* Adds the profile's gaps. @left_bytes is the result of heap_accounts_settle(). */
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
