// SPDX-License-Identifier: MIT
/*
 * The source of the lock profile. It drains the module's log of futex waits, and ranks the locks.
 */
#include <stdlib.h>

#include "base/errors.h"
#include "model/lists.h"
#include "capture/locks/table.h"
#include "capture/source.h"

#define GAP "profile-locks"
#define BATCH 2048
/*
 * These batches hold twice the module's log. The bound ends a poll even if the log keeps filling.
 */
#define MAX_BATCHES 64
/* If perf is refused, no stack ever comes, so at most this many waits are held for one. */
#define MAX_HELD 262144
/* By this time after a wait, its stack has come unless the tool is far behind. */
#define STACK_DELAY_NS (SECOND_NS / 4)

struct locks {
	struct source source;
	const struct profile_context *context;
	struct lock_table table;
	int err;
	struct khprof_profile reply; /* the module's latest reply */
	uint64_t drained_ns; /* no wait that ended before this is still in the log */
	bool collected;
	uint64_t collected_lost_count;
	uint64_t collected_lost_ns;
	struct khprof_futex_report batch[BATCH];
};

static void settle_older(struct locks *locks)
{
	if (locks->drained_ns > STACK_DELAY_NS)
		lock_table_settle(&locks->table, locks->drained_ns - STACK_DELAY_NS);
}

static void drain(struct source *source)
{
	struct locks *locks = (struct locks *)source;
	struct khprof_profile *reply = &locks->reply;

	for (int round = 0; round < MAX_BATCHES; round++) {
		locks->err = module_rows_fetch(locks->context, KHPROF_IOC_FUTEXES, locks->batch,
					       sizeof(*locks->batch), BATCH, reply);
		if (locks->err)
			return;
		for (size_t i = 0; i < reply->rows.count && i < BATCH; i++) {
			lock_table_add(&locks->table, &locks->batch[i]);
			source->pending++;
		}
		if (reply->rows.count <= BATCH) {
			locks->drained_ns = reply->flags & KHPROF_REPORT_ENDED ? NEVER :
										 reply->until_ns;
			break;
		}
	}
	if (locks->table.held <= MAX_HELD || locks->drained_ns == NEVER)
		return;
	settle_older(locks);
	if (locks->table.held > MAX_HELD / 2)
		lock_table_settle(&locks->table, NEVER);
}

/* The module has logged a wait by the time that perf sees the thread come back. */
static void blocked(struct source *source, const struct off_cpu_wait *off_cpu)
{
	struct locks *locks = (struct locks *)source;

	if (!locks->err && off_cpu->back_ns >= locks->drained_ns)
		drain(source);
	lock_table_join(&locks->table, off_cpu);
}

static void collect_losses(struct locks *locks, struct record *record)
{
	const uint64_t count = locks->reply.lost_count - locks->collected_lost_count;

	if (!count)
		return;
	*append(record->profiles.locks.waits) = (struct lock_wait){
		.site = profile_site(locks->context, record, KHPROF_ROW_UNATTRIBUTED, 0,
				     STACK_OVERFLOW),
		.pid = KHPROF_UNKNOWN,
		.address = KHPROF_UNKNOWN,
		.parked = true,
		.releaser = UNATTRIBUTED,
		.count = count,
		.total_ns = locks->reply.lost_ns - locks->collected_lost_ns,
		.min_ns = KHPROF_UNKNOWN,
		.max_ns = KHPROF_UNKNOWN,
	};
	profile_add_gap(record, GAP "-lost",
			"these futex waits found the module's log full, since khprof-dump fell "
			"behind; only their total is kept, in an overflow row",
			count);
	locks->collected_lost_count = locks->reply.lost_count;
	locks->collected_lost_ns = locks->reply.lost_ns;
}

static void collect(struct source *source, struct record *record)
{
	struct locks *locks = (struct locks *)source;
	const struct profile_context *context = locks->context;
	struct lock_profile *profile = &record->profiles.locks;

	drain(source);
	if (locks->err) {
		module_rows_explain(record, GAP, KHPROF_IOC_FUTEXES, locks->err);
		return;
	}
	/* If the run has ended, this counts every wait that is still held. */
	settle_older(locks);
	if (locks->table.stackless)
		profile_add_gap(record, GAP "-stacks",
				"these futex waits have no stack: perf was refused or lost the "
				"sample, or the wait reached beyond the profile's start or end",
				locks->table.stackless);
	lock_table_collect(&locks->table, context, record);
	collect_losses(locks, record);

	/* The module logs from the run's start, which is before an attach is complete. */
	profile->extent = (struct extent){ locks->collected ? context->since_ns : 0,
					   context->until_ns, 0 };
	for_each_row(wait, profile->waits)
		profile->extent.event_total += wait->count;
	locks->collected = true;
	source->pending = locks->table.held;
}

static int by_rank(const void *left, const void *right)
{
	const struct lock_wait *a = left, *b = right;

	if (a->parked != b->parked)
		return a->parked - b->parked;
	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

/* A lock that parks each thread on a word of its own shows only in the names of the frames. */
static void rank(struct source *source, struct record *record)
{
	struct lock_profile *profile = &record->profiles.locks;

	for (size_t i = 0; i < profile->waits.count; i++) {
		struct lock_wait *wait = &profile->waits.row[i];

		if (stack_is_locking(&record->profiles, wait->site.stack))
			wait->parked = false;
	}
	if (profile->waits.count)
		qsort(profile->waits.row, profile->waits.count, sizeof(*profile->waits.row),
		      by_rank);
}

static void release(struct source *source)
{
	struct locks *locks = (struct locks *)source;

	lock_table_clear(&locks->table);
	free(locks);
}

struct source *lock_source(const struct profile_context *context)
{
	struct locks *locks = allocated(calloc(1, sizeof(*locks)));

	locks->source = (struct source){ .poll = drain,
					 .blocked = blocked,
					 .collect = collect,
					 .collected = rank,
					 .free = release };
	locks->context = context;
	return &locks->source;
}
