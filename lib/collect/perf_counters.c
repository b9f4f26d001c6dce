// SPDX-License-Identifier: MIT
/* Opens and closes the perf events of each thread. perf_sample.c reads them. */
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

#include "collect/perf_state.h"

/* Half of the descriptors that select() can watch, which leaves the program the rest. */
#define MAX_DESCRIPTORS 512
#define MAX_ATTEMPTS 8

/* Two to a group at most: any PMU can schedule that, even beside the NMI watchdog. */
const struct khprof_perf_event khprof_hardware_events[KHPROF_HARDWARE_EVENTS] = {
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, true },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, false },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, true },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, false },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, true },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, false },
	{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, false },
};

static int by_tid(const void *one, const void *other)
{
	return ((const struct perf_thread *)one)->tid - ((const struct perf_thread *)other)->tid;
}

static struct perf_thread *find_thread(const struct perf_thread_list *list, pid_t tid)
{
	const struct perf_thread key = { .tid = tid };

	return list->count ? bsearch(&key, list->threads, list->count, sizeof(key), by_tid) : NULL;
}

static bool add_thread(struct perf_thread_list *list, pid_t tid)
{
	/* The array doubles whenever the count reaches a power of two. */
	if (!(list->count & (list->count - 1))) {
		struct perf_thread *grown = realloc(list->threads,
						    (list->count * 2 + 1) * sizeof(*grown));

		if (!grown)
			return false;
		list->threads = grown;
	}
	list->threads[list->count++] = (struct perf_thread){ .tid = tid };
	return true;
}

static pid_t first_tid(const struct khprof_perf_target *target)
{
	return target->pid ? target->pid : (pid_t)syscall(SYS_gettid);
}

/*
 * Lists the target's threads, in order of tid. The list has first_tid() unless memory ran out, and
 * has nothing else if procfs is of no use.
 */
static struct perf_thread_list list_threads(const struct khprof_perf_target *target)
{
	struct perf_thread_list list = { 0 };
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
bool khprof_perf_counter_intact(const struct perf_counter *counter)
{
	uint64_t id = 0;

	return khprof_file_intact(&counter->file) &&
	       !syscall(SYS_ioctl, counter->file.fd, PERF_EVENT_IOC_ID, &id) && id == counter->id;
}

static void close_thread(struct perf_thread *thread)
{
	for (size_t i = 0; i < KHPROF_HARDWARE_EVENTS; i++) {
		if (khprof_perf_counter_intact(&thread->counters[i]))
			close(thread->counters[i].file.fd);
		thread->counters[i].file.held = false;
	}
}

/*
 * PERF_FORMAT_GROUP is not used: the kernel refuses to read a group as one while a child lives that
 * was forked before the group was whole.
 */
static int open_counter(const struct khprof_perf_counters *counters, struct perf_thread *thread,
			size_t index, int leader)
{
	struct perf_counter *counter = &thread->counters[index];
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
	/*
	 * A new descriptor has the lowest free number, and so shows how many are in use. The upper
	 * half of the limit is left to the program.
	 */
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
static int open_events(struct khprof_perf_counters *counters, struct perf_thread *thread)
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

static void open_thread(struct khprof_perf_counters *counters, struct perf_thread *thread)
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
	struct perf_thread_list *list = &counters->list;
	struct perf_thread *first;

	*list = list_threads(&counters->target);
	first = find_thread(list, first_tid(&counters->target));
	if (!first) {
		counters->error = ENOMEM;
		return;
	}
	/*
	 * This thread goes first in case descriptors run short: it is the likeliest to start
	 * workers.
	 */
	open_thread(counters, first);
	if (counters->error == ENOENT)
		return;
	for (size_t i = 0; i < list->count; i++)
		if (&list->threads[i] != first)
			open_thread(counters, &list->threads[i]);
}

static void enable_threads(const struct perf_thread_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		for (size_t event = 0; event < KHPROF_HARDWARE_EVENTS; event++) {
			const struct perf_counter *counter = &list->threads[i].counters[event];

			if (counter->file.held && counter->leads)
				syscall(SYS_ioctl, counter->file.fd, PERF_EVENT_IOC_ENABLE, 0);
		}
	}
}

static void close_threads(struct perf_thread_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		close_thread(&list->threads[i]);
	free(list->threads);
}

static size_t count_newcomers(const struct khprof_perf_counters *counters)
{
	const struct perf_thread_list now = list_threads(&counters->target);
	size_t newcomers = 0;

	for (size_t i = 0; i < now.count; i++)
		newcomers += !find_thread(&counters->list, now.threads[i].tid);
	free(now.threads);
	return newcomers;
}

/*
 * Nothing tells whether a thread that was born during the opening has inherited the events, and
 * opening them for one that has would count it twice. So a birth makes the opening start again.
 * Threads born during the last attempt are reported as missed, though some may be counted.
 */
struct khprof_perf_counters *khprof_perf_open(const struct khprof_perf_target *target)
{
	struct khprof_perf_counters *counters = malloc(sizeof(*counters));
	struct rlimit limit = { 0 };

	if (!counters)
		return NULL;
	/*
	 * A seccomp filter may answer perf_event_open() by killing the program, as systemd's
	 * filters do, and cannot be asked first.
	 */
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
