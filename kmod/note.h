/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A *note* packs into a u64 who was doing what, or waiting for what, and in which stage. It is the
 * key of each count of waits and ticks (counts.h), and a cell of a task's past (pasts.h).
 *
 *    43    34 33  30 29    25 24   16  15  14 13   10 9         0
 *   +--------+------+--------+-------+---+---+-------+-----------+
 *   |  call  | file | object | actor | J | L | cause | stage row |
 *   +--------+------+--------+-------+---+---+-------+-----------+
 *
 * L means "for a lock" and J "in a job". The actor and the file system are indexes into the tables
 * of names.h. The call is the system call's number plus 1, or 0. The upper bits have two uses:
 *
 *     63  62         54 53         44        63  62  61   56 55      44
 *   +---+-------------+-------------+      +---+---+-------+----------+
 *   | 1 | waker actor |  waker row  |      | 0 | B | peers |  origin  |
 *   +---+-------------+-------------+      +---+---+-------+----------+
 *              in a key                              in a past
 *
 * The origin is the number, from 1, of the past that the note was first written in. The peers are
 * the tasks that were at work in the same place. B means "borrowed for the length of a wait".
 */
#ifndef KHPROF_NOTE_H
#define KHPROF_NOTE_H

#include <linux/bitfield.h>
#include <linux/bits.h>

#include "khprof_uapi.h"

#define KHPROF_NOTE_ROW GENMASK_ULL(9, 0)
#define KHPROF_NOTE_CAUSE GENMASK_ULL(13, 10)
#define KHPROF_NOTE_LOCK BIT_ULL(14)
#define KHPROF_NOTE_JOB BIT_ULL(15)
#define KHPROF_NOTE_ACTOR GENMASK_ULL(24, 16)
#define KHPROF_NOTE_OBJECT GENMASK_ULL(29, 25)
#define KHPROF_NOTE_FILESYSTEM GENMASK_ULL(33, 30)
#define KHPROF_NOTE_CALL GENMASK_ULL(43, 34)

#define KHPROF_NOTE_WAKER_ROW GENMASK_ULL(53, 44)
#define KHPROF_NOTE_WAKER_ACTOR GENMASK_ULL(62, 54)
#define KHPROF_NOTE_KEY BIT_ULL(63)

#define KHPROF_NOTE_ORIGIN GENMASK_ULL(55, 44)
#define KHPROF_NOTE_PEERS GENMASK_ULL(61, 56)
#define KHPROF_NOTE_BORROWED BIT_ULL(62)

/* A note with one part set to @value, which must fit; and the value of one part of a note. */
#define khprof_note(part, value) ((u64)(value) << __bf_shf(KHPROF_NOTE_##part))
#define khprof_note_get(part, note) \
	((unsigned int)(((note)&KHPROF_NOTE_##part) >> __bf_shf(KHPROF_NOTE_##part)))
#define khprof_note_max(part) khprof_note_get(part, U64_MAX)

static_assert(__KHPROF_CAUSE_COUNT <= 16 && __KHPROF_OBJECT_COUNT <= 32);

static inline u64 khprof_note_call(int number)
{
	return (unsigned int)number < khprof_note_max(CALL) ? khprof_note(CALL, number + 1) : 0;
}

static inline u64 khprof_note_with_cause(u64 note, enum khprof_cause cause)
{
	return (note & ~KHPROF_NOTE_CAUSE) | khprof_note(CAUSE, cause);
}

static inline u64 khprof_note_with_object(u64 note, enum khprof_object object)
{
	return (note & ~KHPROF_NOTE_OBJECT) | khprof_note(OBJECT, object);
}

/* Whether the task needed a CPU, storage or memory, and was not just waiting to be woken. */
static inline bool khprof_note_is_work(u64 note)
{
	return BIT(khprof_note_get(CAUSE, note)) &
	       (BIT(KHPROF_CAUSE_CPU) | BIT(KHPROF_CAUSE_RUNQUEUE) | BIT(KHPROF_CAUSE_THROTTLED) |
		BIT(KHPROF_CAUSE_STORAGE) | BIT(KHPROF_CAUSE_MEMORY));
}

#endif /* KHPROF_NOTE_H */
