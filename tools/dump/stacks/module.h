/* SPDX-License-Identifier: MIT */
/*
 * A module is a file that a process of the run has mapped as code, whether or not the file could be
 * found. It has nothing to do with the kernel module.
 */
#ifndef DUMP_STACKS_MODULE_H
#define DUMP_STACKS_MODULE_H

#include "stacks/binary.h"
#include "base/containers.h"

struct jit;

struct module {
	const char *path;
	struct build_id id; /* as the mapping had it */
	dev_t device;
	uint64_t inode;
	struct binary *binary; /* or NULL */
	pid_t sought_in; /* the last process in which the file was sought in vain */
	uint64_t vain_searches; /* how often it was sought there */
	struct jit *jit; /* only for JIT_PATH */
	uint64_t serial; /* in order of appearance */
	size_t references;
	struct module_set *set; /* NULL unless the module is listed in that set */
};

struct module_set {
	htab_t modules;
	uint64_t serial;
};

/* A position in some process's code. */
struct code_point {
	struct module *module;
	uint64_t offset; /* in the module's file; without a module, the address */
};

void module_set_init(struct module_set *set);
/* After the last module_put(). */
void module_set_clear(struct module_set *set);

/* These two return a reference. module_get() gives NULL for memory without a file. */
struct module *module_get(struct module_set *set, pid_t pid, const struct mapping *mapping);
/* Takes over @jit. */
struct module *module_for_jit(struct module_set *set, struct jit *jit);
/* The three below accept NULL. */
/*
 * Whether it is a memfd with no binary, which a compiler maps twice: to write code and to run it.
 */
bool module_is_scratch(const struct module *module);
void module_hold(struct module *module);
void module_put(struct module *module);

#endif /* DUMP_STACKS_MODULE_H */
