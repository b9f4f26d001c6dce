// SPDX-License-Identifier: MIT
/* The backend for a run that the module keeps. run.h describes each operation. */
#include <errno.h>

#include "backend/device.h"
#include "backend/run.h"

static int join(struct khprof_run *run)
{
	const int err = khprof_device_open(&run->file, &run->region, KHPROF_OPEN_JOIN, 0);

	return err ? err : khprof_run_map(run, run->file.fd);
}

static int create(struct khprof_run *run, const struct khprof_options *options, int module_error)
{
	const int err = khprof_device_create(&run->file, &run->region, options);

	(void)module_error;
	return err ? err : khprof_run_map(run, run->file.fd);
}

static int begin(struct khprof_run *run)
{
	return khprof_device_start(&run->file, 0, 0);
}

/* Opens the device again if the program has closed the descriptor, as a daemon does. */
static int reconnect(struct khprof_run *run)
{
	struct khprof_region region;
	int err;

	if (khprof_file_intact(&run->file))
		return 0;
	err = khprof_device_open(&run->file, &region, KHPROF_OPEN_JOIN, 0);
	if (!err && region.layout.id != run->region.layout.id) {
		khprof_file_close(&run->file);
		err = -ENOENT;
	}
	return err == -ENOENT ? -ESRCH : err;
}

static int inherit(struct khprof_run *run)
{
	int err;

	if (run->region.layout.running.count)
		return 0;
	/*
	 * A module that is too old to have the table of running tasks gives a forked child neither
	 * the mapping nor the right to use the descriptor.
	 */
	run->arena = NULL;
	khprof_file_close(&run->file);
	err = reconnect(run);
	return err ? err : khprof_run_map(run, run->file.fd);
}

static int ask_for_slot(struct khprof_run *run)
{
	struct khprof_thread request = { .size = sizeof(request) };
	const int err = reconnect(run) ?:
					 khprof_device_call(&run->file, KHPROF_IOC_THREAD, &request);

	/* The module has its own count of the tasks that it has no slot for. */
	if (err && err != -ESRCH)
		khprof_count_drop(&run->region, KHPROF_DROP_UNRECORDED);
	if (err)
		return err;
	run->clock.offset_ns = request.clock_offset_ns;
	return (int)request.slot;
}

static int enter_thread(struct khprof_run *run)
{
	int64_t offset_ns;
	const int slot = khprof_device_slot(&run->region, &offset_ns);

	if (slot >= 0)
		run->clock.offset_ns = offset_ns;
	return slot == -ENOTSUP ? ask_for_slot(run) : slot;
}

/* The module sees the exit for itself. */
static void exit_thread(struct khprof_run *run, uint32_t slot)
{
	(void)run, (void)slot;
}

/*
 * A forked child may use its parent's descriptor only while it is counted in the run. After that
 * the module's EPERM means that the run is gone.
 */
static int as_member(int err)
{
	return err == -EPERM ? -ESRCH : err;
}

static int transition(struct khprof_run *run, enum khprof_state state)
{
	const int err = reconnect(run);
	int64_t offset_ns;

	if (!err)
		return as_member(khprof_device_change(&run->file, KHPROF_IOC_TRANSITION, state));
	/* A child that can no longer reach the device still joins, through its mapping. */
	return state == KHPROF_STATE_CREATED && khprof_device_slot(&run->region, &offset_ns) >= 0 ?
		       0 :
		       err;
}

/* Tells the module whether this thread's next reads are the library's, and so not to be counted. */
static void mark_reads(const struct khprof_run *run, uint32_t flags)
{
	struct khprof_thread request = { .size = sizeof(request), .flags = flags };

	/* The call fails for a thread that is not counted, whose reads then do no harm. */
	khprof_device_call(&run->file, KHPROF_IOC_THREAD, &request);
}

static void sample(struct khprof_run *run, enum khprof_moment moment)
{
	if (!run->local->sampler)
		return;
	mark_reads(run, KHPROF_THREAD_OWN_READS);
	khprof_sample(run->local->sampler, &run->region, moment);
	mark_reads(run, 0);
}

static int finish(struct khprof_run *run, enum khprof_state status, bool watched)
{
	const int err = reconnect(run);

	/* The module retains an ended run, so a snapshot may follow whatever @watched says. */
	(void)watched;
	if (err)
		return err;
	sample(run, KHPROF_AT_END);
	return as_member(khprof_device_change(&run->file, KHPROF_IOC_FINISH, status));
}

static int exit_process(struct khprof_run *run, int code)
{
	struct khprof_exit request = { sizeof(request), code };
	int err = reconnect(run);

	if (err)
		return err;
	sample(run, KHPROF_AT_END);
	err = as_member(khprof_device_call(&run->file, KHPROF_IOC_EXIT, &request));
	/*
	 * An older module lacks this request, and the snapshot is then of a run that is still
	 * going.
	 */
	return err == -ENOTTY ? 0 : err;
}

static int snapshot(struct khprof_run *run, struct khprof_snapshot **result)
{
	const int err = reconnect(run);

	if (err)
		return err;
	sample(run, KHPROF_MEANWHILE);
	return khprof_device_snapshot(&run->file, &run->region, run->local->sampler, result);
}

const struct khprof_backend khprof_module_backend = {
	.join = join,
	.create = create,
	.begin = begin,
	.inherit = inherit,
	.enter_thread = enter_thread,
	.exit_thread = exit_thread,
	.transition = transition,
	.finish = finish,
	.exit_process = exit_process,
	.snapshot = snapshot,
};
