// SPDX-License-Identifier: MIT
#include "capture/stock/family.h"

#include <stdlib.h>
#include <string.h>

#include "lib/snapshot/processes.h"

/* So many of the newest that have exited keep a row of their own, and up to as many again. */
#define THREAD_ROWS 512
#define PROCESS_ROWS 8192
/* Past these, further names count as the empty one. */
#define MOST_SUMS 256
#define MOST_SPOTS 16384

#define SPOT_KEY_SIZE (offsetof(struct spot, thread) + THREAD_NAME_ROOM)

static hashval_t hash_thread(const void *thread)
{
	return (hashval_t)((const struct member_thread *)thread)->tid;
}

static int same_thread(const void *a, const void *b)
{
	return hash_thread(a) == hash_thread(b);
}

static hashval_t hash_spot(const void *spot)
{
	return hash_bytes(spot, SPOT_KEY_SIZE);
}

static int same_spot(const void *a, const void *b)
{
	return !memcmp(a, b, SPOT_KEY_SIZE);
}

void family_init(struct family *family, struct khprof_observer *observer,
		 enum khprof_stock_source source)
{
	*family = (struct family){
		.source = source,
		.observer = observer,
		.log = allocated(khprof_stage_log_open(observer)),
		.threads = hash_table_new(hash_thread, same_thread, NULL),
		.spots = hash_table_new(hash_spot, same_spot, free),
	};
}

static struct member *hold_process(struct member *process)
{
	process->holds++;
	return process;
}

static void release_process(struct member *process)
{
	if (process && !--process->holds)
		free(process);
}

struct member_thread *thread_hold(struct member_thread *thread)
{
	thread->holds++;
	return thread;
}

void thread_release(struct member_thread *thread)
{
	if (--thread->holds)
		return;
	if (thread->process->first_thread == thread)
		thread->process->first_thread = NULL;
	release_process(thread->process);
	free(thread->past);
	free(thread);
}

void family_free(struct family *family)
{
	family_end(family, 0);
	for_each_row(thread, family->exited_threads)
		thread_release(*thread);
	for_each_row(process, family->exited_processes)
		release_process(*process);
	release_process(family->command);
	for_each_row(sum, family->thread_sums)
		free((void *)(uintptr_t)sum->name);
	for_each_row(sum, family->program_sums)
		free((void *)(uintptr_t)sum->name);
	free(family->live.row);
	free(family->exited_threads.row);
	free(family->exited_processes.row);
	free(family->thread_sums.row);
	free(family->program_sums.row);
	htab_delete(family->threads);
	htab_delete(family->spots);
	khprof_stage_log_close(family->log);
}

struct member_thread *family_find(const struct family *family, pid_t tid)
{
	struct member_thread key;

	key.tid = tid;
	return htab_find(family->threads, &key);
}

struct khprof_kernel family_no_usage(const struct family *family)
{
	struct khprof_kernel kernel = khprof_unknown_kernel;

	if (family->source == KHPROF_SOURCE_PROCFS)
		return kernel;
	kernel.cpu_ns = kernel.preempted_ns = kernel.blocked_ns = 0;
	kernel.voluntary_switches = kernel.involuntary_switches = 0;
	kernel.minor_faults = kernel.major_faults = 0;
	if (family->source == KHPROF_SOURCE_TRACEPOINTS)
		kernel.runqueue_ns = 0;
	return kernel;
}

static struct member *add_process(struct family *family, pid_t pid, struct member *parent,
				  uint64_t time_ns)
{
	struct member *process = allocated(calloc(1, sizeof(*process)));
	struct khprof_process_row *row = &process->row;

	khprof_set_unknown(row, sizeof(*row));
	row->name = process->name;
	row->command = "";
	row->number = ++family->processes_begun;
	row->pid = (uint64_t)pid;
	row->parent_pid = parent ? parent->row.pid : 0;
	row->alive = row->awaited = false;
	row->start_ns = time_ns;
	row->kernel = (struct khprof_kernel){ 0 };
	if (parent) {
		row->parent_number = parent->row.number;
		process->parent = hold_process(parent);
		memcpy(process->name, parent->name, sizeof(process->name));
	}
	if (!family->command)
		family->command = hold_process(process);
	return hold_process(process);
}

static struct member *live_process(const struct family *family, pid_t pid)
{
	const struct member_thread *first = family_find(family, pid);

	if (first)
		return first->process->live_threads && first->process->row.pid == (uint64_t)pid ?
			       first->process :
			       NULL;
	for_each_row(thread, family->live) {
		if ((*thread)->process->row.pid == (uint64_t)pid)
			return (*thread)->process;
	}
	return NULL;
}

struct member_thread *family_add(struct family *family, pid_t pid, pid_t tid,
				 const struct member_thread *parent, uint64_t time_ns)
{
	struct member *process = live_process(family, pid) ?:
					 add_process(family, pid, parent ? parent->process : NULL,
						     time_ns);
	struct member_thread *thread = allocated(malloc(sizeof(*thread)));

	*thread = (struct member_thread){ tid,
					  .holds = 1,
					  .process = hold_process(process),
					  .start_ns = time_ns,
					  .end_ns = KHPROF_UNKNOWN,
					  .kernel = family_no_usage(family),
					  .live_index = family->live.count,
					  .since_ns = time_ns };
	memcpy(thread->name, parent ? parent->name : process->name, sizeof(thread->name));
	if (tid == pid)
		process->first_thread = thread;
	process->live_threads++;
	family->threads_begun++;
	APPEND(family->live, thread); /* NOLINT(bugprone-sizeof-expression) */
	*htab_find_slot(family->threads, thread, INSERT) = thread;
	return thread;
}

void thread_begin(struct member_thread *thread, enum doing doing, uint64_t time_ns)
{
	thread->process->blocked_threads += (doing == DOING_BLOCKED) -
					    (thread->doing == DOING_BLOCKED);
	thread->doing = doing;
	thread->since_ns = time_ns;
}

void process_note_parent(struct member *process)
{
	process->row.awaited = process->parent && process->parent->blocked_threads;
}

/* Finds the sum of this name in a list whose rows begin with their names, or appends one. */
#define sum_named(list, wanted)                                                           \
	({                                                                                \
		size_t at_ = 0;                                                           \
                                                                                          \
		while (at_ < (list).count && at_ < MOST_SUMS &&                           \
		       strcmp((list).row[at_].name, wanted) != 0)                         \
			at_++;                                                            \
		if (at_ == (list).count)                                                  \
			APPEND(list, (__typeof__(*(list).row)){ allocated(                \
					     strdup(at_ < MOST_SUMS ? (wanted) : "")) }); \
		&(list).row[at_];                                                         \
	})

static void fold_threads(struct family *family)
{
	struct member_thread **rows = family->exited_threads.row;

	for (size_t i = 0; i < THREAD_ROWS; i++) {
		struct khprof_task_row *sum = sum_named(family->thread_sums, rows[i]->name);

		sum->folded++;
		sum->wall_ns += rows[i]->end_ns - rows[i]->start_ns;
		khprof_kernel_add(&sum->kernel, &rows[i]->kernel);
		if (family_find(family, rows[i]->tid) == rows[i])
			htab_remove_elt(family->threads, rows[i]);
		thread_release(rows[i]);
	}
	family->exited_threads.count -= THREAD_ROWS;
	memmove(rows, rows + THREAD_ROWS, family->exited_threads.count * sizeof(void *));
}

static void fold_processes(struct family *family)
{
	struct member **rows = family->exited_processes.row;

	for (size_t i = 0; i < PROCESS_ROWS; i++) {
		struct khprof_program_row *sum = sum_named(family->program_sums, rows[i]->name);
		const struct khprof_program_row more = khprof_program_of(&rows[i]->row);

		if (!sum->count)
			sum->peak_resident_bytes = KHPROF_UNKNOWN;
		khprof_program_add(sum, &more);
		release_process(rows[i]);
	}
	family->exited_processes.count -= PROCESS_ROWS;
	memmove(rows, rows + PROCESS_ROWS, family->exited_processes.count * sizeof(void *));
}

static void exit_process(struct family *family, struct member *process, uint64_t time_ns)
{
	process->row.wall_ns = khprof_minus(time_ns, process->row.start_ns);
	if (!process->row.alive)
		process->row.exit_ns = time_ns;
	release_process(process->parent);
	process->parent = NULL;
	if (family->exited_processes.count >= 2 * (size_t)PROCESS_ROWS && !process->row.alive)
		fold_processes(family);
	APPEND(family->exited_processes, process); /* NOLINT(bugprone-sizeof-expression) */
}

void family_exit(struct family *family, struct member_thread *thread, uint64_t time_ns)
{
	struct member_thread *last = family->live.row[--family->live.count];
	struct member *process = thread->process;

	last->live_index = thread->live_index;
	family->live.row[last->live_index] = last;
	thread->end_ns = time_ns > thread->start_ns ? time_ns : thread->start_ns;
	thread_begin(thread, DOING_NOTHING, thread->end_ns);
	khprof_kernel_add(&process->row.kernel, &thread->kernel);
	if (family->exited_threads.count >= 2 * (size_t)THREAD_ROWS && !process->row.alive)
		fold_threads(family);
	APPEND(family->exited_threads, thread); /* NOLINT(bugprone-sizeof-expression) */
	if (!--process->live_threads)
		exit_process(family, process, thread->end_ns);
}

void family_end(struct family *family, uint64_t time_ns)
{
	while (family->live.count) {
		struct member_thread *thread = family->live.row[family->live.count - 1];

		thread->process->row.alive = true;
		family_exit(family, thread, time_ns);
	}
}

struct spot *family_spot(struct family *family, struct member_thread *thread, uint32_t row)
{
	struct spot key, **slot;

	key.row = row;
	memcpy(key.program, thread->process->name, sizeof(key.program));
	memcpy(key.thread, thread->name, sizeof(key.thread));
	if (thread->spot && same_spot(thread->spot, &key))
		return thread->spot;
	if (htab_elements(family->spots) >= MOST_SPOTS && !htab_find(family->spots, &key))
		memset(key.program, 0, sizeof(key.program) + sizeof(key.thread));
	slot = (struct spot **)htab_find_slot(family->spots, &key, INSERT);
	if (!*slot)
		*slot = memcpy(allocated(calloc(1, sizeof(key))), &key, SPOT_KEY_SIZE);
	thread->has_spans |= row != KHPROF_ROW_OUTSIDE;
	thread->spot = *slot;
	return *slot;
}

struct spot *family_spot_at(struct family *family, struct member_thread *thread, uint64_t time_ns)
{
	thread->path_row = khprof_stage_log_find(family->log, thread->tid, time_ns).row;
	return family_spot(family, thread, khprof_stage_log_home_of(family->log, thread->path_row));
}

void kernel_complete(struct khprof_kernel *kernel, const struct khprof_kernel *more)
{
	for (size_t i = 0; i < KHPROF_KERNEL_WORDS; i++) {
		if (!known(khprof_field(kernel, i)))
			khprof_fields(kernel)[i] = khprof_field(more, i);
	}
}

void spot_note_sight(struct spot *spot, const struct sight *sight, bool by_member)
{
	struct habit *habit = &spot->habits[by_member];

	if (!habit->lead)
		habit->sight = *sight;
	if (memcmp(&habit->sight, sight, sizeof(*sight)) != 0)
		habit->lead--;
	else
		habit->lead++;
}

const struct sight *spot_presume(const struct spot *spot, const struct sight *sight, bool by_member)
{
	return sight->seen ? sight : &spot->habits[by_member].sight;
}

enum khprof_cause cause_of_sleep(const struct waker *waker, const struct sight *sight)
{
	const bool is_remote = sight_is_of(sight, "tcp") || sight_is_of(sight, "udp");
	const bool polls = sight_is_of(sight, "descriptors") || sight_is_of(sight, "server-loop");

	/* Only a signal lets a thread end another's sleep on a timer. */
	if (waker->cause == KHPROF_CAUSE_TASK &&
	    (!sight->cause || sight->cause == KHPROF_CAUSE_TIMER))
		return KHPROF_CAUSE_TASK;
	if (sight->cause)
		return sight->cause;
	if (waker->cause != KHPROF_CAUSE_INTERRUPT)
		return is_remote ? KHPROF_CAUSE_NETWORK : waker->cause;
	if (waker->soft && (is_remote || polls))
		return KHPROF_CAUSE_NETWORK;
	/* No device ends these waits, so it was their time limit. */
	if (sight->lock || sight_is_of(sight, "futex") || sight_is_of(sight, "signal") ||
	    is_remote || polls)
		return KHPROF_CAUSE_TIMER;
	return KHPROF_CAUSE_INTERRUPT;
}
