// SPDX-License-Identifier: MIT
#include "formats/pprof/builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/errors.h"
#include "base/string_pool.h"
#include "views/samples.h"

/* The room in a key for one 64-bit number in hex and a separator. */
#define KEY_PART 17

uint64_t pprof_string(struct pprof_builder *builder, const char *text)
{
	return string_pool_index(builder->strings, text ?: "");
}

/*
 * Addresses are those of the module's file, so a mapping starts at 0. The mapping claims to have
 * its functions' names, or pprof would look for them in whatever file has that path by now.
 */
static void add_mapping(struct pprof_builder *builder, const struct code_module *module)
{
	Pprof__Mapping *mapping = pprof_part(builder, Pprof__Mapping, pprof__mapping__init);

	mapping->id = builder->message.n_mappings + 1;
	mapping->path = pprof_string(builder, module->path);
	mapping->build_id = pprof_string(builder, module->build_id);
	mapping->has_functions = true;
	pprof_append(&builder->message, mappings, mapping);
}

void pprof_builder_init(struct pprof_builder *builder, const struct profiles *profiles)
{
	*builder = (struct pprof_builder){
		.message = PPROF__PROFILE__INIT,
		.profiles = profiles,
		.memory = record_new(),
		.strings = string_pool_new(),
		.function_keys = string_pool_new(),
		.location_keys = string_pool_new(),
	};
	pprof_string(builder, "");
	for_each_row(module, profiles->modules)
		add_mapping(builder, module);
}

static bool is_program(const char *path)
{
	const char *name = file_name(path);

	return *name != '[' && !strstr(name, ".so");
}

/* Drops the mappings that no sample uses, and puts the program's first, where pprof expects it. */
static void order_mappings(struct pprof_builder *builder)
{
	Pprof__Mapping **mappings = builder->message.mappings;
	bool have_program = false;
	size_t kept = 0;

	for (size_t i = 0; i < builder->message.n_mappings; i++) {
		Pprof__Mapping *mapping = mappings[i];

		if (!mapping->end)
			continue;
		mappings[kept++] = mapping;
		if (!have_program && is_program(builder->profiles->modules.row[i].path)) {
			mappings[kept - 1] = mappings[0];
			mappings[0] = mapping;
			have_program = true;
		}
	}
	builder->message.n_mappings = kept;
}

void pprof_builder_finish(struct pprof_builder *builder, const char *program)
{
	order_mappings(builder);
	if (!builder->message.n_mappings)
		add_mapping(builder, &(struct code_module){ .path = program });
	builder->message.strings = builder->strings->strings;
	builder->message.n_strings = builder->strings->count;
}

static void free_lists(const Pprof__Profile *message)
{
	for (size_t i = 0; i < message->n_samples; i++) {
		free(message->samples[i]->location_ids);
		free(message->samples[i]->values);
		free(message->samples[i]->labels);
	}
	for (size_t i = 0; i < message->n_locations; i++)
		free(message->locations[i]->lines);
	free(message->sample_types);
	free(message->samples);
	free(message->mappings);
	free(message->locations);
	free(message->functions);
	free(message->comments);
}

void pprof_builder_release(struct pprof_builder *builder)
{
	free_lists(&builder->message);
	string_pool_free(builder->location_keys);
	string_pool_free(builder->function_keys);
	string_pool_free(builder->strings);
	record_free(builder->memory);
}

static uint64_t function_id(struct pprof_builder *builder, const char *name, const char *file)
{
	Pprof__Function wanted = PPROF__FUNCTION__INIT;
	char key[2 * KEY_PART];

	wanted.name = pprof_string(builder, name);
	wanted.file = pprof_string(builder, file);
	snprintf(key, sizeof(key), "%" PRIx64 " %" PRIx64, wanted.name, wanted.file);
	wanted.id = string_pool_index(builder->function_keys, key) + 1;
	if (wanted.id > builder->message.n_functions) {
		Pprof__Function *function = record_alloc(builder->memory, 1, sizeof(*function));

		*function = wanted;
		pprof_append(&builder->message, functions, function);
	}
	return wanted.id;
}

static void add_line(struct pprof_builder *builder, Pprof__Location *location, const char *name,
		     const char *file, uint64_t number)
{
	Pprof__Line *line = pprof_part(builder, Pprof__Line, pprof__line__init);

	line->function_id = function_id(builder, name, file);
	line->line = pprof_figure(number);
	pprof_append(location, lines, line);
}

/*
 * Adds the location that has @key to @sample. Returns a new location for the caller to fill in, or
 * NULL for a known one.
 */
static Pprof__Location *add_location(struct pprof_builder *builder, Pprof__Sample *sample,
				     const char *key)
{
	const uint64_t id = string_pool_index(builder->location_keys, key) + 1;
	Pprof__Location *location;

	pprof_append(sample, location_ids, id);
	if (id <= builder->message.n_locations)
		return NULL;
	location = pprof_part(builder, Pprof__Location, pprof__location__init);
	location->id = id;
	pprof_append(&builder->message, locations, location);
	return location;
}

static void add_frame(struct pprof_builder *builder, Pprof__Location *location,
		      const struct frame *frame)
{
	char room[FRAME_NAME_ROOM];
	Pprof__Mapping *mapping;

	add_line(builder, location, frame_name(builder->profiles, frame, room), frame->file,
		 frame->line);
	location->address = frame->address;
	if (!known(frame->module))
		return;
	mapping = builder->message.mappings[frame->module];
	location->mapping_id = mapping->id;
	if (mapping->end <= frame->address)
		mapping->end = frame->address + (frame->address != UINT64_MAX);
	mapping->has_files |= frame->file != NULL;
	mapping->has_lines |= or_zero(frame->line) != 0;
	mapping->has_inlined_calls |= frame->inlined;
}

void pprof_add_stack(struct pprof_builder *builder, Pprof__Sample *sample,
		     const struct stack *stack)
{
	const struct frame *frames = builder->profiles->frames.row;
	const uint64_t *indexes = stack->frames.row;
	char *key = allocated(calloc(stack->frames.count + 1, KEY_PART));
	size_t first = 0, length = 0;

	/* One location holds a frame and the calls that were inlined into it. */
	for (size_t i = 0; i < stack->frames.count; i++) {
		Pprof__Location *location;

		length += snprintf(key + length, KEY_PART + 1, "%" PRIx64 " ", indexes[i]);
		if (frames[indexes[i]].inlined && i + 1 < stack->frames.count)
			continue;
		location = add_location(builder, sample, key);
		for (; location && first <= i; first++)
			add_frame(builder, location, &frames[indexes[first]]);
		first = i + 1;
		length = 0;
	}
	free(key);
}

void pprof_add_name(struct pprof_builder *builder, Pprof__Sample *sample, const char *name)
{
	char key[KEY_PART + 1];
	Pprof__Location *location;

	snprintf(key, sizeof(key), "=%" PRIx64, pprof_string(builder, name));
	location = add_location(builder, sample, key);
	if (location)
		add_line(builder, location, name, NULL, 0);
}
