// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/children.h"
#include "observe/clean_exec.h"
#include "observe/descendants.h"
#include "backend/device.h"
#include "record/labels.h"
#include "record/lock.h"
#include "record/options.h"
#include "record/stage_log_writer.h"
#include "observe/kept_run.h"
#include "observe/observer.h"
#include "observe/procfs.h"
#include "observe/revealed.h"
#include "region/paths.h"
#include "region/suspend.h"
#include "backend/userspace.h"
#include "observe/run_marker_writer.h"

#define OBSERVE_FLAGS                                                                  \
	(KHPROF_OBSERVE_SYSCALLS | KHPROF_OBSERVE_FUTEXES | KHPROF_OBSERVE_MONOTONIC | \
	 KHPROF_OBSERVE_REVEAL)

/* Shell scripts take the descriptors below this for themselves. */
#define FIRST_INHERITED_FD 20
/* A saved snapshot may be this much larger than its region. Unused room takes no memory. */
#define SNAPSHOT_MARGIN (8U << 20)

struct khprof_observer {
	struct khprof_file file; /* the device, or the memfd */
	struct khprof_region region;
	struct khprof_sampler sampler; /* unsampled unless the observer created the run */
	struct khprof_reveal reveal;
	struct khprof_kept_run kept_run; /* its id is 0 unless the observer reads a kept run */
	struct khprof_run_marker marker; /* of a wrapped command */

	/* The rest is only for a command that is wrapped in userspace mode. */
	bool had_children; /* the wrapper had children before it started the command */
	struct khprof_account account;
	struct khprof_before_exec *before_exec; /* shared with the child */
	struct khprof_descendants *descendants; /* or NULL */
	bool peak_is_masked;
	struct khprof_segment segment;
	struct khprof_kept *kept; /* the end of @segment, or NULL if the run is not kept */
};

static int read_options(struct khprof_options *to, const struct khprof_options *from)
{
	const int err = khprof_options_read(to, from, OBSERVE_FLAGS);
	struct khprof_lock lock;

	khprof_lock(&lock);
	khprof_options_from_environment(to);
	khprof_unlock(&lock);
	/* The program may name keys of its own when it joins. */
	to->flags |= KHPROF_OPTION_LABEL_ROOM;
	return err;
}

/* Returns NULL for somebody else's run: this machine's state now says nothing of it. */
static const struct khprof_sampler *sample(struct khprof_observer *observer,
					   enum khprof_moment moment)
{
	if (observer->sampler.moment == KHPROF_UNSAMPLED)
		return NULL;
	khprof_sample(&observer->sampler, &observer->region, moment);
	return &observer->sampler;
}

static int map_region(struct khprof_observer *observer, int protection)
{
	void *base = mmap(NULL, (size_t)observer->region.layout.region_size, protection, MAP_SHARED,
			  observer->file.fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	observer->region.base = base;
	return 0;
}

static void disconnect(struct khprof_observer *observer)
{
	if (observer->region.base)
		munmap(observer->region.base, (size_t)observer->region.layout.region_size);
	observer->region.base = NULL;
	if (observer->before_exec)
		munmap(observer->before_exec, sizeof(*observer->before_exec));
	if (observer->kept && observer->kept->stage != KHPROF_KEPT_FINISHED)
		khprof_segment_remove(&observer->segment);
	khprof_segment_detach(&observer->segment);
	khprof_descendants_free(observer->descendants);
	khprof_sampler_stop(&observer->sampler);
	khprof_file_close(&observer->file);
}

void khprof_observer_close(struct khprof_observer *observer)
{
	if (observer)
		disconnect(observer);
	free(observer);
}

static int hand_over(struct khprof_observer *observer, int err, struct khprof_observer **result)
{
	if (err)
		khprof_observer_close(observer);
	*result = err ? NULL : observer;
	return err;
}

int khprof_observer_open(uint64_t id, struct khprof_observer **result)
{
	struct khprof_observer *observer = calloc(1, sizeof(*observer));
	int err = observer ? 0 : -ENOMEM;

	if (!err)
		err = khprof_device_open(&observer->file, &observer->region,
					 id ? 0 : KHPROF_OPEN_LATEST, id);
	if (!err)
		err = map_region(observer, PROT_READ);
	/* An ended run cannot be mapped. The module copies its region into each report instead. */
	return hand_over(observer, err == -ENODATA ? 0 : err, result);
}

int khprof_observer_open_kept(const struct khprof_kept_run *run, struct khprof_observer **result)
{
	*result = calloc(1, sizeof(**result));
	if (!*result)
		return -ENOMEM;
	(*result)->kept_run = *run;
	(*result)->region.layout.id = run->id;
	return 0;
}

static int create_in_module(struct khprof_observer *observer, const struct khprof_options *options)
{
	int err = khprof_device_create(&observer->file, &observer->region, options);

	if (!err)
		err = map_region(observer, PROT_READ | PROT_WRITE);
	if (err)
		disconnect(observer);
	else
		khprof_identity_begin(&observer->region);
	return err;
}

/* Fills in the label keys and the stage log of a new run, in either mode. */
static void prepare(const struct khprof_observer *observer, const struct khprof_options *options)
{
	khprof_label_keys_add(&observer->region, options);
	khprof_log_begin(&observer->region);
}

int khprof_observer_attach(pid_t pid, const struct khprof_options *options,
			   struct khprof_observer **result)
{
	struct khprof_observer *observer = calloc(1, sizeof(*observer));
	struct khprof_options checked;
	int err = observer ? read_options(&checked, options) : -ENOMEM;

	/* Only a program's own user may have it paused. */
	if (!err)
		checked.flags &= ~KHPROF_ALLOW_EXPERIMENTS;
	if (!err)
		err = pid > 0 ? create_in_module(observer, &checked) : -ESRCH;
	if (!err) {
		prepare(observer, &checked);
		khprof_reveal_begin(&observer->reveal, checked.flags, pid);
		khprof_sampler_start(&observer->sampler, &observer->region, pid, false);
		err = khprof_device_start(&observer->file, 0, pid);
	}
	return hand_over(observer, err, result);
}

int khprof_observer_detach(struct khprof_observer *observer)
{
	int err;

	sample(observer, KHPROF_AT_END);
	err = khprof_device_change(&observer->file, KHPROF_IOC_FINISH, KHPROF_STATE_COMPLETED);
	/* ESRCH means that the process has exited, which has ended the run already. */
	return err == -ESRCH ? 0 : err;
}

void khprof_observer_skip_rings(struct khprof_observer *observer)
{
	observer->region.without_rings = true;
}

const struct khprof_region *khprof_observer_region(const struct khprof_observer *observer)
{
	return &observer->region;
}

bool khprof_observer_stage_name(const struct khprof_observer *observer, uint32_t row,
				char name[KHPROF_NAME_MAX + 1])
{
	const struct khprof_region *region = &observer->region;
	const int table = KHPROF_TABLE_NAMES + KHPROF_KIND_STAGE;
	struct khprof_name copy;

	if (!region->base || row < khprof_first_row(KHPROF_KIND_STAGE) ||
	    row >= khprof_rows(region, table) ||
	    !khprof_name_read(khprof_shared(region, table, khprof_home_of(region, row)), &copy))
		return false;
	khprof_text_read(name, copy.text, KHPROF_NAME_MAX + 1);
	return true;
}

size_t khprof_observer_labels(const struct khprof_observer *observer, uint32_t label_set,
			      struct khprof_label_text labels[KHPROF_MAX_LABEL_KEYS])
{
	return observer->region.base ? khprof_labels_read(&observer->region, label_set, labels) : 0;
}

int khprof_observer_call(struct khprof_observer *observer, unsigned long request, void *argument)
{
	return khprof_device_call(&observer->file, request, argument);
}

int khprof_observer_discard(struct khprof_observer *observer)
{
	if (observer->kept_run.id)
		return khprof_kept_discard(&observer->kept_run);
	return khprof_device_call(&observer->file, KHPROF_IOC_DISCARD, NULL);
}

/* A process is in one of the module's runs at a time, and so is the child that it forks. */
static bool is_in_a_run(void)
{
	struct khprof_region region;
	struct khprof_file device;
	const int err = khprof_device_open(&device, &region, KHPROF_OPEN_JOIN, 0);

	khprof_file_close(&device);
	return !err || err == -EPROTO || (err == -EPERM && !access("/dev/khprof", R_OK | W_OK));
}

/* A job's row is nearly all zeros, which a snapshot leaves out. */
static size_t snapshot_room(const struct khprof_layout *layout)
{
	return (size_t)layout->region_size - (size_t)layout->jobs.stride * layout->jobs.count +
	       SNAPSHOT_MARGIN;
}

static int create_in_userspace(struct khprof_observer *observer,
			       const struct khprof_options *options, int module_error)
{
	struct khprof_region *region = &observer->region;
	int err = khprof_userspace_plan(region, options, module_error) ?:
			  khprof_memfd_create(&observer->file, region);
	struct khprof_before_exec *before_exec;
	int moved;

	if (!err)
		err = map_region(observer, PROT_READ | PROT_WRITE);
	if (err)
		return err;
	memcpy(region->base, &region->layout, sizeof(region->layout));
	khprof_identity_begin(region);
	moved = fcntl(observer->file.fd, F_DUPFD_CLOEXEC, FIRST_INHERITED_FD);
	if (moved >= 0) {
		close(observer->file.fd);
		observer->file.fd = moved;
	}
	observer->had_children = khprof_has_children();
	before_exec = mmap(NULL, sizeof(*before_exec), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (before_exec == MAP_FAILED)
		return -errno;
	observer->before_exec = before_exec;
	observer->kept = khprof_segment_create(&observer->segment, region->layout.id, options,
					       snapshot_room(&region->layout), NULL, 0);
	if (observer->kept) {
		observer->kept->wrapped = 1;
		observer->kept->wrapper_fd = (uint64_t)observer->file.fd;
	}
	return 0;
}

int khprof_observer_wrap(const struct khprof_options *options, struct khprof_observer **result)
{
	struct khprof_observer *observer = calloc(1, sizeof(*observer));
	struct khprof_options checked;
	int err = observer ? read_options(&checked, options) : -ENOMEM, module_error;

	if (err)
		return hand_over(observer, err, result);
	if (checked.flags & KHPROF_NO_MODULE)
		err = -ECANCELED;
	else
		err = is_in_a_run() ? -EBUSY : create_in_module(observer, &checked);
	if (err && !(checked.flags & KHPROF_REQUIRE_MODULE)) {
		/* By the log, the wrapper gives stages to what it learns from perf or procfs. */
		if (!checked.measure || checked.measure & KHPROF_MEASURE_WALL_TIME)
			checked.flags |= KHPROF_STAGE_LOG;
		module_error = -err;
		err = create_in_userspace(observer, &checked, module_error);
		/* The whole of a memfd counts against the limit on a file's size. */
		if (err == -EFBIG) {
			checked.flags |= KHPROF_OPTION_SMALL;
			err = create_in_userspace(observer, &checked, module_error);
		}
	}
	if (!err) {
		observer->marker = (struct khprof_run_marker){
			getpid(), observer->file.fd,
			khprof_run_marker_id(observer->region.layout.id), observer->region.module
		};
		prepare(observer, &checked);
		khprof_reveal_begin(&observer->reveal, checked.flags, 0);
		khprof_sampler_start(&observer->sampler, &observer->region, 0, true);
		observer->account.start_ns = khprof_run_now(&observer->region);
	}
	return hand_over(observer, err, result);
}

int khprof_observer_enter(struct khprof_observer *observer)
{
	const int err = khprof_run_marker_leave(&observer->marker, observer->region.layout.id);

	if (err)
		return err;
	if (observer->region.module)
		return khprof_device_start(&observer->file, KHPROF_START_WRAPPED, 0);
	if (fcntl(observer->file.fd, F_SETFD, 0))
		return -errno;
	khprof_userspace_begin(&observer->region, khprof_run_now(&observer->region));
	if (observer->kept)
		khprof_release(&observer->kept->magic, KHPROF_KEPT_MAGIC);
	return 0;
}

void khprof_observer_exec(struct khprof_observer *observer, const char *path, char *const *argv)
{
	if (observer->region.module)
		execv(path, argv);
	else
		khprof_clean_exec(path, argv, observer->before_exec);
}

int khprof_observer_follow(struct khprof_observer *observer, pid_t child)
{
	if (observer->region.module)
		return 0;
	observer->descendants = khprof_descendants_follow(&observer->region, &observer->marker,
							  child, observer->had_children);
	return observer->descendants ? 0 : -ENOMEM;
}

uint64_t khprof_observer_tend(struct khprof_observer *observer)
{
	return observer->descendants ? khprof_descendants_tend(observer->descendants) : UINT64_MAX;
}

void khprof_observer_each_process(struct khprof_observer *observer,
				  void (*visit)(pid_t pid, void *arg), void *arg)
{
	khprof_descendants_each(observer->descendants, visit, arg);
}

uint64_t khprof_observer_end_ns(struct khprof_observer *observer)
{
	if (!observer->account.now_ns)
		observer->account.now_ns = khprof_run_now(&observer->region);
	return observer->account.now_ns;
}

static void read_program(pid_t child, char *program, size_t size)
{
	struct khprof_procfs_stat stat;

	if (khprof_procfs_read_stat(child, 0, &stat))
		snprintf(program, size, "%s", stat.name);
}

/* Leaves out what the child did before its exec, and the library's own reads. */
static void subtract_overhead(struct khprof_observer *observer)
{
	const struct khprof_userspace_state *state = khprof_userspace_state(&observer->region);
	struct khprof_kernel overhead = khprof_before_exec_usage(observer->before_exec);

	overhead.read_chars += khprof_load(&state->own_chars);
	overhead.read_syscalls += khprof_load(&state->own_reads);
	khprof_kernel_subtract(&observer->account.totals, &overhead);
}

/*
 * Returns how long the run waited for a CPU, or 0 if that is unknown. By now procfs has the figure
 * only for the command's first thread, so it counts only if that thread did most of the work.
 */
static uint64_t delay_of_run(const struct khprof_observer *observer, struct khprof_delay command)
{
	const struct khprof_delay *before = &observer->before_exec->delay;
	const struct khprof_kernel *totals = &observer->account.totals;
	const uint64_t switches = totals->voluntary_switches + totals->involuntary_switches;

	if (khprof_minus(command.timeslices, before->timeslices) + 1 < switches * 9 / 10 ||
	    khprof_minus(command.cpu_ns, before->cpu_ns) <= totals->cpu_ns / 10 * 9)
		return 0;
	/* 0 would mean that it is not known. */
	return khprof_minus(command.ns, before->ns) ?: 1;
}

static int reap_and_measure(struct khprof_observer *observer, pid_t child, int *wait_status)
{
	const struct khprof_delay delay = khprof_process_delay(child);
	struct khprof_account *account = &observer->account;
	uint64_t peak_bytes, *mark = &account->resources.resident_high_water_bytes;
	int err;

	read_program(child, account->program, sizeof(account->program));
	if (observer->descendants)
		khprof_descendants_stop(observer->descendants);
	err = khprof_reap(child, wait_status, &account->totals, &peak_bytes);
	if (err)
		return err;
	account->resources = khprof_unknown_resources;
	*mark = khprof_before_exec_masks(observer->before_exec, peak_bytes) ? 0 : peak_bytes;
	if (observer->descendants)
		khprof_descendants_settle(observer->descendants, account);
	observer->peak_is_masked = *mark < peak_bytes;
	if (!*mark)
		*mark = peak_bytes;
	subtract_overhead(observer);
	account->delay_ns = delay_of_run(observer, delay);
	account->pid = child;
	account->wait_status = *wait_status;
	account->io_closed = prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) != 1;
	account->exited = true;
	account->ended = true;
	khprof_store(&khprof_userspace_state(&observer->region)->ended, 1);
	return 0;
}

int khprof_observer_reap(struct khprof_observer *observer, pid_t child, int *wait_status)
{
	uint64_t entered_ns;
	siginfo_t info;

	while (waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT) && errno == EINTR)
		;
	khprof_observer_end_ns(observer);
	if (observer->kept)
		khprof_store(&observer->kept->reaped_ns, observer->account.now_ns);
	/* Until it is reaped, the command still has its affinity. */
	observer->sampler.target.pid = child;
	observer->account.sampler = sample(observer, KHPROF_AT_END);
	if (observer->region.module)
		return waitpid(child, wait_status, 0) < 0 ? -errno : 0;
	/* What the wrapper did before its child entered is no part of the run. */
	entered_ns = khprof_load(&khprof_userspace_state(&observer->region)->start_ns);
	if (entered_ns > observer->account.start_ns && entered_ns <= observer->account.now_ns)
		observer->account.start_ns = entered_ns;
	return reap_and_measure(observer, child, wait_status);
}

static int take_snapshot(struct khprof_observer *observer, struct khprof_snapshot **snapshot)
{
	int err;

	*snapshot = NULL;
	if (observer->region.module)
		return khprof_device_snapshot(&observer->file, &observer->region,
					      sample(observer, KHPROF_MEANWHILE), snapshot);
	/* Without the module there are no totals to be had before the command is reaped. */
	if (!observer->account.ended)
		return -EAGAIN;
	err = khprof_userspace_snapshot(&observer->region, &observer->account, snapshot);
	if (err)
		return err;
	if (observer->peak_is_masked)
		khprof_add_gap(
			*snapshot, "peak-resident-bytes",
			"the command was no larger than the process that it replaced, so "
			"its peak is as last seen, or if it was too short for that, an upper bound");
	if (observer->descendants)
		khprof_descendants_add_gaps(observer->descendants, *snapshot);
	return 0;
}

int khprof_observer_snapshot(struct khprof_observer *observer, struct khprof_snapshot **snapshot)
{
	int err;

	if (observer->kept_run.id)
		return khprof_kept_snapshot(&observer->kept_run, observer->region.without_rings,
					    snapshot);
	err = take_snapshot(observer, snapshot);
	if (err)
		return err;
	err = khprof_reveal_add(&observer->reveal, observer, &observer->file, *snapshot);
	if (!err)
		return khprof_snapshot_complete(*snapshot, snapshot);
	khprof_snapshot_free(*snapshot);
	*snapshot = NULL;
	return err;
}

void khprof_observer_keep(struct khprof_observer *observer, const struct khprof_snapshot *snapshot)
{
	const struct khprof_summary_row *summary = snapshot->summary.row;
	struct khprof_kept *kept = observer->kept;
	size_t size;
	char *data;

	if (!kept)
		return;
	if (!khprof_snapshot_encode(snapshot, &data, &size) &&
	    size <= observer->segment.size - sizeof(*kept)) {
		memcpy(observer->segment.base, data, size);
		khprof_store(&kept->snapshot_size, size);
		khprof_text_write(kept->program, observer->account.program, sizeof(kept->program));
		khprof_kept_close(kept, KHPROF_KEPT_FINISHED,
				  summary->state == KHPROF_STATE_FAILED || summary->exit_code);
	}
	free(data);
}
