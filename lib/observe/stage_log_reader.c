// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/clock.h"
#include "observe/stage_log_index.h"
#include "observe/stage_log_reader.h"
#include "region/paths.h"
#include "region/stage_log.h"

/* How many half-written entries of a ring are remembered, to be read again at the next drain. */
#define MAX_UNFINISHED 64

struct ring_reader {
	uint64_t next;
	size_t unfinished_count;
	uint64_t unfinished[MAX_UNFINISHED];
};

/* What a slot held at the last drain. */
struct slot_copy {
	uint64_t joined_ns;
	uint64_t word;
	uint64_t start_ns;
	bool closed;
};

struct khprof_stage_log {
	const struct khprof_region *region;
	struct ring_reader *rings;
	struct slot_copy *slots;
	uint64_t joins;
	/* Before this time, a thread that the log lacks may have been in a span. */
	uint64_t blind_until_ns;
	uint64_t forgotten_ns;
	struct khprof_log_index threads;
};

static bool is_logged(const struct khprof_region *region)
{
	return region->base && khprof_log_rings(region);
}

uint64_t khprof_stage_log_room(void)
{
	return KHPROF_LOG_ROOM;
}

struct khprof_stage_log *khprof_stage_log_open(struct khprof_observer *observer)
{
	struct khprof_stage_log *log = calloc(1, sizeof(*log));

	if (!log)
		return NULL;
	log->region = khprof_observer_region(observer);
	if (!is_logged(log->region))
		return log;
	log->rings = calloc(khprof_log_rings(log->region), sizeof(*log->rings));
	log->slots = calloc(log->region->layout.slots.count, sizeof(*log->slots));
	if (log->rings && log->slots)
		return log;
	khprof_stage_log_close(log);
	return NULL;
}

void khprof_stage_log_close(struct khprof_stage_log *log)
{
	if (!log)
		return;
	khprof_log_index_clear(&log->threads);
	free(log->slots);
	free(log->rings);
	free(log);
}

static void add(struct khprof_stage_log *log, uint32_t tid, struct khprof_indexed_interval interval)
{
	if (!khprof_log_index_add(&log->threads, tid, interval))
		log->blind_until_ns = UINT64_MAX;
}

static void add_mark(struct khprof_stage_log *log, uint32_t tid, enum khprof_indexed_kind kind,
		     uint64_t time_ns)
{
	add(log, tid, (struct khprof_indexed_interval){ time_ns, time_ns, 0, kind });
}

void khprof_stage_log_restart(struct khprof_stage_log *log, pid_t tid, uint64_t time_ns)
{
	add_mark(log, (uint32_t)tid, KHPROF_INDEXED_LEFT, time_ns);
}

/*
 * Moves the end of the thread's interval that began at @start_ns. If it was the thread's @last,
 * also marks that the thread left then, unless a later interval has begun by that time.
 */
static void prolong(struct khprof_stage_log *log, uint32_t tid, uint64_t start_ns, uint64_t end_ns,
		    bool last)
{
	const struct khprof_indexed_thread *thread = khprof_log_index_find(&log->threads, tid);
	const size_t count = thread ? khprof_intervals_begun(thread, start_ns) : 0;
	struct khprof_indexed_interval *interval = count ? &thread->row[count - 1] : NULL;

	if (!interval || interval->kind != KHPROF_INDEXED_IN_STAGE ||
	    interval->start_ns != start_ns)
		return;
	interval->end_ns = end_ns;
	if (last && (count == thread->count || thread->row[count].start_ns > end_ns))
		add_mark(log, tid, KHPROF_INDEXED_LEFT, end_ns);
}

/* @before_ns was read before the slot, so the slot's open interval lasted at least until then. */
static void read_slot(struct khprof_stage_log *log, uint32_t number, uint64_t before_ns)
{
	struct khprof_slot *slot = khprof_slot(log->region, number);
	const struct khprof_position *position = (void *)khprof_slot_part(log->region, slot,
									  KHPROF_TABLE_POSITION, 0);
	const uint64_t joined_ns = khprof_acquire(&position->joined_ns);
	const uint64_t closed_ns = khprof_acquire(&slot->closed_ns);
	const uint64_t word = khprof_acquire(&position->interval);
	const uint32_t tid = khprof_load(&position->tid);
	struct slot_copy *seen = &log->slots[number];

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!joined_ns || joined_ns != khprof_load(&position->joined_ns))
		return;
	if (joined_ns != seen->joined_ns)
		add_mark(log, tid, KHPROF_INDEXED_JOINED, joined_ns);
	if (joined_ns != seen->joined_ns || word != seen->word) {
		/* The interval may have begun since the clock was read, so the bound is later. */
		const uint64_t start_ns = khprof_interval_start(word, before_ns + (1ULL << 40));

		*seen = (struct slot_copy){ joined_ns, word, start_ns, false };
		add(log, tid,
		    (struct khprof_indexed_interval){ start_ns, start_ns,
						      khprof_interval_stage_key(word),
						      KHPROF_INDEXED_IN_STAGE });
	}
	if (seen->closed)
		return;
	/*
	 * Userspace mode closes a vanished thread's slot as of its last edge, which says nothing of
	 * when the thread ended. So only a later close counts.
	 */
	seen->closed = closed_ns > seen->start_ns;
	prolong(log, tid, seen->start_ns, seen->closed ? closed_ns : before_ns, seen->closed);
}

static void take_entry(struct khprof_stage_log *log, const struct khprof_interval_entry *entry)
{
	const bool last = entry->kind == KHPROF_INTERVAL_LAST;

	if (entry->kind == KHPROF_INTERVAL_JOIN) {
		log->joins++;
		add_mark(log, entry->tid, KHPROF_INDEXED_JOINED, entry->start_ns);
		return;
	}
	/*
	 * A thread's last interval is logged late. If it is old, it was read from the slot and
	 * forgotten.
	 */
	if (!last || entry->start_ns >= log->forgotten_ns)
		add(log, entry->tid,
		    (struct khprof_indexed_interval){ entry->start_ns, entry->end_ns,
						      entry->stage_key, KHPROF_INDEXED_IN_STAGE });
	if (last)
		prolong(log, entry->tid, entry->start_ns, entry->end_ns, true);
}

static void read_entry(struct khprof_stage_log *log, uint32_t ring, uint64_t sequence)
{
	struct ring_reader *reader = &log->rings[ring];
	struct khprof_interval_entry entry;

	if (khprof_entry_read(khprof_log_row(log->region, ring, sequence), sequence, &entry,
			      sizeof(entry)))
		take_entry(log, &entry);
	else if (reader->unfinished_count < MAX_UNFINISHED)
		reader->unfinished[reader->unfinished_count++] = sequence;
}

/* Returns how many entries were new, including any that had been overwritten already. */
static uint64_t read_ring(struct khprof_stage_log *log, uint32_t ring)
{
	const uint64_t head = khprof_acquire(khprof_log_head(log->region, ring));
	struct ring_reader *reader = &log->rings[ring];
	const size_t unfinished = reader->unfinished_count;
	const uint64_t fresh = head - reader->next;
	size_t i;

	reader->unfinished_count = 0;
	for (i = 0; i < unfinished; i++) {
		if (head - reader->unfinished[i] <= KHPROF_LOG_ROOM)
			read_entry(log, ring, reader->unfinished[i]);
	}
	if (fresh > KHPROF_LOG_ROOM)
		reader->next = head - KHPROF_LOG_ROOM;
	while (reader->next != head)
		read_entry(log, ring, reader->next++);
	return fresh;
}

/* The slots are read first, because any interval that has left a slot by then is in a ring. */
uint64_t khprof_stage_log_drain(struct khprof_stage_log *log)
{
	const struct khprof_region *region = log->region;
	const struct khprof_clock clock = khprof_clock_of(&region->layout);
	const uint64_t before_ns = khprof_now(&clock);
	uint64_t joins, slots, most = 0;
	uint32_t i;

	if (!is_logged(region))
		return 0;
	joins = khprof_acquire(&khprof_log_summary(region)->joins);
	slots = khprof_acquire(&khprof_log_summary(region)->slots_used);
	for (i = 0; i < slots && i < region->layout.slots.count; i++)
		read_slot(log, i, before_ns);
	for (i = 0; i < khprof_log_rings(region); i++) {
		const uint64_t fresh = read_ring(log, i);

		most = fresh > most ? fresh : most;
	}
	if (log->joins < joins) {
		log->joins = joins;
		khprof_raise(&log->blind_until_ns, khprof_now(&clock));
	}
	return most;
}

/* Whether a thread of which the log says nothing at @time_ns cannot have been in a span. */
static bool is_complete(const struct khprof_stage_log *log, uint64_t time_ns)
{
	const struct khprof_region *region = log->region;

	if (!is_logged(region))
		return region->base && !khprof_load(&khprof_control(region)->threads);
	return time_ns >= log->blind_until_ns &&
	       !khprof_load(&khprof_log_summary(region)->foreign_threads);
}

uint32_t khprof_stage_log_home_of(const struct khprof_stage_log *log, uint32_t row)
{
	return khprof_home_of(log->region, row);
}

struct khprof_logged_stage khprof_stage_log_find(struct khprof_stage_log *log, pid_t tid,
						 uint64_t time_ns)
{
	const struct khprof_indexed_thread *thread = khprof_log_index_find(&log->threads,
									   (uint32_t)tid);
	const size_t count = thread ? khprof_intervals_begun(thread, time_ns) : 0;
	const uint64_t next_ns = thread && count < thread->count ? thread->row[count].start_ns :
								   UINT64_MAX;
	const struct khprof_logged_stage outside = { KHPROF_ROW_OUTSIDE, 0, next_ns };
	const struct khprof_logged_stage unattributed = { KHPROF_ROW_UNATTRIBUTED, 0, next_ns };

	if (count && thread->row[count - 1].kind != KHPROF_INDEXED_LEFT) {
		const struct khprof_indexed_interval *interval = &thread->row[count - 1];
		const uint32_t row = interval->stage_key & KHPROF_WORD_ROW_MASK;

		if (time_ns >= interval->end_ns ||
		    row >= khprof_rows(log->region, KHPROF_TABLE_STAGES))
			return unattributed;
		return (struct khprof_logged_stage){ row, interval->stage_key >> KHPROF_ROW_BITS,
						     interval->end_ns < next_ns ? interval->end_ns :
										  next_ns };
	}
	/* If a thread's next interval has no join before it, some of its intervals were lost. */
	if (thread && count < thread->count && thread->row[count].kind == KHPROF_INDEXED_IN_STAGE)
		return unattributed;
	return is_complete(log, time_ns) ? outside : unattributed;
}

void khprof_stage_log_forget(struct khprof_stage_log *log, uint64_t time_ns)
{
	khprof_raise(&log->forgotten_ns, time_ns);
	khprof_log_index_trim(&log->threads, time_ns);
}
