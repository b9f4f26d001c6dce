/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A *note* packs a cause and a stage into a u16. It says what woke a task, or what a task was
 * doing when the critical path was sampled.
 *
 *     15   14  13          10 9                 0
 *   +----+----+--------------+-------------------+
 *   | L  | 0  | khprof_cause |     stage row     |
 *   +----+----+--------------+-------------------+
 *
 * Only path.c uses L, for "reached through a wait for a lock", and cause 15, for "not yet known".
 */
#ifndef KHPROF_NOTE_H
#define KHPROF_NOTE_H

#include "khprof_uapi.h"

#define KHPROF_NOTE_CAUSE_SHIFT 10

static inline u16 khprof_note(unsigned int cause, unsigned int row)
{
	return cause << KHPROF_NOTE_CAUSE_SHIFT | row;
}

static inline unsigned int khprof_note_cause(u16 note)
{
	return note >> KHPROF_NOTE_CAUSE_SHIFT & 0xf;
}

static inline unsigned int khprof_note_row(u16 note)
{
	return note & KHPROF_WORD_ROW_MASK;
}

#endif /* KHPROF_NOTE_H */
