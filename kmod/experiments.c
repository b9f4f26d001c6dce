// SPDX-License-Identifier: GPL-2.0
#include <linux/smp.h>
#include <linux/string.h>

#include "clock.h"
#include "experiments.h"
#include "paces.h"
#include "probes.h"
#include "region.h"
#include "tasks.h"
#include "trial_probes.h"

static bool is_valid(const struct khprof_run *run, const struct khprof_experiment *request)
{
	const struct khprof_actor *actor = &request->actor;

	return (request->row & ~KHPROF_ONE_ROW) < run->layout.stage_rows.count &&
	       request->percent >= -100 && request->percent <= 100 && !request->reserved &&
	       memchr(actor->program, 0, sizeof(actor->program)) &&
	       memchr(actor->thread, 0, sizeof(actor->thread));
}

static int start_locked(struct khprof_run *run, struct khprof_trial *trial)
{
	int err;

	if (run->phase == KHPROF_ENDED)
		return -ESRCH;
	if (rcu_access_pointer(run->trial))
		return -EBUSY;
	err = khprof_probes_get(KHPROF_TRIAL_PROBES);
	if (err)
		return err;
	trial->number = ++run->experiments ?: ++run->experiments;
	trial->start_ns = khprof_now(run);
	run->experiment_since_ns = trial->start_ns;
	rcu_assign_pointer(run->trial, trial);
	/* A task that is running may neither switch nor make a call for long. */
	if (run->phase == KHPROF_LIVE)
		on_each_cpu(khprof_trial_tick, NULL, true);
	return 0;
}

/* The caller must end the trial before it drops its reference on the run. */
struct khprof_trial *khprof_experiment_begin(struct khprof_run *run,
					     const struct khprof_experiment *request)
{
	struct khprof_trial *trial;
	int err;

	if (!(run->layout.flags & KHPROF_RUN_EXPERIMENTS))
		return ERR_PTR(-ENODATA);
	if (!is_valid(run, request))
		return ERR_PTR(-EINVAL);
	trial = khprof_trial_create(run, request);
	if (!trial)
		return ERR_PTR(-ENOMEM);
	khprof_trial_init_ticks(trial);
	mutex_lock(&run->mutex);
	err = start_locked(run, trial);
	mutex_unlock(&run->mutex);
	if (!err)
		return trial;
	khprof_trial_put(trial);
	return ERR_PTR(err);
}

/* Lets the threads of a live run go back to their fast paths, and ends their pauses. */
static void release_threads(struct khprof_run *run)
{
	unsigned int provided, i;

	/* That takes NOTIFY out of the stage words, which must come first. */
	khprof_tasks_settle(run);
	raw_spin_lock_irq(&run->lock);
	provided = run->provided;
	raw_spin_unlock_irq(&run->lock);
	for (i = 0; i < provided; i++) {
		void *slot = khprof_region_slot(run, i);
		struct khprof_pacing *pacing = slot + run->layout.pacing.offset;

		/* NOTIFY stays on a CPU without fault probes, so it alone may not end a pause. */
		WRITE_ONCE(pacing->owed_ns, 0);
		WRITE_ONCE(pacing->number, 0);
	}
}

/* Call with the run's mutex held. */
static u64 present_time(const struct khprof_run *run)
{
	return run->phase == KHPROF_ENDED ? run->last_ns : khprof_now(run);
}

struct khprof_outcome khprof_experiment_outcome(struct khprof_trial *trial)
{
	struct khprof_outcome outcome = {
		.flags = KHPROF_CAN_ADD_TASK_WORK ? 0 : KHPROF_OUTCOME_EDGES_ONLY,
		.saved_ns = atomic64_read(&trial->last_exit_ns) -
			    atomic64_read(&trial->virtual_end_ns),
	};
	unsigned int cpu;
	u64 now;

	mutex_lock(&trial->run->mutex);
	now = max(present_time(trial->run), trial->start_ns);
	outcome.elapsed_ns = now - trial->start_ns;
	outcome.due_ns = khprof_paces_due(trial, now);
	mutex_unlock(&trial->run->mutex);
	for_each_possible_cpu(cpu) {
		outcome.stage_ns += READ_ONCE(trial->cpus[cpu].stage_ns);
		outcome.paused_ns += READ_ONCE(trial->cpus[cpu].paused_ns);
	}
	return outcome;
}

/* Ends the trial, and drops the caller's reference on it. */
void khprof_experiment_end(struct khprof_trial *trial)
{
	struct khprof_run *run = trial->run;

	mutex_lock(&run->mutex);
	RCU_INIT_POINTER(run->trial, NULL);
	synchronize_rcu();
	if (run->phase == KHPROF_LIVE)
		release_threads(run);
	if (run->phase != KHPROF_NEW)
		run->experiment_ns = khprof_run_experiment_time(run, present_time(run));
	run->experiment_since_ns = 0;
	mutex_unlock(&run->mutex);

	khprof_trial_stop_ticks(trial);
	khprof_probes_put(KHPROF_TRIAL_PROBES);
	khprof_trial_put(trial);
}

static void end_later(struct work_struct *work)
{
	struct khprof_trial *trial = container_of(work, struct khprof_trial, end_work);
	struct khprof_run *run = trial->run;

	khprof_experiment_end(trial);
	khprof_run_put(run);
}

/* Ends the trial of a descriptor that is being closed, and drops its reference on the trial. */
void khprof_experiment_close(struct khprof_trial *trial)
{
	struct khprof_run *run = trial->run;

	if (!(current->flags & PF_EXITING) || task_tgid(current) != READ_ONCE(run->process)) {
		khprof_experiment_end(trial);
		return;
	}
	/* The run's end holds the run's mutex while it waits for this very exit. */
	kref_get(&run->ref);
	INIT_WORK(&trial->end_work, end_later);
	queue_work(khprof_workqueue, &trial->end_work);
}
