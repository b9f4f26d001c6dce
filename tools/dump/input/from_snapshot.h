/* SPDX-License-Identifier: MIT */
/* Between the files that turn a snapshot into a record. */
#ifndef DUMP_INPUT_FROM_SNAPSHOT_H
#define DUMP_INPUT_FROM_SNAPSHOT_H

#include "model/record.h"

#define make_room(record, list, rows) ((list).row = record_alloc(record, rows, sizeof(*(list).row)))
#define append(list) (&(list).row[(list).count++])

/*
 * Gives each owner's list room for the rows of @table that name it as @index,
 * and leaves the lists empty.
 */
#define make_room_by_owner(record, owners, list, table, index)                               \
	do {                                                                                 \
		for_each_row(child, table)                                                   \
			(owners).row[child->index].list.count++;                             \
		for (size_t i = 0; i < (owners).count; i++) {                                \
			make_room(record, (owners).row[i].list, (owners).row[i].list.count); \
			(owners).row[i].list.count = 0;                                      \
		}                                                                            \
	} while (0)

static inline uint64_t dropped(uint64_t emitted, size_t kept)
{
	return known(emitted) && emitted >= kept ? emitted - kept : KHPROF_UNKNOWN;
}

#define count_ring(ring, total) \
	((ring).emitted = (total), (ring).dropped = dropped(total, (ring).kept.count))

void record_copy_path(struct record *record, struct critical_path *path,
		      const struct khprof_snapshot *snapshot);
void record_copy_waits(struct record *record, const struct khprof_snapshot *snapshot);

#endif /* DUMP_INPUT_FROM_SNAPSHOT_H */
