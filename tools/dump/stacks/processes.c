// SPDX-License-Identifier: MIT
#include "stacks/processes.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/containers.h"
#include "base/errors.h"
#include "stacks/jit.h"
#include "stacks/procfs.h"
#include "stacks/retry.h"

#define HUGE_PAGE_BYTES (2 << 20)

struct process {
	pid_t pid; /* first, so that a pid can stand for it as a key */
	bool gone;
	struct address_space space;
	struct module *jit; /* or NULL */
	struct module *scratch; /* the last scratch memfd, held so that it is not sought again */
	uint64_t vain_searches;
};

static hashval_t hash_pid(const void *pid)
{
	return (hashval_t)(*(const pid_t *)pid);
}

static int same_pid(const void *a, const void *b)
{
	return *(const pid_t *)a == *(const pid_t *)b;
}

static void free_process(void *entry)
{
	struct process *process = entry;

	address_space_clear(&process->space);
	module_put(process->jit);
	module_put(process->scratch);
	free(process);
}

void processes_init(struct processes *processes)
{
	processes->by_pid = hash_table_new(hash_pid, same_pid, free_process);
	module_set_init(&processes->modules);
}

void processes_clear(struct processes *processes)
{
	htab_delete(processes->by_pid);
	module_set_clear(&processes->modules);
}

static struct process *process_of(struct processes *processes, pid_t pid)
{
	void **slot = htab_find_slot(processes->by_pid, &pid, INSERT);
	struct process *process = *slot ?: allocated(calloc(1, sizeof(*process)));

	*slot = process;
	process->pid = pid;
	process->gone = false;
	return process;
}

void processes_map(struct processes *processes, pid_t pid, const struct mapping *mapping)
{
	struct process *process = process_of(processes, pid);
	struct module *module = module_get(&processes->modules, pid, mapping);

	if (module_is_scratch(module)) {
		module_put(process->scratch);
		process->scratch = module;
		module = NULL;
	}
	if (!module) {
		if (!process->jit)
			process->jit = module_for_jit(&processes->modules,
						      jit_new(pid, mapping, NULL));
		module = process->jit;
		module_hold(module);
		jit_note_covered(module->jit, &process->space, mapping);
	}
	address_space_map(&process->space, mapping, module);
}

/* Reads a number, and steps over the character after it. */
static uint64_t take_number(char **text, int base)
{
	const uint64_t number = strtoull(*text, text, base);

	*text += !!**text;
	return number;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE PATH". Returns whether it is executable. */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	unsigned int device_major;
	bool executable;

	*mapping = (struct mapping){ .start = take_number(&line, 16) };
	mapping->size = take_number(&line, 16) - mapping->start;
	if (strlen(line) < strlen("r-xp "))
		return false;
	executable = line[2] == 'x';
	line += strlen("r-xp ");
	mapping->file_offset = take_number(&line, 16);
	device_major = (unsigned int)take_number(&line, 16);
	mapping->device = makedev(device_major, (unsigned int)take_number(&line, 16));
	mapping->inode = take_number(&line, 10);
	line[strcspn(line, "\n")] = '\0';
	mapping->path = line + strspn(line, " ");
	return executable;
}

/* If anonymous code lies where a file's next pages would, it may be a copy of them. */
static void map_as_next_pages(struct processes *processes, pid_t pid, struct mapping file,
			      const struct mapping *code)
{
	if (!file.inode || (code->inode && !strstr(code->path, "hugepage")) ||
	    code->start - (file.start + file.size) >= HUGE_PAGE_BYTES)
		return;
	file.file_offset += code->start - file.start;
	file.start = code->start;
	file.size = code->size;
	processes_map(processes, pid, &file);
}

/* Takes the executable mappings that overlap @first to @last. Returns whether there were any. */
static bool read_maps(struct processes *processes, pid_t pid, uint64_t first, uint64_t last)
{
	char path[PROC_PATH_ROOM], *lines[2] = { NULL, NULL };
	struct mapping mapping, before = { 0 };
	size_t room[2] = { 0, 0 };
	bool found = false;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", procfs_live_thread(pid));
	maps = fopen(path, "re");
	if (!maps)
		return false;
	for (int i = 0; getline(&lines[i], &room[i], maps) > 0; i = !i, before = mapping) {
		if (!parse_mapping(lines[i], &mapping) || mapping.start > last ||
		    mapping.start + mapping.size <= first)
			continue;
		map_as_next_pages(processes, pid, before, &mapping);
		processes_map(processes, pid, &mapping);
		found = true;
	}
	free(lines[0]);
	free(lines[1]);
	fclose(maps);
	return found;
}

void processes_adopt(struct processes *processes, pid_t pid)
{
	read_maps(processes, pid, 0, UINT64_MAX);
}

bool processes_discover(struct processes *processes, pid_t pid, uint64_t address)
{
	struct process *process = htab_find(processes->by_pid, &pid);

	if (!process || !is_time_to_retry(&process->vain_searches) ||
	    !read_maps(processes, pid, address, address))
		return false;
	process->vain_searches = 0;
	return true;
}

void processes_fork(struct processes *processes, pid_t parent_pid, pid_t child_pid)
{
	const struct process *parent;
	struct process *child;

	processes_forget(processes, child_pid);
	parent = htab_find(processes->by_pid, &parent_pid);
	child = process_of(processes, child_pid);
	if (!parent)
		return;
	if (parent->jit)
		child->jit = module_for_jit(&processes->modules,
					    jit_new(child_pid, NULL, parent->jit));
	child->space = address_space_copy(&parent->space, child->jit);
}

void processes_forget(struct processes *processes, pid_t pid)
{
	if (htab_find(processes->by_pid, &pid))
		htab_remove_elt(processes->by_pid, &pid);
}

const struct address_space *processes_find(const struct processes *processes, pid_t pid)
{
	static const struct address_space empty;
	const struct process *process = htab_find(processes->by_pid, &pid);

	return process ? &process->space : &empty;
}

static int sweep_one(void **slot, void *by_pid)
{
	struct process *process = *slot;
	const bool was_gone = process->gone;

	process->gone = kill(process->pid, 0) && errno == ESRCH;
	if (was_gone && process->gone)
		htab_clear_slot(by_pid, slot);
	return 1;
}

void processes_sweep(struct processes *processes)
{
	htab_traverse(processes->by_pid, sweep_one, processes->by_pid);
}
