// SPDX-License-Identifier: MIT
/*
 * The backend for userspace mode, in which the library keeps the run. run.h describes each
 * operation.
 */
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/userspace.h"
#include "base/pages.h"
#include "base/sandbox.h"

/* Reading procfs for this many threads adds about a millisecond to a run's end. */
#define CROWD 20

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

/* The region takes in the whole segment, so that none of it stays attached after the finish. */
static bool map_segment(struct khprof_run *run, const struct khprof_options *options)
{
	struct khprof_layout *layout = &run->region.layout;
	struct khprof_segment segment;

	run->kept = khprof_segment_create(&segment, layout->id, options,
					  (size_t)layout->region_size, run->arena,
					  run->arena ? run->arena_size : 0);
	if (!run->kept)
		return false;
	layout->region_size = khprof_segment_span(&segment);
	if (segment.base != run->arena) {
		run->arena = segment.base;
		run->arena_size = (size_t)layout->region_size;
	}
	run->region.base = segment.base;
	run->mapped = true;
	run->was_sandboxed = khprof_is_sandboxed();
	khprof_text_write(run->kept->program, program_invocation_short_name,
			  sizeof(run->kept->program));
	return true;
}

static int create(struct khprof_run *run, const struct khprof_options *options, int module_error)
{
	struct khprof_options sized = *options;
	struct khprof_file memfd;
	int err;

	/* Locking would give every row of the region its memory. */
	if (khprof_locks_new_pages())
		sized.flags |= KHPROF_OPTION_SMALL;
	err = khprof_userspace_plan(&run->region, &sized, module_error);
	if (!err && !map_segment(run, options))
		err = khprof_memfd_create(&memfd, &run->region) ?: map_and_close(run, &memfd);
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
	if (run->kept) {
		run->kept->first_usage = run->local->first_usage;
		khprof_release(&run->kept->magic, KHPROF_KEPT_MAGIC);
	}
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

/* Measures the process. Without @may_open, it makes only the calls that any sandbox must allow. */
static struct khprof_account take_account(struct khprof_run *run, bool may_open)
{
	struct khprof_local *local = run->local;
	const bool left = local->finished && may_open;
	struct khprof_account account = {
		.run = run,
		.sampler = local->sampler,
		.pid = getpid(),
		.start_ns = khprof_load(&khprof_userspace_state(&run->region)->start_ns),
		.ended = local->ends_run,
		.exited = local->ends_run && local->exited,
		.wait_status = local->exited ? local->exit_code << 8 : 0,
		.resources = khprof_unknown_resources,
		.totals = local->state_usage,
		.joined = !local->creator,
		.io_closed = prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) != 1,
		.self_floor = local->self_floor,
	};

	if (!left)
		account.totals = may_open ? khprof_process_usage(run) : khprof_sandboxed_usage(run);
	account.now_ns = left ? local->state_ns : khprof_run_now(&run->region);
	khprof_kernel_subtract(&account.totals, &local->first_usage);
	if (may_open) {
		account.resources = khprof_process_resources(run);
		account_for_children(&account, local);
	}
	account.children_mixed = may_open ? local->children.mixed : local->children.earlier_count;
	account.earlier_mark_bytes = local->earlier_mark_bytes;
	khprof_text_read(account.program, program_invocation_short_name, sizeof(account.program));
	return account;
}

/* Leaves a kept run's readers what only this process can measure. They decode it themselves. */
static void keep_end(struct khprof_run *run, const struct khprof_account *account, bool may_open)
{
	struct khprof_kept_end *end = &run->kept->end;

	*end = (struct khprof_kept_end){
		.pid = (uint64_t)account->pid,
		.now_ns = account->now_ns,
		.joined = account->joined,
		.sandboxed = !may_open,
		.crowded = run->local->crowded,
		.children_mixed = account->children_mixed,
		.io_closed = account->io_closed,
		.earlier_mark_bytes = account->earlier_mark_bytes,
		.peak_total_resident_bytes = account->peak_total_resident_bytes,
		.children_peak_bytes = account->children_peak_bytes,
		.suspended_ns = khprof_suspended_ns(&run->region),
		.resources = account->resources,
		.totals = account->totals,
	};
	if (account->sampler && may_open) {
		end->machine_time[0] = account->sampler->first_machine_time;
		end->machine_time[1] = account->sampler->machine_time;
	}
}

/* A directory has a link for each thread's, and two of its own. */
static bool is_crowded(void)
{
	struct stat status;

	return !stat("/proc/self/task", &status) && status.st_nlink > CROWD + 2;
}

static bool has_failed_member(const struct khprof_run *run)
{
	return khprof_load(&khprof_userspace_state(&run->region)->member_failed);
}

static void keep_finish(struct khprof_run *run, enum khprof_state status, bool may_open)
{
	const struct khprof_account account = take_account(run, may_open);

	keep_end(run, &account, may_open);
	if (run->local->creator)
		khprof_kept_close(run->kept, KHPROF_KEPT_FINISHED, status == KHPROF_STATE_FAILED);
	else
		khprof_kept_close(run->kept, KHPROF_KEPT_LEFT, has_failed_member(run));
}

static void keep_exit(struct khprof_run *run, int code, bool may_open)
{
	const struct khprof_account account = take_account(run, may_open);

	if (may_open && !run->local->finished)
		sample(run, KHPROF_AT_END);
	keep_end(run, &account, may_open);
	run->kept->end.exited = code >= 0;
	run->kept->end.wait_status = code > 0 ? (uint64_t)code << 8 : 0;
	khprof_kept_close(run->kept,
			  run->local->creator && code > 0 ? KHPROF_KEPT_FINISHED : KHPROF_KEPT_LEFT,
			  code > 0 || has_failed_member(run));
}

/* A filter from before the start says nothing of those that the program has added since. */
void khprof_userspace_keep_exit(struct khprof_run *run, int code)
{
	const bool may_open = !khprof_is_sandboxed();

	run->local->crowded = may_open && is_crowded();
	keep_exit(run, code, may_open);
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
	/* Keeping a run is no reason to try a filter that the program has installed since. */
	if (!watched && run->kept && (run->was_sandboxed || !khprof_is_sandboxed())) {
		run->local->crowded = run->local->creator && is_crowded();
		watched = true;
	}
	leave(run, status, watched);
	if (run->local->creator || is_registered_process(run))
		khprof_store(&userspace->given_status, (uint64_t)status);
	else if (status == KHPROF_STATE_FAILED)
		khprof_store(&userspace->member_failed, 1);
	if (run->local->creator)
		khprof_store(&userspace->ended, 1);
	if (run->kept && run->local->ends_run)
		keep_finish(run, status, watched);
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
	if (run->kept && run->local->ends_run)
		keep_exit(run, code, true);
	return 0;
}

static int snapshot(struct khprof_run *run, struct khprof_snapshot **result)
{
	const struct khprof_account account = take_account(run, true);

	if (!run->local->finished)
		sample(run, KHPROF_MEANWHILE);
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
