// SPDX-License-Identifier: MIT
#include "processes.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "cli.h"

struct process {
	pid_t pid; /* first, so that a pid can stand for it as a key */
	bool gone;
	struct address_space space;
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

static struct address_space *space_of(struct processes *processes, pid_t pid)
{
	void **slot = htab_find_slot(processes->by_pid, &pid, INSERT);
	struct process *process = *slot ?: allocated(calloc(1, sizeof(*process)));

	*slot = process;
	process->pid = pid;
	process->gone = false;
	return &process->space;
}

void processes_map(struct processes *processes, pid_t pid, const struct mapping *mapping)
{
	address_space_map(space_of(processes, pid), mapping,
			  module_get(&processes->modules, pid, mapping));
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

	*mapping = (struct mapping){ .start = take_number(&line, 16) };
	mapping->size = take_number(&line, 16) - mapping->start;
	if (strlen(line) < strlen("r-xp ") || line[2] != 'x')
		return false;
	line += strlen("r-xp ");
	mapping->file_offset = take_number(&line, 16);
	device_major = (unsigned int)take_number(&line, 16);
	mapping->device = makedev(device_major, (unsigned int)take_number(&line, 16));
	mapping->inode = take_number(&line, 10);
	line[strcspn(line, "\n")] = '\0';
	mapping->path = line + strspn(line, " ");
	return true;
}

void processes_adopt(struct processes *processes, pid_t pid)
{
	char path[sizeof("/proc/-2147483648/maps")], *line = NULL;
	struct mapping mapping;
	size_t room = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return;
	while (getline(&line, &room, maps) > 0) {
		if (parse_mapping(line, &mapping))
			processes_map(processes, pid, &mapping);
	}
	free(line);
	fclose(maps);
}

void processes_fork(struct processes *processes, pid_t parent, pid_t child)
{
	const struct address_space copy = address_space_copy(processes_find(processes, parent));
	struct address_space *space = space_of(processes, child);

	address_space_clear(space);
	*space = copy;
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
