// SPDX-License-Identifier: MIT
/*
 * The backend for userspace mode, in which the library keeps the run. run.h describes each
 * operation.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "backend/userspace.h"

static bool has_ended(const struct khprof_run *run)
{
	return khprof_load(&khprof_userspace_state(&run->region)->ended);
}

static bool is_registered_process(const struct khprof_run *run)
{
	return khprof_load(&khprof_userspace_state(&run->region)->pid) == (uint64_t)getpid();
}

/* The mapping is all that a process needs; forked children inherit it. */
static int map_and_close(struct khprof_run *run, struct khprof_file *memfd)
{
	const int err = khprof_run_map(run, memfd->fd);

	khprof_file_close(memfd);
	return err;
}

static int join(struct khprof_run *run)
{
	struct khprof_file memfd;
	int err = khprof_memfd_find(&memfd, &run->region);

	if (!err)
		err = map_and_close(run, &memfd);
	if (err || has_ended(run))
		return -ENOENT;
	khprof_userspace_disown(run);
	khprof_thread_scan(run, true);
	run->local->first_usage = khprof_process_usage(run);
	return 0;
}

static int create(struct khprof_run *run, const struct khprof_options *options, int module_error)
{
	struct khprof_file memfd;
	int err = khprof_memfd_create(&memfd, &run->region, options, module_error);

	if (!err)
		err = map_and_close(run, &memfd);
	if (!err)
		memcpy(run->region.base, &run->region.layout, sizeof(run->region.layout));
	return err;
}

static int begin(struct khprof_run *run)
{
	struct khprof_reads reads = { 0 };

	khprof_children_begin(&run->local->children, &reads);
	khprof_note_own_reads(run, reads);
	khprof_thread_scan_begin(run);
	khprof_userspace_transition(run, KHPROF_STATE_CREATED, true);
	khprof_userspace_begin(&run->region, run->local->state_ns);
	run->local->first_usage = run->local->state_usage;
	return 0;
}

/* A child's own counts start at zero, as first_usage does. */
static int inherit(struct khprof_run *run)
{
	return has_ended(run) ? -ESRCH : 0;
}

static int transition(struct khprof_run *run, enum khprof_state state)
{
	const struct khprof_process_state *process = run->local->process_state;

	if (has_ended(run))
		return -ESRCH;
	if (is_registered_process(run))
		khprof_store(&khprof_userspace_state(&run->region)->given_status, 0);
	if (!process || state != KHPROF_STATE_CREATED || khprof_load(&process->state) != state)
		khprof_userspace_transition(run, state, true);
	return 0;
}

/* Runs the collectors. Call it after reading the totals, so that they leave this work out. */
static void sample(struct khprof_run *run, enum khprof_moment moment)
{
	struct khprof_sampler *sampler = run->local->sampler;

	if (sampler) {
		khprof_sample(sampler, &run->region, moment);
		khprof_note_own_reads(run, sampler->reads);
	}
	khprof_thread_scan(run, false);
}

/*
 * Whether the process is a fork whose run's creator has exited, as when a program becomes a daemon.
 * A fork in a pid namespace of its own cannot tell.
 */
static bool has_outlived_creator(struct khprof_run *run)
{
	const pid_t first = (pid_t)khprof_load(&khprof_userspace_state(&run->region)->pid);

	return run->created && first > 0 && getppid() && khprof_has_exited(run, first);
}

/* Takes the process out of the run. @watched says that a snapshot will follow. */
static void leave(struct khprof_run *run, enum khprof_state status, bool watched)
{
	struct khprof_local *local = run->local;

	local->ends_run = local->creator || (watched && has_outlived_creator(run));
	/* Nobody will ever see a run that its creator ends without a snapshot. */
	if (watched || !local->creator) {
		khprof_userspace_leave(run);
		khprof_userspace_transition(run, status, false);
		sample(run, KHPROF_AT_END);
	}
	local->finished = true;
}

static int finish(struct khprof_run *run, enum khprof_state status, bool watched)
{
	struct khprof_userspace_state *userspace = khprof_userspace_state(&run->region);

	if (run->created && !run->local->creator && has_ended(run))
		return -ESRCH;
	leave(run, status, watched);
	if (run->local->creator || is_registered_process(run))
		khprof_store(&userspace->given_status, (uint64_t)status);
	else if (status == KHPROF_STATE_FAILED)
		khprof_store(&userspace->member_failed, 1);
	if (run->local->creator)
		khprof_store(&userspace->ended, 1);
	return 0;
}

/* An exit with 0 leaves the run going: a fork that lives on will save it again, with more in it. */
static int exit_process(struct khprof_run *run, int code)
{
	if (!run->local->creator && has_ended(run))
		return -ESRCH;
	leave(run, KHPROF_STATE_COMPLETED, true);
	run->local->exited = code >= 0;
	run->local->exit_code = code;
	if (run->local->creator && code > 0)
		khprof_store(&khprof_userspace_state(&run->region)->ended, 1);
	return 0;
}

/*
 * A child of vfork() has its parent's high-water mark of memory, which may be older than the run.
 */
static void account_for_children(struct khprof_account *account, const struct khprof_local *local)
{
	const struct khprof_children *children = &local->children;
	const uint64_t peak_bytes = (uint64_t)children->usage.ru_maxrss * 1024;

	if (children->usage.ru_maxrss > children->first_usage.ru_maxrss &&
	    peak_bytes > local->earlier_mark_bytes)
		account->children_peak_bytes = peak_bytes;
	if (!local->creator || khprof_children_exist(children))
		account->peak_total_resident_bytes = KHPROF_UNKNOWN;
}

static int snapshot(struct khprof_run *run, struct khprof_snapshot **result)
{
	const struct khprof_local *local = run->local;
	struct khprof_account account = {
		.run = run,
		.sampler = local->sampler,
		.pid = getpid(),
		.start_ns = khprof_load(&khprof_userspace_state(&run->region)->start_ns),
		.ended = local->ends_run,
		.exited = local->ends_run && local->exited,
		.wait_status = local->exited ? local->exit_code << 8 : 0,
		.totals = local->finished ? local->state_usage : khprof_process_usage(run),
	};

	account.now_ns = local->finished ? local->state_ns : khprof_run_now(&run->region);
	khprof_kernel_subtract(&account.totals, &local->first_usage);
	account.resources = khprof_process_resources(run);
	account_for_children(&account, local);
	if (!local->finished)
		sample(run, KHPROF_MEANWHILE);
	khprof_text_read(account.program, program_invocation_short_name, sizeof(account.program));
	return khprof_userspace_snapshot(&run->region, &account, result);
}

const struct khprof_backend khprof_userspace_backend = {
	.join = join,
	.create = create,
	.begin = begin,
	.inherit = inherit,
	.enter_thread = khprof_userspace_enter_thread,
	.exit_thread = khprof_userspace_exit_thread,
	.transition = transition,
	.finish = finish,
	.exit_process = exit_process,
	.snapshot = snapshot,
};
