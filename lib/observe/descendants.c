// SPDX-License-Identifier: MIT
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "observe/descendants.h"
#include "observe/process_tree.h"
#include "observe/run_marker_writer.h"

/*
 * The pause between two looks at procfs is a quarter of the run's age, within the first two bounds.
 * It is also at least PAUSE_FOR_COST times what a look cost, so looking takes at most 2% of a CPU.
 */
#define SHORTEST_PAUSE_NS 5000000
#define LONGEST_PAUSE_NS 50000000
#define PAUSE_FOR_COST 50

struct khprof_descendants {
	const struct khprof_region *region;
	struct khprof_process_tree tree;
	pid_t command;
	int refusals; /* the socket on which processes report that they could not join */
	uint64_t start_ns;
	uint64_t next_look_ns;

	/* The usage of every process but the command and those that the command waited for. */
	struct khprof_kernel usage;
	uint64_t peak_bytes;
	uint64_t peak_total_bytes;
	uint64_t outliving_tasks;
	uint64_t unwaited;
	uint64_t other_users; /* processes that reported a refusal, under another user */
	uint64_t cut_off; /* processes that reported a refusal, under the wrapper's user */
	uint64_t silent_users; /* other users' processes, with no marker to report by */
	pid_t last_refused; /* so that a process that is refused repeatedly counts once */
	bool children_ignored;
	bool hidden; /* procfs kept something back */
};

/*
 * Reaping adds a child's I/O to its parent's. So the growth of the wrapper's own /proc/self/io
 * gives the child's I/O, even if the wrapper may not read the child's file.
 */
int khprof_reap(pid_t child, int *wait_status, struct khprof_kernel *usage, uint64_t *peak_bytes)
{
	struct khprof_kernel before = { 0 };
	struct khprof_file io = { .held = false };
	const size_t length = khprof_usage_add_io(&before, &io);
	struct rusage figures;
	int err;

	do
		err = wait4(child, wait_status, 0, &figures) < 0 ? -errno : 0;
	while (err == -EINTR);
	if (!err) {
		*usage = khprof_usage_from(&figures);
		if (length)
			khprof_usage_add_io(usage, &io);
		before.read_chars += length;
		before.read_syscalls++;
		khprof_kernel_subtract(usage, &before);
		*peak_bytes = (uint64_t)figures.ru_maxrss * 1024;
	}
	khprof_file_close(&io);
	return err;
}

static void add_usage(struct khprof_kernel *to, const struct khprof_kernel *more)
{
	size_t i;

	for (i = 0; i < KHPROF_KERNEL_WORDS; i++) {
		if (khprof_field(more, i) != KHPROF_UNKNOWN)
			khprof_fields(to)[i] = khprof_plus(khprof_field(to, i),
							   khprof_field(more, i));
	}
}

/*
 * The kernel discards a child's figures if the parent ignores SIGCHLD, which procfs shows, or has
 * SA_NOCLDWAIT, which it does not. Waiting would have added the child's faults to the parent's.
 */
static bool went_unwaited(const struct khprof_descendants *all, const struct khprof_member *child)
{
	const struct khprof_member *parent = khprof_tree_member(&all->tree, child->last.parent);
	struct khprof_process_status now;

	if (!parent)
		return false;
	now = parent->last;
	if (!child->last.usage.minor_faults ||
	    (!parent->reaped && !(khprof_status_read(child->last.parent, &now) && now.live_tasks)))
		return now.ignores_children;
	return now.children_faults == child->siblings_faults;
}

/* Handles a process of the run whose stat file could not be read. */
static void miss(struct khprof_descendants *all, pid_t pid, struct khprof_member *member)
{
	const int err = kill(pid, 0) ? errno : 0;

	if (err != ESRCH) {
		/* The process is being reaped just now, or procfs hides other users' processes. */
		all->hidden |= err == EPERM;
		return;
	}
	member->gone = true;
	if (went_unwaited(all, member)) {
		add_usage(&all->usage, &member->last.usage);
		all->unwaited++;
	}
}

static bool has_recorded(const struct khprof_region *region, pid_t pid)
{
	const uint32_t used = khprof_userspace_slots_used(region);
	uint32_t slot;

	for (slot = 0; slot < used; slot++) {
		const struct khprof_thread_row *row = khprof_shared(region, KHPROF_TABLE_THREADS,
								    slot);

		if (khprof_load(&row->pid) == pid)
			return true;
	}
	return false;
}

/*
 * Counts a process that runs under another user and cannot report that it was refused: a setuid
 * program ignores the run marker, and sudo leaves none.
 */
static void judge_user(struct khprof_descendants *all, pid_t pid, struct khprof_member *member)
{
	const struct khprof_process_status *seen = &member->last;
	struct khprof_run_marker marker;

	if (member->user_judged || !seen->has_executed || !seen->live_tasks ||
	    seen->user == geteuid())
		return;
	member->user_judged = true;
	if ((seen->user != seen->real_user || !khprof_process_marker(pid, &marker)) &&
	    !has_recorded(all->region, pid))
		all->silent_users++;
}

/* Returns whether the process is still there. */
static bool look_at(struct khprof_descendants *all, const struct khprof_process *process,
		    bool last_time)
{
	struct khprof_member *member = process->member;
	const struct khprof_member *parent;
	struct khprof_process_status *seen;

	if (!member || member->gone)
		return false;
	seen = &member->last;
	if (member->reaped) {
		member->gone = true;
		return false;
	}
	if (!khprof_status_read(process->pid, seen)) {
		miss(all, process->pid, member);
		return false;
	}
	khprof_status_add_memory(process->pid, seen, last_time);
	parent = khprof_tree_member(&all->tree, seen->parent);
	if (parent)
		member->siblings_faults = parent->last.children_faults;
	/* Reaping will give the I/O of the wrapper's own children. */
	if (last_time)
		all->hidden |= !khprof_status_add_io(process->pid, seen) && !kill(process->pid, 0);
	else if (parent)
		khprof_status_add_io(process->pid, seen);
	all->children_ignored |= seen->ignores_children;
	judge_user(all, process->pid, member);
	return true;
}

/* Before its exec the command has the wrapper's memory, and a child of vfork() its parent's. */
static bool has_own_memory(const struct khprof_descendants *all,
			   const struct khprof_process *process)
{
	const struct khprof_process_status *seen = &process->member->last;
	const struct khprof_member *parent = khprof_tree_member(&all->tree, seen->parent);

	return seen->has_executed ||
	       (process->pid != all->command &&
		!(parent && parent->last.virtual_bytes == seen->virtual_bytes &&
		  parent->last.resident_file_bytes == seen->resident_file_bytes));
}

/* Counts the refusals that were reported. Any user can connect, so known strangers are ignored. */
static void take_refusals(struct khprof_descendants *all)
{
	int fd, left = KHPROF_RUN_MARKER_BACKLOG;

	while (left-- && (fd = accept4(all->refusals, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
		struct ucred peer = { 0 };
		socklen_t size = sizeof(peer);

		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
		close(fd);
		if (peer.pid == all->last_refused || khprof_tree_is_stranger(&all->tree, peer.pid))
			continue;
		all->last_refused = peer.pid;
		++*(peer.uid == geteuid() ? &all->cut_off : &all->other_users);
	}
}

static void look(struct khprof_descendants *all, bool last_time)
{
	uint64_t total_bytes = 0;
	size_t i;

	khprof_tree_update(&all->tree);
	for (i = 0; i < all->tree.count; i++) {
		const struct khprof_process *process = &all->tree.row[i];
		const struct khprof_process_status *seen;

		if (!look_at(all, process, last_time))
			continue;
		seen = &process->member->last;
		if (has_own_memory(all, process)) {
			total_bytes += seen->resident_bytes;
			khprof_raise(&all->peak_bytes, seen->peak_bytes);
		}
		if (last_time) {
			add_usage(&all->usage, &seen->usage);
			all->outliving_tasks += seen->live_tasks;
		}
	}
	khprof_raise(&all->peak_total_bytes, total_bytes);
	take_refusals(all);
}

/* Reads a process just before it is reaped. A zombie still shows what became of its children. */
static void read_last_status(struct khprof_descendants *all, pid_t pid)
{
	struct khprof_member *member = khprof_tree_member(&all->tree, pid);
	struct khprof_process_status unseen, *last = member ? &member->last : &unseen;

	if (!all->tree.blind && khprof_status_read(pid, last))
		all->children_ignored |= last->ignores_children;
	if (member)
		member->reaped = true;
}

static void reap_orphan(struct khprof_descendants *all, pid_t pid)
{
	const bool ours = khprof_tree_has_orphan(&all->tree, pid);
	struct khprof_kernel usage;
	uint64_t peak_bytes;

	if (ours)
		read_last_status(all, pid);
	if (khprof_reap(pid, NULL, &usage, &peak_bytes) || !ours)
		return;
	add_usage(&all->usage, &usage);
	khprof_raise(&all->peak_bytes, peak_bytes);
}

/* Reaps exited children, but stops at the command, which the caller reaps. */
static void reap_orphans(struct khprof_descendants *all)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid ||
		    info.si_pid == all->command)
			return;
		reap_orphan(all, info.si_pid);
	}
}

static void plan_next_look(struct khprof_descendants *all, uint64_t cpu_before_ns)
{
	const uint64_t cost_ns = khprof_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
	const uint64_t now = khprof_clock_ns(CLOCK_MONOTONIC), age_ns = now - all->start_ns;
	uint64_t pause_ns = age_ns / 4 < LONGEST_PAUSE_NS ? age_ns / 4 : LONGEST_PAUSE_NS;

	khprof_raise(&pause_ns, SHORTEST_PAUSE_NS);
	khprof_raise(&pause_ns, cost_ns * PAUSE_FOR_COST);
	all->next_look_ns = now + pause_ns;
}

uint64_t khprof_descendants_tend(struct khprof_descendants *all)
{
	reap_orphans(all);
	if (khprof_clock_ns(CLOCK_MONOTONIC) >= all->next_look_ns) {
		const uint64_t cpu_ns = khprof_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		look(all, false);
		plan_next_look(all, cpu_ns);
	}
	return all->next_look_ns;
}

struct khprof_descendants *khprof_descendants_follow(const struct khprof_region *region,
						     const struct khprof_run_marker *marker,
						     pid_t command, bool had_children)
{
	struct khprof_descendants *all = calloc(1, sizeof(*all));

	if (!all)
		return NULL;
	all->region = region;
	all->command = command;
	all->refusals = khprof_run_marker_listen(marker);
	all->hidden = prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	khprof_tree_begin(&all->tree, marker, command, had_children);
	all->start_ns = khprof_clock_ns(CLOCK_MONOTONIC);
	all->next_look_ns = all->start_ns + SHORTEST_PAUSE_NS;
	return all;
}

void khprof_descendants_free(struct khprof_descendants *all)
{
	if (!all)
		return;
	prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0);
	if (all->refusals >= 0)
		close(all->refusals);
	khprof_tree_free(&all->tree);
	free(all);
}

void khprof_descendants_each(struct khprof_descendants *all, void (*visit)(pid_t pid, void *arg),
			     void *arg)
{
	size_t i;

	khprof_tree_update(&all->tree);
	for (i = 0; !all->tree.blind && i < all->tree.count; i++) {
		if (all->tree.row[i].member)
			visit(all->tree.row[i].pid, arg);
	}
}

void khprof_descendants_stop(struct khprof_descendants *all)
{
	read_last_status(all, all->command);
}

void khprof_descendants_settle(struct khprof_descendants *all, struct khprof_account *account)
{
	all->command = 0;
	reap_orphans(all);
	look(all, true);
	add_usage(&account->totals, &all->usage);
	khprof_raise(&account->resources.resident_high_water_bytes, all->peak_bytes);
	account->peak_total_resident_bytes = all->peak_total_bytes;
}

void khprof_descendants_add_gaps(const struct khprof_descendants *all,
				 struct khprof_snapshot *snapshot)
{
	khprof_add_drop(snapshot, "outliving-tasks",
			"tasks outlived the run, and are counted only up to its end",
			all->outliving_tasks);
	if (all->unwaited || all->children_ignored)
		khprof_add_drop(snapshot, "unwaited-processes",
				"the kernel discards the figures of children whose parent ignores "
				"SIGCHLD, so without the module they count only as last seen, and "
				"short ones not at all",
				all->unwaited ? all->unwaited : KHPROF_UNKNOWN);
	/*
	 * A process that reported a refusal may also be among @silent_users, or be the child of
	 * one, so the two counts are not added.
	 */
	khprof_add_drop(snapshot, "refused-processes",
			"processes ran a program under another user, so they could record no spans "
			"or metrics; the totals have their work",
			all->other_users ? all->other_users : all->silent_users);
	khprof_add_drop(
		snapshot, "refused-processes",
		"processes could reach neither the run's descriptor nor khprof-dump's "
		"/proc, so they could record no spans or metrics; the totals have their work",
		all->cut_off);
	if (all->hidden || all->tree.incomplete)
		khprof_add_gap(
			snapshot, "descendants",
			"/proc did not show all of the command's processes, so the totals may "
			"lack those that outlived it, and the total peak may be too low");
}
