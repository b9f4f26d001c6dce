// SPDX-License-Identifier: MIT
#include "stacks/module.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/errors.h"
#include "stacks/jit.h"
#include "stacks/locate.h"
#include "stacks/retry.h"

#define REMOVED_MARK " (deleted)"

static hashval_t hash_module(const void *entry)
{
	const struct module *module = entry;

	return iterative_hash(module->id.bytes, BUILD_ID_ROOM,
			      htab_hash_string(module->path) + (hashval_t)module->inode);
}

static int same_module(const void *left, const void *right)
{
	const struct module *a = left, *b = right;

	return build_id_equal(&a->id, &b->id) && a->device == b->device && a->inode == b->inode &&
	       !strcmp(a->path, b->path);
}

void module_set_init(struct module_set *set)
{
	*set = (struct module_set){ .modules = hash_table_new(hash_module, same_module, NULL) };
}

void module_set_clear(struct module_set *set)
{
	htab_delete(set->modules);
}

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Where there is no path, perf writes "//anon" and the like, and the kernel makes up some. */
static bool names_a_file(const char *path)
{
	if (path[0] != '/')
		return !strcmp(path, VDSO_PATH);
	return path[1] != '/' && !begins_with(path, "/dev/zero") &&
	       !begins_with(path, "/anon_hugepage") && !begins_with(path, "/SYSV");
}

static void drop_removed_mark(char *path)
{
	const size_t length = strlen(path), mark = strlen(REMOVED_MARK);

	if (length > mark && !strcmp(path + length - mark, REMOVED_MARK))
		path[length - mark] = '\0';
}

static struct module *module_new(struct module_set *set, const struct module *key)
{
	const size_t path_size = strlen(key->path) + 1;
	struct module *module = allocated(malloc(sizeof(*module) + path_size));

	*module = *key;
	module->path = memcpy(module + 1, key->path, path_size);
	module->serial = ++set->serial;
	module->set = set;
	return module;
}

/* A search can read a whole directory of procfs, and some files are mapped over and over. */
static bool is_worth_seeking(struct module *module, pid_t pid)
{
	if (!module || module->binary)
		return true;
	if (module->sought_in != pid)
		module->vain_searches = 0;
	module->sought_in = pid;
	return is_time_to_retry(&module->vain_searches);
}

static struct module *find_module(struct module_set *set, pid_t pid, const struct mapping *mapping)
{
	struct module key = {
		.path = mapping->path,
		.id = build_id_from(mapping->build_id, mapping->build_id_size),
	};
	struct module *module;
	struct binary *binary;
	void **slot;

	if (!key.id.size) {
		key.device = mapping->device;
		key.inode = mapping->inode;
	}
	slot = htab_find_slot(set->modules, &key, INSERT);
	module = *slot;
	if (module && module->binary && binary_is_intact(module->binary))
		return module;

	binary = is_worth_seeking(module, pid) ? locate_binary(pid, mapping) : NULL;
	if (module && !binary && (key.id.size || !module->binary))
		return module;
	/* Without a build id, the file may not be what the earlier mappings held. */
	if (module && !key.id.size)
		module->set = NULL;
	if (!module || !module->set)
		*slot = module = module_new(set, &key);
	binary_put(module->binary);
	module->binary = binary;
	return module;
}

struct module *module_for_jit(struct module_set *set, struct jit *jit)
{
	struct module *module = module_new(set, &(struct module){ .path = JIT_PATH, .jit = jit });

	module->set = NULL;
	module_hold(module);
	return module;
}

struct module *module_get(struct module_set *set, pid_t pid, const struct mapping *mapping)
{
	struct mapping plain = *mapping;
	struct module *module;
	char path[PATH_MAX];

	if (!mapping->path || !names_a_file(mapping->path))
		return NULL;
	snprintf(path, sizeof(path), "%s", mapping->path);
	drop_removed_mark(path);
	plain.path = path;
	/* A 32-bit process has another vDSO under the same name. */
	if (!strcmp(path, VDSO_PATH))
		plain.inode = mapping->start <= UINT32_MAX;
	module = find_module(set, pid, &plain);
	module_hold(module);
	return module;
}

bool module_is_scratch(const struct module *module)
{
	return module && !module->binary && !module->id.size &&
	       begins_with(module->path, "/memfd:");
}

void module_hold(struct module *module)
{
	if (module)
		module->references++;
}

void module_put(struct module *module)
{
	if (!module || --module->references)
		return;
	if (module->set)
		htab_remove_elt(module->set->modules, module);
	binary_put(module->binary);
	jit_free(module->jit);
	free(module);
}
