// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "quota.h"
#include "trial.h"

/* Returns NULL for want of memory or quota. */
struct khprof_trial *khprof_trial_create(struct khprof_run *run,
					 const struct khprof_experiment *request)
{
	struct khprof_trial *trial;
	const size_t size = struct_size(trial, cpus, nr_cpu_ids) +
			    run->layout.slots.count * sizeof(*trial->paces);

	trial = khprof_quota_alloc(run->user, size);
	if (!trial)
		return NULL;
	/* A queued pause can outlast the descriptor. */
	__module_get(THIS_MODULE);
	kref_init(&trial->ref);
	trial->run = run;
	trial->user = run->user;
	trial->charged = size;
	trial->request = *request;
	trial->paces = (void *)&trial->cpus[nr_cpu_ids];
	raw_spin_lock_init(&trial->lock);
	timerqueue_init_head(&trial->sleepers);
	trial->lead_ns = S64_MIN;
	return trial;
}

static void release(struct kref *ref)
{
	struct khprof_trial *trial = container_of(ref, struct khprof_trial, ref);

	khprof_quota_uncharge(trial->user, trial->charged);
	vfree(trial);
	module_put(THIS_MODULE);
}

void khprof_trial_put(struct khprof_trial *trial)
{
	kref_put(&trial->ref, release);
}
