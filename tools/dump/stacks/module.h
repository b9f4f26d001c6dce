/* SPDX-License-Identifier: MIT */
/* The files that the processes of one run have mapped, whether or not they could be found. */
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
	pid_t sought_in; /* the last process where it was not to be found, */
	uint64_t vain_searches; /* and how often */
	struct jit *jit; /* only for JIT_PATH */
	uint64_t serial; /* in order of appearance */
	size_t references;
	struct module_set *set; /* NULL unless it can be found there */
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

/* These return a reference. The first gives NULL for memory that no file is behind. */
struct module *module_get(struct module_set *set, pid_t pid, const struct mapping *mapping);
/* Takes over @jit. */
struct module *module_for_jit(struct module_set *set, struct jit *jit);
/* These accept NULL. */
/* Whether it is a memfd that holds no binary: a compiler writes to one mapping, and runs another. */
bool module_is_scratch(const struct module *module);
void module_hold(struct module *module);
void module_put(struct module *module);

#endif /* DUMP_STACKS_MODULE_H */
