// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "files.h"
#include "perf_counters.h"

#define MILLION 1000000
/* Half of what select() can watch. */
#define MAX_DESCRIPTORS 512
#define MAX_ATTEMPTS 8

/* Two to a group at most: any PMU can schedule that, even beside the NMI watchdog. */
const struct khprof_perf_event khprof_hardware_events[KHPROF_PERF_EVENTS] = {
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, true },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, false },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, true },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, false },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, true },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, false },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, false },
};

struct counter {
	struct khprof_file file;
	uint64_t id;
	bool leads;
};

struct thread {
	pid_t tid;
	bool counted;
	struct counter counters[KHPROF_PERF_EVENTS];
};

struct thread_list {
	struct thread *threads;
	size_t count;
	bool complete;
};

struct khprof_perf_counters {
	struct khprof_perf_target target;
	struct thread_list list;
	size_t counted;
	size_t missed;
	unsigned int lacking; /* a bit for each event that the PMU does not have */
	bool kernel_excluded;
	bool filtered;
	int error; /* why the last thread that is not counted is not */
	rlim_t descriptor_limit;
	size_t descriptors;
};

/* What read() gives: the sums over a thread and all that inherited from it, dead or alive. */
struct reading {
	uint64_t value;
	uint64_t enabled;
	uint64_t running;
};

static int by_tid(const void *one, const void *other)
{
	return ((const struct thread *)one)->tid - ((const struct thread *)other)->tid;
}

static struct thread *find_thread(const struct thread_list *list, pid_t tid)
{
	const struct thread key = { .tid = tid };

	return list->count ? bsearch(&key, list->threads, list->count, sizeof(key), by_tid) : NULL;
}

static bool add_thread(struct thread_list *list, pid_t tid)
{
	/* The array doubles whenever the count reaches a power of two. */
	if (!(list->count & (list->count - 1))) {
		struct thread *grown =
			realloc(list->threads, (list->count * 2 + 1) * sizeof(*grown));

		if (!grown)
			return false;
		list->threads = grown;
	}
	list->threads[list->count++] = (struct thread){ .tid = tid };
	return true;
}

static pid_t first_tid(const struct khprof_perf_target *target)
{
	return target->pid ? target->pid : (pid_t)syscall(SYS_gettid);
}

/* Holds first_tid() unless memory ran out, and nothing else if procfs is of no use. */
static struct thread_list list_threads(const struct khprof_perf_target *target)
{
	struct thread_list list = { 0 };
	const struct dirent *entry;
	char path[32] = "/proc/self/task";
	DIR *directory;

	if (target->pid)
		snprintf(path, sizeof(path), "/proc/%d/task", (int)target->pid);
	directory = opendir(path);
	if (directory) {
		list.complete = true;
		while (list.complete && (entry = readdir(directory))) {
			const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

			list.complete = tid <= 0 || add_thread(&list, tid);
		}
		closedir(directory);
	}
	if (list.count)
		qsort(list.threads, list.count, sizeof(*list.threads), by_tid);
	/* The procfs of another pid namespace gives numbers that mean other tasks here. */
	if (!find_thread(&list, first_tid(target))) {
		list.count = 0;
		list.complete = false;
		add_thread(&list, first_tid(target));
	}
	return list;
}

/* perf events share one inode with every eventfd and epoll, so only the id tells them apart. */
static bool counter_intact(const struct counter *counter)
{
	uint64_t id = 0;

	return khprof_file_intact(&counter->file) &&
	       !syscall(SYS_ioctl, counter->file.fd, PERF_EVENT_IOC_ID, &id) && id == counter->id;
}

static void close_thread(struct thread *thread)
{
	for (size_t i = 0; i < KHPROF_PERF_EVENTS; i++) {
		if (counter_intact(&thread->counters[i]))
			close(thread->counters[i].file.fd);
		thread->counters[i].file.held = false;
	}
}

/*
 * Without PERF_FORMAT_GROUP: the kernel refuses to read a group as one while a child lives that
 * was forked before the group was whole.
 */
static int open_counter(const struct khprof_perf_counters *counters, struct thread *thread,
			size_t index, int leader)
{
	struct counter *counter = &thread->counters[index];
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = counters->target.events[index].type,
		.config = counters->target.events[index].config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.inherit = 1,
		.disabled = leader < 0,
		.enable_on_exec = leader < 0 && counters->target.from_exec,
		.exclude_kernel = counters->kernel_excluded,
		.exclude_hv = counters->kernel_excluded,
	};
	int err = khprof_file_hold(&counter->file,
				   (int)syscall(SYS_perf_event_open, &attributes, thread->tid, -1,
						leader, PERF_FLAG_FD_CLOEXEC));

	if (err)
		return err;
	counter->leads = leader < 0;
	/* The lowest free number shows how many are in use. The upper half is the program's. */
	if ((rlim_t)counter->file.fd >= counters->descriptor_limit / 2)
		err = -EMFILE;
	else if (syscall(SYS_ioctl, counter->file.fd, PERF_EVENT_IOC_ID, &counter->id))
		err = -errno;
	if (err)
		khprof_file_close(&counter->file);
	return err;
}

static bool means_lacking(int err)
{
	return err == -ENOENT || err == -EOPNOTSUPP || err == -ENODEV || err == -EINVAL;
}

/* The first thread to be counted settles which events there are, and the rest must have them. */
static int open_events(struct khprof_perf_counters *counters, struct thread *thread)
{
	size_t descriptors = counters->descriptors;
	int leader = -1;

	if (!counters->counted)
		counters->lacking = 0;
	for (size_t i = 0; i < counters->target.event_count; i++) {
		int err;

		if (!counters->target.events[i].with_previous)
			leader = -1;
		if (counters->lacking & 1U << i)
			continue;
		if (descriptors >= MAX_DESCRIPTORS || descriptors >= counters->descriptor_limit / 4)
			return -EMFILE;
		err = open_counter(counters, thread, i, leader);
		/* The PMU cannot hold both at once, or a fork has taken the leader's context. */
		if (err == -EINVAL && leader >= 0)
			err = open_counter(counters, thread, i, -1);
		if (means_lacking(err) && !counters->counted) {
			counters->lacking |= 1U << i;
			continue;
		}
		if (err)
			return err;
		if (thread->counters[i].leads)
			leader = thread->counters[i].file.fd;
		descriptors++;
	}
	if (descriptors == counters->descriptors)
		return -ENOENT;
	counters->descriptors = descriptors;
	return 0;
}

static void open_thread(struct khprof_perf_counters *counters, struct thread *thread)
{
	int err = open_events(counters, thread);

	/* A perf_event_paranoid of 2 allows user space alone. */
	if (err == -EACCES && !counters->counted && !counters->kernel_excluded) {
		close_thread(thread);
		counters->kernel_excluded = true;
		err = open_events(counters, thread);
	}
	if (!err) {
		thread->counted = true;
		counters->counted++;
		return;
	}
	close_thread(thread);
	if (err != -ESRCH)
		counters->missed++;
	if (err != -ESRCH || !counters->error)
		counters->error = -err;
}

static void open_threads(struct khprof_perf_counters *counters)
{
	struct thread_list *list = &counters->list;
	struct thread *first;

	*list = list_threads(&counters->target);
	first = find_thread(list, first_tid(&counters->target));
	if (!first) {
		counters->error = ENOMEM;
		return;
	}
	/* If descriptors run short, it is the one most likely to start the workers. */
	open_thread(counters, first);
	if (counters->error == ENOENT)
		return;
	for (size_t i = 0; i < list->count; i++)
		if (&list->threads[i] != first)
			open_thread(counters, &list->threads[i]);
}

static void enable_threads(const struct thread_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		for (size_t event = 0; event < KHPROF_PERF_EVENTS; event++) {
			const struct counter *counter = &list->threads[i].counters[event];

			if (counter->file.held && counter->leads)
				syscall(SYS_ioctl, counter->file.fd, PERF_EVENT_IOC_ENABLE, 0);
		}
	}
}

static void close_threads(struct thread_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		close_thread(&list->threads[i]);
	free(list->threads);
}

static size_t count_newcomers(const struct khprof_perf_counters *counters)
{
	const struct thread_list now = list_threads(&counters->target);
	size_t newcomers = 0;

	for (size_t i = 0; i < now.count; i++)
		newcomers += !find_thread(&counters->list, now.threads[i].tid);
	free(now.threads);
	return newcomers;
}

/*
 * Nothing tells whether a thread that was born during the opening has inherited the events, and
 * opening them for one that has would count it twice. So a birth makes it all start again. Those
 * of the last attempt are reported as missed, which some of them may not be.
 */
struct khprof_perf_counters *khprof_perf_open(const struct khprof_perf_target *target)
{
	struct khprof_perf_counters *counters = malloc(sizeof(*counters));
	struct rlimit limit = { 0 };

	if (!counters)
		return NULL;
	/* A filter may answer by killing the program, as systemd's do, and cannot be asked first. */
	if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0) {
		*counters = (struct khprof_perf_counters){ .filtered = true };
		return counters;
	}
	getrlimit(RLIMIT_NOFILE, &limit);
	for (int attempt = 1;; attempt++) {
		size_t newcomers;

		*counters = (struct khprof_perf_counters){ .target = *target,
							   .descriptor_limit = limit.rlim_cur };
		open_threads(counters);
		if (!counters->counted || target->from_exec)
			return counters;
		enable_threads(&counters->list);
		newcomers = count_newcomers(counters);
		if (!newcomers || attempt == MAX_ATTEMPTS) {
			counters->missed += newcomers;
			return counters;
		}
		close_threads(&counters->list);
	}
}

void khprof_perf_close(struct khprof_perf_counters *counters)
{
	if (counters)
		close_threads(&counters->list);
	free(counters);
}

uint64_t khprof_perf_scale(uint64_t value, uint64_t enabled, uint64_t running)
{
	unsigned __int128 scaled;

	/* Both times stand still while the threads sleep, so 0 of 0 is a full count. */
	if (running >= enabled)
		return value;
	if (!running)
		return KHPROF_UNKNOWN;
	scaled = (unsigned __int128)value * enabled / running;
	return scaled < KHPROF_UNKNOWN ? (uint64_t)scaled : KHPROF_UNKNOWN;
}

/* Adds all of a thread's events or none, so that ratios are of the same threads. */
static bool add_readings(const struct khprof_perf_counters *counters, const struct thread *thread,
			 struct reading *sums, struct khprof_perf_sample *sample)
{
	struct reading readings[KHPROF_PERF_EVENTS] = { 0 };

	for (size_t i = 0; i < counters->target.event_count; i++) {
		ssize_t length;

		if (counters->lacking & 1U << i)
			continue;
		if (!counter_intact(&thread->counters[i]))
			return false;
		length = read(thread->counters[i].file.fd, &readings[i], sizeof(readings[i]));
		sample->read_calls++;
		sample->read_bytes += length > 0 ? (uint64_t)length : 0;
		if (length != sizeof(readings[i]))
			return false;
	}
	for (size_t i = 0; i < KHPROF_PERF_EVENTS; i++) {
		sums[i].value += readings[i].value;
		sums[i].enabled += readings[i].enabled;
		sums[i].running += readings[i].running;
	}
	return true;
}

static void explain_failure(const struct khprof_perf_counters *counters,
			    struct khprof_perf_sample *sample)
{
	static const struct {
		int error;
		enum khprof_availability availability;
		const char *detail;
	} causes[] = {
		{ ENOENT, KHPROF_UNSUPPORTED, "the CPU or the hypervisor offers no PMU" },
		{ ENOSYS, KHPROF_UNSUPPORTED, "the kernel has no perf events" },
		{ EACCES, KHPROF_PERMISSION_DENIED,
		  "kernel.perf_event_paranoid or the process's owner rules it out without CAP_PERFMON" },
		{ EPERM, KHPROF_PERMISSION_DENIED, "a security policy refuses perf_event_open" },
		{ EMFILE, KHPROF_UNAVAILABLE, "the process has no descriptors to spare" },
		{ ENFILE, KHPROF_UNAVAILABLE, "the system has no descriptors to spare" },
		{ ENOMEM, KHPROF_UNAVAILABLE, "there was no memory for the counters" },
		{ EBUSY, KHPROF_UNAVAILABLE, "another program has the PMU to itself" },
		{ ESRCH, KHPROF_UNAVAILABLE, "the process had exited" },
	};
	const int error = counters ? counters->error : ENOMEM;

	sample->availability = KHPROF_UNAVAILABLE;
	sample->detail = "perf_event_open failed";
	if (counters && counters->filtered) {
		sample->availability = KHPROF_PERMISSION_DENIED;
		sample->detail = "under a seccomp filter, perf_event_open could kill the program";
	} else if (counters && counters->counted) {
		sample->detail = "the program closed the counters' descriptors";
	} else {
		for (size_t i = 0; i < sizeof(causes) / sizeof(causes[0]); i++) {
			if (causes[i].error == error) {
				sample->availability = causes[i].availability;
				sample->detail = causes[i].detail;
			}
		}
	}
}

void khprof_perf_sample(const struct khprof_perf_counters *counters,
			struct khprof_perf_sample *sample)
{
	struct reading sums[KHPROF_PERF_EVENTS] = { 0 };
	uint64_t threads = 0;

	*sample = (struct khprof_perf_sample){ .time_coverage_ppm = KHPROF_UNKNOWN,
					       .thread_coverage_ppm = KHPROF_UNKNOWN };
	for (size_t i = 0; i < KHPROF_PERF_EVENTS; i++)
		sample->values[i] = KHPROF_UNKNOWN;
	for (size_t i = 0; counters && i < counters->list.count; i++)
		if (counters->list.threads[i].counted)
			threads += add_readings(counters, &counters->list.threads[i], sums, sample);
	if (!threads) {
		explain_failure(counters, sample);
		return;
	}
	sample->availability = KHPROF_AVAILABLE;
	sample->kernel_excluded = counters->kernel_excluded;
	sample->detail = counters->kernel_excluded ? "user space only" : "";
	if (counters->list.complete)
		sample->thread_coverage_ppm =
			threads * MILLION / (counters->counted + counters->missed);
	sample->time_coverage_ppm = MILLION;
	for (size_t i = 0; i < counters->target.event_count; i++) {
		const struct reading *sum = &sums[i];

		if (counters->lacking & 1U << i)
			continue;
		sample->values[i] = khprof_perf_scale(sum->value, sum->enabled, sum->running);
		if ((unsigned __int128)sum->running * MILLION <
		    (unsigned __int128)sum->enabled * sample->time_coverage_ppm)
			sample->time_coverage_ppm = (uint64_t)((unsigned __int128)sum->running *
							       MILLION / sum->enabled);
	}
}
