// SPDX-License-Identifier: MIT
/* The stack table of stacks.h. It keeps each distinct stack once, and gives it an index. */
#include "stacks/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "stacks/describe.h"
#include "stacks/processes.h"

/* One distinct stack. It holds a reference to each point's module. */
struct entry {
	struct call_chain chain;
	uint64_t index;
	struct code_point points[];
};

struct stack_table {
	struct processes processes;
	size_t max_stacks;
	unsigned int reveal;
	htab_t entries;
	LIST(struct call_chain *) chains; /* the entries' chains, by index */
};

static hashval_t hash_chain(const void *entry)
{
	const struct call_chain *chain = entry;

	return iterative_hash(chain->points, chain->depth * sizeof(*chain->points),
			      chain->truncated);
}

static int same_chain(const void *left, const void *right)
{
	const struct call_chain *a = left, *b = right;

	return a->depth == b->depth && a->truncated == b->truncated &&
	       !memcmp(a->points, b->points, a->depth * sizeof(*a->points));
}

static void free_entry(void *entry)
{
	const struct call_chain *chain = entry;

	for (size_t i = 0; i < chain->depth; i++)
		module_put(chain->points[i].module);
	free(entry);
}

struct stack_table *stack_table_new(size_t max_stacks)
{
	struct stack_table *table = allocated(calloc(1, sizeof(*table)));

	processes_init(&table->processes);
	table->max_stacks = max_stacks;
	table->entries = hash_table_new(hash_chain, same_chain, free_entry);
	return table;
}

void stack_table_free(struct stack_table *table)
{
	if (!table)
		return;
	htab_delete(table->entries);
	processes_clear(&table->processes);
	free(table->chains.row);
	free(table);
}

void stack_table_reveal(struct stack_table *table, unsigned int reveal)
{
	table->reveal = reveal;
}

void stack_table_map(struct stack_table *table, pid_t pid, const struct mapping *mapping)
{
	processes_map(&table->processes, pid, mapping);
}

void stack_table_adopt(struct stack_table *table, pid_t pid)
{
	processes_adopt(&table->processes, pid);
}

void stack_table_fork(struct stack_table *table, pid_t parent, pid_t child)
{
	processes_fork(&table->processes, parent, child);
}

void stack_table_forget(struct stack_table *table, pid_t pid)
{
	processes_forget(&table->processes, pid);
}

static uint64_t index_of(struct stack_table *table, const struct call_chain *chain)
{
	const size_t size = chain->depth * sizeof(*chain->points);
	struct entry *entry = htab_find(table->entries, chain);

	if (entry)
		return entry->index;
	if (table->chains.count >= table->max_stacks)
		return STACK_OVERFLOW;
	entry = allocated(malloc(sizeof(*entry) + size));
	entry->chain = *chain;
	entry->chain.points = memcpy(entry->points, chain->points, size);
	entry->index = table->chains.count;
	for (size_t i = 0; i < chain->depth; i++)
		module_hold(chain->points[i].module);
	*htab_find_slot(table->entries, chain, INSERT) = entry;
	table->chains.row = room_for_another(table->chains.row, table->chains.count,
					     sizeof(void *));
	table->chains.row[table->chains.count++] = &entry->chain;
	return entry->index;
}

uint64_t stack_table_unwind(struct stack_table *table, pid_t pid, const struct thread_image *image)
{
	struct code_point points[MAX_STACK_DEPTH];
	const struct address_space *space = processes_find(&table->processes, pid);
	struct call_chain chain = { .points = points };
	uint64_t stray;

	if (!image->registers)
		return STACK_NONE;
	stray = unwind(space, image, &chain);
	if (stray && processes_discover(&table->processes, pid, stray))
		unwind(space, image, &chain);
	return index_of(table, &chain);
}

uint64_t stack_table_add(struct stack_table *table, pid_t pid, const uint64_t *addresses,
			 size_t count, bool truncated)
{
	const struct address_space *space = processes_find(&table->processes, pid);
	struct code_point points[MAX_STACK_DEPTH];
	const struct call_chain chain = {
		.points = points,
		.depth = count < MAX_STACK_DEPTH ? count : MAX_STACK_DEPTH,
		.truncated = truncated || count > MAX_STACK_DEPTH,
	};

	if (!count)
		return STACK_NONE;
	/* What follows a call can belong to another line, or another function. */
	for (size_t i = 0; i < chain.depth; i++)
		points[i] = address_space_find(space, addresses[i] ? addresses[i] - 1 : 0);
	return index_of(table, &chain);
}

void stack_table_collect(struct stack_table *table, struct record *record)
{
	describe_stacks(record, table->chains.row, table->chains.count,
			table->reveal & REVEAL_SOURCES);
	htab_empty(table->entries);
	table->chains.count = 0;
	processes_sweep(&table->processes);
}
