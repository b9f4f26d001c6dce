// SPDX-License-Identifier: MIT
#include "heap/objects.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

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
static bool ask_linker(struct object *object)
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

static bool ask_linker(struct object *object)
{
	return dl_iterate_phdr(try_object, object);
}
#endif

bool object_find(struct object *object, uintptr_t address)
{
	if (object->segment && holds(object, object->segment, address))
		return true;
	object->address = address;
	if (!ask_linker(object)) {
		object->segment = NULL;
		return false;
	}
	object->module = 0;
	object->unwind_header = NULL;
	for (size_t i = 0; i < object->count; i++) {
		if (object->headers[i].p_type == PT_GNU_EH_FRAME)
			object->unwind_header =
				pointer_to(object->bias + object->headers[i].p_vaddr);
	}
	return true;
}

size_t object_note(const struct object *object, const char owner[4], uint32_t type,
		   const void **contents)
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
			if (offset <= notes->p_memsz && note->n_type == type &&
			    note->n_namesz == 4 && !memcmp(note + 1, owner, 4)) {
				*contents = start + head;
				return note->n_descsz;
			}
		}
	}
	return 0;
}
