// SPDX-License-Identifier: MIT
#include "backend/children.h"

#include <stdio.h>
#include <sys/wait.h>

#include "base/compiler.h"
#include "base/kernel_files.h"
#include "khprof.h"

#define UNLISTED SIZE_MAX

static bool is_unreaped(idtype_t type, pid_t pid)
{
	siginfo_t info;

	return !waitid(type, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

bool khprof_has_children(void)
{
	return is_unreaped(P_ALL, 0);
}

struct listing {
	struct khprof_children *children;
	struct khprof_reads *reads;
};

static void list_children_of(const char *tid, void *arg)
{
	const struct listing *listing = arg;
	struct khprof_children *children = listing->children;
	char path[64], text[512];
	const char *rest = text;
	uint64_t pid;

	if (*tid == '.' ||
	    snprintf(path, sizeof(path), "/proc/self/task/%.16s/children", tid) < 0 ||
	    khprof_read_counted(path, text, sizeof(text), listing->reads) < 0)
		return;
	for (; (pid = khprof_take_number(&rest)) != KHPROF_UNKNOWN; rest += *rest == ' ') {
		if (children->earlier_count < KHPROF_COUNT_OF(children->earlier))
			children->earlier[children->earlier_count++] = (pid_t)pid;
		else
			children->earlier_count = UNLISTED;
	}
}

void khprof_children_begin(struct khprof_children *children, struct khprof_reads *reads)
{
	struct listing listing = { children, reads };

	getrusage(RUSAGE_CHILDREN, &children->first_usage);
	children->usage = children->first_usage;
	if (!khprof_has_children())
		return;
	khprof_each_entry("/proc/self/task", list_children_of, &listing);
	if (!children->earlier_count)
		children->earlier_count = UNLISTED;
}

/* Every process takes a fault or makes a switch, so waiting for any child shows in these. */
static bool has_grown(const struct rusage *before, const struct rusage *after)
{
	return after->ru_minflt != before->ru_minflt || after->ru_nvcsw != before->ru_nvcsw;
}

static bool lost_an_earlier_one(const struct khprof_children *children)
{
	size_t i;

	if (children->earlier_count == UNLISTED)
		return true;
	for (i = 0; i < children->earlier_count; i++) {
		if (!is_unreaped(P_PID, children->earlier[i]))
			return true;
	}
	return false;
}

void khprof_children_update(struct khprof_children *children)
{
	struct rusage now;

	if (children->mixed || getrusage(RUSAGE_CHILDREN, &now) ||
	    !has_grown(&children->usage, &now))
		return;
	children->mixed = lost_an_earlier_one(children);
	if (!children->mixed)
		children->usage = now;
}

bool khprof_children_exist(const struct khprof_children *children)
{
	return children->mixed || has_grown(&children->first_usage, &children->usage) ||
	       (!children->earlier_count && khprof_has_children());
}
