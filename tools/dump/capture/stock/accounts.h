/* SPDX-License-Identifier: MIT */
/* Charges perf's events to the family's threads, to the stages and to the table of waits. */
#ifndef DUMP_CAPTURE_STOCK_ACCOUNTS_H
#define DUMP_CAPTURE_STOCK_ACCOUNTS_H

#include "capture/stock/events.h"
#include "capture/stock/pasts.h"

/* The sleeps of one spot that ended alike, and of which the same was seen. */
struct wait_sum {
	struct spot *spot;
	struct spot *waker;
	struct sight sight;
	uint64_t cause;
	/* That was the key. */
	uint64_t count;
	uint64_t wait_ns;
};

struct stage_account {
	struct khprof_kernel kernel; /* but for the time on a CPU */
	uint64_t off_cpu_ns; /* with the time for which records were lost */
};

struct accounts {
	struct family *family;
	struct moments *moments;
	uint64_t next_moment_ns;
	uint64_t settled_ns;
	uint64_t lost_until_ns;
	LIST(uint64_t) busy_until_ns; /* by CPU: when a thread of the family last left it */

	struct stage_account stages[STAGE_ROWS];
	struct khprof_kernel totals;
	uint64_t unstaged_cpu_ns; /* of the threads that were never in a span */
	uint64_t lost_ns;
	htab_t waits;
	uint64_t unlisted_waits;
};

void accounts_init(struct accounts *accounts, struct family *family, struct moments *moments);
void accounts_free(struct accounts *accounts);

void accounts_take(struct accounts *accounts, const struct task_event *event);
/* Says that no event before @time_ns is left to come, and that the stage log will forget it. */
void accounts_settle(struct accounts *accounts, uint64_t time_ns);
/* Charges what is still going on at the run's end. */
void accounts_end(struct accounts *accounts, uint64_t time_ns);

#endif /* DUMP_CAPTURE_STOCK_ACCOUNTS_H */
