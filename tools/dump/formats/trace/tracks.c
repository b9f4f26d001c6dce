// SPDX-License-Identifier: MIT
#include "formats/trace/tracks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/containers.h"
#include "base/errors.h"

/* Linux's ids stay below this. To Perfetto, a tid of 0 is the process's first thread. */
#define ID_LIMIT (1 << 22)
/* Added to a tid for its scheduling track. It is round, so that the real tid can be read off. */
#define SCHEDULING_TIDS 1000000000

static bool is_real(uint64_t id)
{
	return id && id < ID_LIMIT;
}

uint32_t process_of(uint64_t pid)
{
	return is_real(pid) ? (uint32_t)pid : RUN_PID;
}

static void write_name(struct trace *trace, struct track track, const char *what, const char *name)
{
	begin_metadata(trace, track, what);
	add_text(trace, "name", name);
	end_event(trace);
}

static void name_track(struct trace *trace, struct track track, const char *name,
		       uint64_t sort_index)
{
	write_name(trace, track, "thread_name", name);
	begin_metadata(trace, track, "thread_sort_index");
	add_number(trace, "sort_index", sort_index);
	end_event(trace);
}

static uint32_t make_up_tid(struct trace *trace)
{
	return RUN_PID + ++trace->made_up_tids;
}

struct track new_track(struct trace *trace, uint32_t pid, const char *name)
{
	const struct track track = { pid, make_up_tid(trace) };

	name_track(trace, track, name, 0);
	return track;
}

static void name_thread(struct trace *trace, const struct thread *thread, struct track track)
{
	const bool scheduling = track.tid != thread->track.tid;
	const char *name = thread->task && *thread->task->name ? thread->task->name : "thread";
	char number[32] = "", *text;

	if (!is_real(thread->tid) && known(thread->tid))
		snprintf(number, sizeof(number), " %" PRIu64, thread->tid);
	if (asprintf(&text, "%s%s%s", name, number, scheduling ? " (scheduling)" : "") < 0)
		out_of_memory();
	name_track(trace, track, text, 2 * (uint64_t)thread->track.tid + scheduling);
	free(text);
}

static hashval_t hash_thread(const void *entry)
{
	const struct thread *thread = entry;

	return hash_bytes(&thread->tid, sizeof(thread->tid));
}

static int same_tid(const void *a, const void *b)
{
	const struct thread *left = a, *right = b;

	return left->tid == right->tid;
}

static struct thread *find_thread(const struct trace *trace, uint64_t tid)
{
	return htab_find(trace->threads, &(struct thread){ .tid = tid });
}

static struct thread *add_thread(struct trace *trace, uint64_t tid, uint64_t pid,
				 const struct task *task)
{
	struct thread *thread = allocated(malloc(sizeof(*thread)));

	*thread = (struct thread){
		.tid = tid,
		.track = { process_of(pid), is_real(tid) ? (uint32_t)tid : make_up_tid(trace) },
		.task = task,
		/* 0 stands for every task that the reader's namespace hides. */
		.shared = !or_zero(tid),
	};
	*htab_find_slot(trace->threads, thread, INSERT) = thread;
	name_thread(trace, thread, thread->track);
	if (task && is_real(tid) && tid == pid)
		write_name(trace, thread->track, "process_name", task->name);
	return thread;
}

struct thread *thread_of(struct trace *trace, uint64_t tid, uint64_t pid)
{
	return find_thread(trace, tid) ?: add_thread(trace, tid, pid, NULL);
}

const char *thread_name(const struct trace *trace, uint64_t tid)
{
	const struct thread *thread = find_thread(trace, tid);

	return thread && thread->task && !thread->shared ? thread->task->name : NULL;
}

struct track scheduling_track(struct trace *trace, struct thread *thread)
{
	const struct track track = { thread->track.pid, SCHEDULING_TIDS + thread->track.tid };

	if (!thread->has_scheduling_track)
		name_thread(trace, thread, track);
	thread->has_scheduling_track = true;
	return track;
}

void tracks_begin(struct trace *trace)
{
	trace->threads = hash_table_new(hash_thread, same_tid, free);
	write_name(trace, (struct track){ RUN_PID, RUN_PID }, "process_name", "khprof run");
	for_each_row(task, trace->record->tasks) {
		struct thread *thread = find_thread(trace, task->tid);

		if (or_zero(task->folded))
			continue;
		if (thread)
			thread->shared = true;
		else
			add_thread(trace, task->tid, task->pid, task);
	}
}

void tracks_end(struct trace *trace)
{
	htab_delete(trace->threads);
}
