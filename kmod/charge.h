/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adds an amount to one figure of a task, in every row that has the figure. Call with interrupts
 * off, which makes this CPU the only writer of its own rows.
 */
#ifndef KHPROF_CHARGE_H
#define KHPROF_CHARGE_H

#include <linux/atomic.h>
#include <linux/smp.h>

#include "counts.h"
#include "fields.h"
#include "khprof_uapi.h"
#include "region.h"
#include "run.h"
#include "task.h"

/* Where a charge goes: this CPU's totals, its row for the stage, and the job's row or NULL. */
struct khprof_cells {
	u64 *totals;
	u64 *stage;
	atomic64_t *job;
	u32 row;
};

/* The bits of a stage word that the thread sets: its stage, its job and KHPROF_WORD_ACTIVE. */
static __always_inline u32 khprof_context_of(u64 word)
{
	return word & KHPROF_WORD_CONTEXT_MASK & ~KHPROF_WORD_NOTIFY;
}

static __always_inline u64 *khprof_cpu_totals(const struct khprof_run *run, unsigned int cpu)
{
	return run->cpu_totals + (size_t)cpu * run->layout.cpus.stride;
}

static __always_inline struct khprof_cells khprof_find_cells(const struct khprof_run *run,
							     u32 context)
{
	const unsigned int cpu = smp_processor_id();
	const u32 job = (context >> KHPROF_WORD_JOB_SHIFT) & KHPROF_WORD_ROW_MASK;
	const u32 row = khprof_stage_row(run, context);
	struct khprof_cells cells = {
		.row = row,
		.totals = khprof_cpu_totals(run, cpu),
		.stage = khprof_stage_figures(run, cpu, row),
	};

	if (unlikely(job))
		cells.job = khprof_job_figures(run, job);
	return cells;
}

static __always_inline void khprof_charge_totals(struct khprof_task *t,
						 const struct khprof_cells *cells,
						 enum khprof_field field, u64 amount)
{
	t->pending[field] += amount;
	khprof_add_own(cells->totals[field], amount);
}

static __always_inline void khprof_charge_context(const struct khprof_cells *cells,
						  enum khprof_field field, u64 amount)
{
	khprof_add_own(cells->stage[field], amount);
	if (unlikely(cells->job))
		atomic64_add(amount, &cells->job[field]);
}

/* Call for the current task, or with t->lock held for a task that is on no CPU. */
static __always_inline void khprof_charge(struct khprof_task *t, const struct khprof_cells *cells,
					  enum khprof_field field, u64 amount)
{
	khprof_charge_totals(t, cells, field, amount);
	khprof_charge_context(cells, field, amount);
}

#endif /* KHPROF_CHARGE_H */
