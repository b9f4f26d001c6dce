// SPDX-License-Identifier: MIT
/* Starts, joins and finishes a run, whichever backend keeps it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/run_marker.h"
#include "record/copies.h"
#include "record/exit.h"
#include "record/job_details.h"
#include "record/labels.h"
#include "record/options.h"
#include "record/output.h"
#include "record/perf_watch.h"
#include "record/stage_log_writer.h"
#include "record/thread.h"

_Static_assert(KHPROF_STATE_COMPLETED == KHPROF_RUN_COMPLETED &&
		       KHPROF_STATE_FAILED == KHPROF_RUN_FAILED,
	       "the module is given states as they are");

/*
 * An inline add or an allocation hook holds no reference to its run. So an ended run's memory is
 * not reused until this many later runs have started.
 */
#define RESTING_RUNS 3

uint32_t khprof_epoch;
uint32_t khprof_fast_gate = UINT32_MAX;

/* The lock covers these variables. In @runs, the run that started longest ago comes first. */
static struct khprof_run *runs;
static struct khprof_run *current;
static uint32_t last_epoch;
static struct khprof_sampler sampler;

static void close_files(struct khprof_run *run)
{
	khprof_file_close(&run->file);
	khprof_file_close(&run->status);
}

/* Puts private pages where the region was, for any thread that is still writing. */
static void release_region(struct khprof_run *run)
{
	const size_t size = (size_t)run->region.layout.region_size;

	khprof_sampler_stop(run->local->sampler);
	close_files(run);
	if (!run->arena || !run->mapped)
		return;
	run->mapped = false;
	/* The two munlock() calls are for programs that use mlockall(). */
	munlock(run->arena, size);
	if (mmap(run->arena, size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
		run->arena = NULL;
		return;
	}
	munlock(run->arena, size);
	madvise(run->arena, size, MADV_DONTNEED);
}

static void stop_recording(void)
{
	khprof_publish_epoch(0);
	khprof_store(&khprof_fast_gate, UINT32_MAX);
	khprof_inline_withdraw();
	khprof_store(&current, NULL);
}

static void prepare_recording(struct khprof_run *run)
{
	run->local->counts_inline = khprof_inline_prepare(&run->region);
	khprof_names_bind(run);
	khprof_verbosity_publish(&run->region);
	khprof_touch_recording_code();
	run->first_serial = khprof_take_serial();
	khprof_release(&run->local->connected, true);
}

KHPROF_RECORDING const struct khprof_run *khprof_connected_run(void)
{
	const struct khprof_run *run = khprof_acquire(&current);

	return run && khprof_acquire(&run->local->connected) ? run : NULL;
}

struct khprof_run *khprof_current_run(void)
{
	struct khprof_run *run = current;

	if (!run || run->local->connected)
		return run;
	/* The process is a forked child, whose run->local was wiped. */
	if (run->backend->inherit(run)) {
		stop_recording();
		release_region(run);
		return NULL;
	}
	prepare_recording(run);
	return run;
}

static void reset_run(struct khprof_run *run, const struct khprof_backend *backend, bool creator)
{
	memset(run->local, 0, sizeof(*run->local));
	run->backend = backend;
	run->mapped = false;
	run->kept = NULL;
	run->holders = 0;
	run->holder_failed = false;
	run->unasked = false;
	run->created = creator;
	run->local->creator = creator;
}

/* Creates a run with @options, or without them joins the run that the process is in. */
static int connect_run(struct khprof_run *run, const struct khprof_backend *backend,
		       const struct khprof_options *options, const char *output, int module_error)
{
	int err;

	reset_run(run, backend, options != NULL);
	err = options ? backend->create(run, options, module_error) : backend->join(run);
	if (!err) {
		run->clock = khprof_clock_of(&run->region.layout);
		khprof_output_begin(run->region.layout.id, run->created, output);
		if (options) {
			khprof_identity_begin(&run->region);
			khprof_log_begin(&run->region);
			khprof_perf_begin(&run->region);
		}
		prepare_recording(run);
		if (options) {
			run->local->sampler = &sampler;
			khprof_sampler_start(&sampler, &run->region, 0, false);
		}
		err = options ? backend->begin(run) :
				backend->transition(run, KHPROF_STATE_CREATED);
	}
	if (err) {
		khprof_output_abandon();
		khprof_inline_withdraw();
		release_region(run);
	}
	return err;
}

/* Unused rows count against the limits on locked memory, address space and the size of a file. */
static int create_run(struct khprof_run *run, const struct khprof_backend *backend,
		      const struct khprof_options *options, int module_error)
{
	const int err = connect_run(run, backend, options, options->output, module_error);
	struct khprof_options small = *options;

	small.flags |= KHPROF_OPTION_SMALL;
	return err == -EAGAIN || err == -ENOMEM || err == -EFBIG ?
		       connect_run(run, backend, &small, options->output, module_error) :
		       err;
}

/* A wrapper's run in userspace mode is tried first, since it is the innermost. */
static int join_or_create(struct khprof_run *run, const struct khprof_options *options)
{
	const bool may_join = !getauxval(AT_SECURE);
	const char *output = options->output;
	int err = -ECANCELED;

	if (may_join && !(options->flags & KHPROF_REQUIRE_MODULE) &&
	    !connect_run(run, &khprof_userspace_backend, NULL, output, 0))
		return 0;
	if (!(options->flags & KHPROF_NO_MODULE)) {
		err = may_join ? connect_run(run, &khprof_module_backend, NULL, output, 0) :
				 -ENOENT;
		/* The run that the process was in may just have ended. */
		if (err == -ENOENT || err == -ESRCH || err == -ENODATA)
			err = create_run(run, &khprof_module_backend, options, 0);
		if (!err || (options->flags & KHPROF_REQUIRE_MODULE))
			return err;
	}
	return create_run(run, &khprof_userspace_backend, options, -err);
}

static struct khprof_run *new_run(void)
{
	struct khprof_run *run = mmap(NULL, sizeof(*run), PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (run == MAP_FAILED)
		return NULL;
	run->local = khprof_map_wiped(sizeof(*run->local));
	if (run->local)
		return run;
	munmap(run, sizeof(*run));
	return NULL;
}

/*
 * Returns a struct for a new run. An old one is reused if no thread can still be recording into it,
 * and it is not among the last RESTING_RUNS.
 */
static struct khprof_run *take_run(void)
{
	struct khprof_run **link, **unused = NULL, *run;
	unsigned int later = 0;

	for (link = &runs; *link; link = &(*link)->next) {
		if (unused)
			later++;
		else if (!(*link)->threads)
			unused = link;
	}
	if (later < RESTING_RUNS) {
		*link = new_run();
		return *link;
	}
	run = *unused;
	khprof_details_unmap(run);
	*unused = run->next;
	run->next = NULL;
	*link = run;
	return run;
}

static void make_current(struct khprof_run *run, uint32_t option_flags)
{
	run->cpu_clock = !run->region.module && !khprof_uses_perf(&run->region) &&
			 !(run->region.app.flags & KHPROF_APP_NO_CPU_TIME) &&
			 (option_flags & KHPROF_THREAD_CPU_CLOCK ||
			  run->region.app.flags & KHPROF_APP_CPU_CLOCK);
	last_epoch = last_epoch % INT32_MAX + 1;
	run->epoch = last_epoch;
	khprof_release(&current, run);
	khprof_store(&khprof_fast_gate, run->epoch);
	khprof_publish_epoch(run->epoch);
}

/* The process takes no state and no output file, and each thread waits for its first call. */
static void join_unasked(struct khprof_run *run, const struct khprof_run_marker *marker)
{
	reset_run(run, marker->module ? &khprof_module_backend : &khprof_userspace_backend, false);
	/* A daemon keeps the marker after the wrapper's run, and may be in another by now. */
	if (run->backend->join(run) || khprof_run_marker_id(run->region.layout.id) != marker->id) {
		release_region(run);
		return;
	}
	run->unasked = true;
	run->clock = khprof_clock_of(&run->region.layout);
	prepare_recording(run);
	make_current(run, 0);
}

void khprof_join_wrapper(void)
{
	static bool looked;
	const int saved_errno = errno;
	struct khprof_run_marker marker;
	struct khprof_lock lock;
	struct khprof_run *run;

	if (!__atomic_exchange_n(&looked, true, __ATOMIC_RELAXED) && !getauxval(AT_SECURE) &&
	    khprof_run_marker_find(&marker)) {
		khprof_lock(&lock);
		/* An earlier constructor may have started. */
		run = runs ? NULL : take_run();
		if (run)
			join_unasked(run, &marker);
		khprof_unlock(&lock);
	}
	errno = saved_errno;
}

/*
 * Whether a start goes on in the run that a forked child has inherited, or that was joined unasked.
 * If no thread has recorded in the latter, the start begins afresh, and all of its options apply.
 */
static bool carry_on(struct khprof_run *run, const struct khprof_options *options)
{
	const uint32_t other_mode = run->region.module ? KHPROF_NO_MODULE : KHPROF_REQUIRE_MODULE;

	if (run->unasked && (!run->threads || options->flags & other_mode))
		return false;
	if (run->backend->transition(run, KHPROF_STATE_CREATED))
		return false;
	if (run->unasked) {
		khprof_store(&run->unasked, false);
		khprof_output_begin(run->region.layout.id, false, options->output);
		khprof_verbosity_publish(&run->region);
	}
	return true;
}

static int start(uint64_t copy, const struct khprof_options *options, struct khprof_run **started)
{
	struct khprof_run *run = khprof_current_run();
	int err;

	if (run && run->local->started & copy)
		return -EALREADY;
	if (run && !run->local->started && !(run->holders & ~copy) && !carry_on(run, options)) {
		stop_recording();
		release_region(run);
		run = NULL;
	}
	if (!run) {
		run = take_run();
		if (!run)
			return -ENOMEM;
		err = join_or_create(run, options);
		if (err)
			return err;
		make_current(run, options->flags);
	} else if (options->output) {
		khprof_output_abandon();
		khprof_output_begin(run->region.layout.id, run->local->creator, options->output);
	}
	run->local->started |= copy;
	run->holders |= copy;
	khprof_label_keys_add(&run->region, options);
	khprof_thread_connect(run);
	*started = run;
	return 0;
}

int khprof_start_as(unsigned int copy, const struct khprof_options *options,
		    struct khprof_run **run)
{
	struct khprof_options checked;
	struct khprof_lock lock;
	int err;

	if (!run)
		return -EINVAL;
	*run = NULL;
	err = khprof_options_read(&checked, options, 0);
	if (err)
		return err;
	khprof_watch_exit();
	khprof_lock(&lock);
	khprof_options_from_environment(&checked);
	err = start(1ULL << copy, &checked, run);
	khprof_unlock(&lock);
	return err;
}

/* Takes the lock if @run is the current run, and otherwise returns an error without it. */
static int lock_run(const struct khprof_run *run, struct khprof_lock *lock)
{
	if (!run)
		return -EINVAL;
	khprof_lock(lock);
	if (run == khprof_current_run())
		return 0;
	khprof_unlock(lock);
	return -ESRCH;
}

int khprof_identify(struct khprof_run *run, const char *key, const char *value)
{
	struct khprof_lock lock;
	int err;

	KHPROF_FORWARD(identify, run, key, value);
	err = lock_run(run, &lock);
	if (err)
		return err;
	err = khprof_identity_set(&run->region, key, value);
	khprof_unlock(&lock);
	return err;
}

int khprof_transition(struct khprof_run *run, enum khprof_state state)
{
	struct khprof_lock lock;
	int err;

	KHPROF_FORWARD(transition, run, state);
	err = (unsigned int)state > KHPROF_STATE_FAILED ? -EINVAL : lock_run(run, &lock);
	if (err)
		return err;
	err = run->backend->transition(run, state);
	khprof_unlock(&lock);
	return err;
}

int khprof_snapshot_take(struct khprof_run *run, struct khprof_snapshot **snapshot)
{
	struct khprof_lock lock;
	int err;

	KHPROF_FORWARD(snapshot_take, run, snapshot);
	if (!snapshot)
		return -EINVAL;
	*snapshot = NULL;
	err = lock_run(run, &lock);
	if (err)
		return err;
	khprof_thread_catch_up();
	err = run->backend->snapshot(run, snapshot);
	khprof_unlock(&lock);
	return err;
}

/*
 * Saves the run after the backend's finish or exit, which gave @err. Releases the run and the lock.
 * Unless @last is NULL, it receives the snapshot.
 */
static int save_and_release(struct khprof_run *run, struct khprof_lock *lock,
			    struct khprof_output *output, struct khprof_snapshot **last, int err)
{
	struct khprof_snapshot *snapshot = NULL;

	if (!err && (output || last))
		err = run->backend->snapshot(run, &snapshot);
	release_region(run);
	/* Not earlier: an edge that is under way would charge the run from blank rings. */
	khprof_unwatch_threads(run);
	khprof_unlock(lock);
	if (output)
		err = khprof_output_save(output, snapshot) ?: err;
	if (last && !err)
		*last = snapshot;
	else
		khprof_snapshot_free(snapshot);
	/* A process that outlived the run it joined has nothing left to leave. */
	return err == -ESRCH && !last ? 0 : err;
}

int khprof_finish_as(unsigned int copy, struct khprof_run *run, enum khprof_state status,
		     struct khprof_snapshot **last)
{
	const uint64_t bit = 1ULL << copy;
	struct khprof_output *output;
	struct khprof_lock lock;
	int err;

	if (status != KHPROF_STATE_COMPLETED && status != KHPROF_STATE_FAILED)
		return -EINVAL;
	err = lock_run(run, &lock);
	if (err)
		return err;
	run->holder_failed |= status == KHPROF_STATE_FAILED;
	khprof_thread_catch_up();
	/* The process stays in the run for as long as any of its copies of the library is in it. */
	if (run->holders & bit && run->holders != bit) {
		khprof_forget_holder(copy);
		err = last ? run->backend->snapshot(run, last) : 0;
		khprof_unlock(&lock);
		return err;
	}
	stop_recording();
	khprof_settle_threads(run);
	output = khprof_output_take(run->region.layout.id);
	err = run->backend->finish(run, run->holder_failed ? KHPROF_STATE_FAILED : status,
				   output || last);
	return save_and_release(run, &lock, output, last, err);
}

void khprof_forget_holder(unsigned int copy)
{
	if (!current)
		return;
	current->holders &= ~(1ULL << copy);
	current->local->started &= ~(1ULL << copy);
}

static void keep_at_exit(int code)
{
	const struct khprof_run *run = khprof_connected_run();
	struct khprof_lock lock;

	if (!run || !run->kept || !run->local->creator)
		return;
	khprof_lock(&lock);
	if (run == current) {
		khprof_settle_threads(run);
		khprof_userspace_keep_exit(current, code);
	}
	khprof_unlock(&lock);
}

void khprof_save_at_exit(int code)
{
	struct khprof_output *output;
	struct khprof_lock lock;
	struct khprof_run *run = khprof_acquire(&current);

	if (!run || khprof_load(&run->unasked))
		return;
	if (!khprof_output_is_due_at_exit()) {
		keep_at_exit(code);
		return;
	}
	khprof_lock(&lock);
	run = khprof_current_run();
	output = run ? khprof_output_take(run->region.layout.id) : NULL;
	if (!output) {
		khprof_unlock(&lock);
		return;
	}
	khprof_thread_catch_up();
	stop_recording();
	khprof_settle_threads(run);
	save_and_release(run, &lock, output, NULL, run->backend->exit_process(run, code));
}

void khprof_free_runs(void)
{
	struct khprof_run *run;

	khprof_sampler_stop(&sampler);
	while ((run = runs)) {
		runs = run->next;
		close_files(run);
		khprof_details_unmap(run);
		if (run->arena)
			munmap(run->arena, run->arena_size);
		munmap(run->local, sizeof(*run->local));
		munmap(run, sizeof(*run));
	}
	stop_recording();
}
