/* SPDX-License-Identifier: MIT */
/* The files that the processes of one run have mapped, whether or not they could be found. */
#ifndef DUMP_STACKS_MODULE_H
#define DUMP_STACKS_MODULE_H

#include "binary.h"
#include "containers.h"
#include "perf_map.h"

struct module {
	const char *path;
	struct build_id id; /* as the mapping had it */
	dev_t device;
	uint64_t inode;
	struct binary *binary; /* or NULL */
	struct perf_map_author author; /* with a pid only for JIT_PATH */
	uint64_t serial; /* in order of appearance */
	size_t references;
	struct module_set *set; /* NULL once another has taken its place there */
};

struct module_set {
	htab_t modules;
	uint64_t serial;
};

/* A place in some process's code. */
struct code_point {
	struct module *module;
	uint64_t offset; /* in the module's file; without a module, the address */
};

void module_set_init(struct module_set *set);
/* After the last module_put(). */
void module_set_clear(struct module_set *set);

/* Returns a reference, or NULL for what is neither a file nor anonymous, like a stack. */
struct module *module_get(struct module_set *set, pid_t pid, const struct mapping *mapping);
/* These accept NULL. */
void module_hold(struct module *module);
void module_put(struct module *module);

#endif /* DUMP_STACKS_MODULE_H */
