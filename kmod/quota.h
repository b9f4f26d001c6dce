/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts the runs and the memory that each user holds, against max_runs and max_memory_mb. The
 * user whom a run counts against is its *payer*; see khprof_current_payer().
 */
#ifndef KHPROF_QUOTA_H
#define KHPROF_QUOTA_H

#include <linux/gfp.h>
#include <linux/mutex.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

/* For a run's memory. It is charged to the caller's cgroup, and never wakes the OOM killer. */
#define KHPROF_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/**
 * struct khprof_user - a payer's account
 * @node: in the list of users, whose mutex covers all members but @queue
 * @uid: the payer
 * @applicants: how many tasks are in khprof_admit(), asking for room for a run
 * @runs: how many runs have been admitted and have not ended
 * @unstarted_runs: how many of @runs have not started
 * @active_at: when a run was last admitted or started, in jiffies
 * @bytes: the memory that is charged
 * @ended_runs: how many runs have ever ended
 * @cleaned_runs: how many of @ended_runs have been cleaned up
 * @changes: goes up at each change that an applicant may be waiting for
 * @changed: woken whenever @changes goes up
 * @queue: held by the applicant whose turn it is; only a descriptor's mutex comes before it
 *
 * The account exists for as long as it has an applicant, a run, a byte or a clean-up to come.
 * That is what keeps pointers to it valid.
 */
struct khprof_user {
	struct list_head node;
	kuid_t uid;
	unsigned int applicants;
	unsigned int runs;
	unsigned int unstarted_runs;
	unsigned long active_at;
	size_t bytes;
	u64 ended_runs;
	u64 cleaned_runs;
	u64 changes;
	wait_queue_head_t changed;
	struct mutex queue;
};

kuid_t khprof_current_payer(void);
struct khprof_user *khprof_quota_add_applicant(kuid_t payer);
void khprof_quota_remove_applicant(struct khprof_user *user);
int khprof_quota_take(struct khprof_user *user, size_t bytes, size_t *shortage);
long khprof_quota_burst_left(struct khprof_user *user);
void khprof_quota_close_run(struct khprof_user *user);
void khprof_quota_run_started(struct khprof_user *user);
void khprof_quota_run_ended(struct khprof_user *user);
void khprof_quota_run_cleaned(struct khprof_user *user);
void *khprof_quota_alloc(struct khprof_user *user, size_t bytes);
bool khprof_quota_stretch(struct khprof_user *user, size_t bytes);
void khprof_quota_overdraw(struct khprof_user *user, size_t bytes);
void khprof_quota_uncharge(struct khprof_user *user, size_t bytes);

#endif /* KHPROF_QUOTA_H */
