// SPDX-License-Identifier: MIT
/* Lists in the channel each file that a stack runs through, so that khprof-dump can name frames. */
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heap/preload.h"

static char program_path[PATH_MAX];

/* khprof-dump resolves the links: realpath() takes more than a page of stack. */
static void make_absolute(char path[PATH_MAX], const char *name)
{
	size_t length = 0;

	if (*name != '/' && may_call_kernel() && getcwd(path, PATH_MAX - 2)) {
		length = strlen(path);
		path[length++] = '/';
	}
	khprof_text_read(path + length, name, PATH_MAX - length);
}

void modules_begin(const char *program)
{
	/* If the dynamic linker was run as a command, /proc/self/exe names the linker. */
	if (!getauxval(AT_BASE) ||
	    readlink("/proc/self/exe", program_path, sizeof(program_path) - 1) < 0)
		make_absolute(program_path, program);
}

/* Without a build id, only the inode tells two files of one name apart. */
static __attribute__((noinline)) struct heap_inode inode_of(const struct object *object)
{
	struct stat status;

	if (!may_call_kernel() || stat(*object->name ? object->name : program_path, &status))
		return (struct heap_inode){ 0 };
	return (struct heap_inode){ status.st_dev, status.st_ino };
}

/* Returns 0 if the table is full. */
static uint32_t module_of(const struct object *object)
{
	struct heap_channel *channel = connection.channel;
	const struct shared_index index = { channel->module_index, channel->modules,
					    sizeof(*channel->modules), HEAP_MODULES,
					    &channel->modules_used };
	const char *name = *object->name ? object->name : program_path;
	const void *id = "";
	const size_t id_size = object_note(object, "GNU", NT_GNU_BUILD_ID, &id);
	const bool has_id = id_size && id_size <= sizeof(channel->modules->build_id);
	const struct heap_inode inode = has_id ? (struct heap_inode){ 0 } : inode_of(object);
	uint64_t hash = mix(khprof_hash(id, id_size), object->segment->p_vaddr);
	struct heap_module *module;
	uint32_t number;

	hash = mix(mix(mix(hash, khprof_hash(name, strlen(name))), inode.device), inode.number);
	number = index_find(&index, hash);
	if (number)
		return number;
	number = index_reserve(&index);
	if (!number)
		return 0;
	module = &channel->modules[number - 1];
	module->build_id_size = has_id ? (uint32_t)id_size : 0;
	memcpy(module->build_id, id, has_id ? id_size : 0);
	module->address = object->segment->p_vaddr;
	module->size = object->segment->p_memsz;
	module->file_offset = object->segment->p_offset;
	module->inode = inode;
	make_absolute(module->path, name);
	index_publish(&index, number, hash);
	return number;
}

uint64_t modules_frame(struct object *object, uintptr_t address)
{
	if (!object->module)
		object->module = module_of(object);
	if (!object->module)
		return address;
	return (uint64_t)object->module << HEAP_MODULE_SHIFT | (address - object->bias);
}
