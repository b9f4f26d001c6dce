// SPDX-License-Identifier: MIT
/* Which file an address is in, and telling khprof-dump of each file once. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "preload.h"

struct object {
	uintptr_t address; /* that is sought */
	const char *name; /* empty for the program */
	uintptr_t bias;
	const ElfW(Phdr) * headers;
	size_t count;
	const ElfW(Phdr) * segment;
};

static const void *pointer_to(uintptr_t address)
{
	return (const void *)address;
}

static bool holds(const struct object *object, const ElfW(Phdr) * segment, uintptr_t address)
{
	return address - object->bias - segment->p_vaddr < segment->p_memsz;
}

static bool find_segment(struct object *object)
{
	for (size_t i = 0; i < object->count; i++) {
		object->segment = &object->headers[i];
		if (object->segment->p_type == PT_LOAD &&
		    holds(object, object->segment, object->address))
			return true;
	}
	return false;
}

#ifdef DLFO_EH_SEGMENT_TYPE
/* dl_iterate_phdr() takes a lock, which a forked child could find held for ever. */
static bool find_object(struct object *object)
{
	struct dl_find_object found;
	const ElfW(Ehdr) * file;

	if (_dl_find_object((void *)object->address, &found))
		return false;
	object->name = found.dlfo_link_map->l_name;
	object->bias = found.dlfo_link_map->l_addr;
	file = found.dlfo_map_start;
	if (!*object->name) {
		object->headers = pointer_to(getauxval(AT_PHDR));
		object->count = getauxval(AT_PHNUM);
	} else if (!memcmp(file->e_ident, ELFMAG, SELFMAG)) {
		object->headers = pointer_to((uintptr_t)file + file->e_phoff);
		object->count = file->e_phnum;
	} else {
		return false;
	}
	return find_segment(object);
}
#else
static int try_object(struct dl_phdr_info *info, size_t size, void *arg)
{
	struct object *object = arg;

	*object = (struct object){ object->address, info->dlpi_name, info->dlpi_addr,
				   info->dlpi_phdr, info->dlpi_phnum };
	return find_segment(object);
}

static bool find_object(struct object *object)
{
	return dl_iterate_phdr(try_object, object);
}
#endif

/* Returns its size, or 0. */
static size_t find_build_id(const struct object *object, const void **id)
{
	for (size_t i = 0; i < object->count; i++) {
		const ElfW(Phdr) *notes = &object->headers[i];
		const size_t padding = notes->p_align == 8 ? 7 : 3;
		size_t offset = 0;

		while (notes->p_type == PT_NOTE && offset + sizeof(ElfW(Nhdr)) <= notes->p_memsz) {
			const char *start = pointer_to(object->bias + notes->p_vaddr + offset);
			const ElfW(Nhdr) *note = (const void *)start;
			const size_t head = (sizeof(*note) + note->n_namesz + padding) & ~padding;

			offset += (head + note->n_descsz + padding) & ~padding;
			if (offset <= notes->p_memsz && note->n_type == NT_GNU_BUILD_ID &&
			    note->n_namesz == sizeof("GNU") &&
			    !memcmp(note + 1, "GNU", sizeof("GNU"))) {
				*id = start + head;
				return note->n_descsz;
			}
		}
	}
	return 0;
}

static void describe(struct heap_module *module, const struct object *object, const char *path)
{
	struct stat status;
	int cancel_state;

	module->address = object->segment->p_vaddr;
	module->size = object->segment->p_memsz;
	module->file_offset = object->segment->p_offset;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (!realpath(path, module->path))
		khprof_text_read(module->path, *object->name ? path : program_invocation_name,
				 sizeof(module->path));
	if (!stat(path, &status)) {
		module->device = status.st_dev;
		module->inode = status.st_ino;
	}
	pthread_setcancelstate(cancel_state, NULL);
}

/* Returns 0 if the table is full. */
static uint64_t module_of(const struct object *object)
{
	struct heap_channel *channel = connection.channel;
	const struct shared_index index = { channel->module_index, channel->modules,
					    sizeof(*channel->modules), HEAP_MODULES,
					    &channel->modules_used };
	const char *path = *object->name ? object->name : "/proc/self/exe";
	const void *id = "";
	size_t id_size = find_build_id(object, &id);
	uint64_t hash = mix(khprof_hash(id, id_size), object->segment->p_vaddr);
	struct heap_module *module;
	uint32_t number;

	hash = mix(hash, khprof_hash(path, strlen(path)));
	if (!id_size) {
		struct stat status = { 0 };

		/* Without an id, only the inode tells two files of one name apart. */
		if (!stat(path, &status))
			hash = mix(mix(hash, status.st_dev), status.st_ino);
	}
	number = index_find(&index, hash);
	if (number)
		return number;
	number = index_reserve(&index);
	if (!number)
		return 0;
	module = &channel->modules[number - 1];
	if (id_size > sizeof(module->build_id))
		id_size = 0;
	memcpy(module->build_id, id, id_size);
	module->build_id_size = (uint32_t)id_size;
	describe(module, object, path);
	index_publish(&index, number, hash);
	return number;
}

void modules_translate(struct call_stack *stack)
{
	struct object object = { 0 };
	uint64_t module = 0;

	for (size_t i = 0; i < stack->depth; i++) {
		/* A call can be the last instruction of its segment. */
		const uintptr_t call = (uintptr_t)stack->frames[i] - 1;

		if (!module || !holds(&object, object.segment, call)) {
			object.address = call;
			module = find_object(&object) ? module_of(&object) : 0;
		}
		if (module)
			stack->frames[i] = module << HEAP_MODULE_SHIFT | (call + 1 - object.bias);
	}
}
