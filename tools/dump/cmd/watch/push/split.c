// SPDX-License-Identifier: MIT
#include "cmd/watch/push/split.h"

#include <endian.h>
#include <pprof.pb-c.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "model/record.h"

/* Pyroscope's default limit on the samples in one profile. */
#define MAX_SAMPLES 16000
#define MAX_SPLITS 12
#define GZIP_FRAME_BYTES 18
#define GZIP_WINDOW (MAX_WBITS + 16)
#define MILLISECOND_NS 1000000ULL

/* Builds a new string table, of only the strings that are still in use. */
struct renumbering {
	char **old;
	char **kept;
	size_t count;
	uint64_t *index; /* the new index for each old one; 0 until the string is used */
};

size_t upload_plain_size(const struct upload *upload)
{
	uint32_t size;

	if (upload->size < GZIP_FRAME_BYTES || memcmp(upload->pprof, "\x1f\x8b", 2) != 0)
		return 0;
	memcpy(&size, upload->pprof + upload->size - sizeof(size), sizeof(size));
	return le32toh(size);
}

static void *take_memory(void *memory, size_t size)
{
	return record_alloc(memory, 1, size);
}

static void keep_memory(void *memory, void *block)
{
}

/* Returns a profile that lasts as long as @memory, or NULL if @upload holds none. */
static Pprof__Profile *unpack(const struct upload *upload, struct record *memory)
{
	const size_t size = upload_plain_size(upload);
	uint8_t *plain = record_alloc(memory, size + 1, 1);
	ProtobufCAllocator allocator = { take_memory, keep_memory, memory };
	z_stream stream = { .next_in = (const uint8_t *)upload->pprof,
			    .avail_in = (uInt)upload->size,
			    .next_out = plain,
			    .avail_out = (uInt)size };
	int status;

	if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
		out_of_memory();
	status = inflate(&stream, Z_FINISH);
	inflateEnd(&stream);
	return status == Z_STREAM_END ? pprof__profile__unpack(&allocator, size, plain) : NULL;
}

static void pack(const Pprof__Profile *profile, struct record *memory, struct upload *upload)
{
	uint8_t *plain = record_alloc(memory, pprof__profile__get_packed_size(profile), 1);
	z_stream stream = { .next_in = plain,
			    .avail_in = (uInt)pprof__profile__pack(profile, plain) };

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
	stream.next_out = record_alloc(memory, stream.avail_out, 1);
	deflate(&stream, Z_FINISH);
	upload->size = stream.total_out;
	upload->pprof = memcpy(allocated(malloc(upload->size)), stream.next_out - upload->size,
			       upload->size);
	deflateEnd(&stream);
}

bool upload_exceeds(const struct upload *upload, size_t limit)
{
	const size_t size = upload_plain_size(upload);
	const Pprof__Profile *profile;
	struct record *memory;
	bool exceeds;

	if (size > limit || size <= MAX_SAMPLES)
		return size > limit;
	memory = record_new();
	profile = unpack(upload, memory);
	exceeds = profile && profile->n_samples > MAX_SAMPLES;
	record_free(memory);
	return exceeds;
}

/* Ids count from 1 without a gap, both before and after. */
static void drop_unused_locations(Pprof__Profile *profile, struct record *memory)
{
	Pprof__Location **old = profile->locations;
	uint64_t *ids = record_alloc(memory, profile->n_locations + 1, sizeof(*ids));

	profile->locations = record_alloc(memory, profile->n_locations, sizeof(void *));
	profile->n_locations = 0;
	for (size_t i = 0; i < profile->n_samples; i++) {
		for (size_t j = 0; j < profile->samples[i]->n_location_ids; j++) {
			uint64_t *id = &profile->samples[i]->location_ids[j];

			if (!ids[*id]) {
				profile->locations[profile->n_locations++] = old[*id - 1];
				ids[*id] = old[*id - 1]->id = profile->n_locations;
			}
			*id = ids[*id];
		}
	}
}

static void drop_unused_functions(Pprof__Profile *profile, struct record *memory)
{
	Pprof__Function **old = profile->functions;
	uint64_t *ids = record_alloc(memory, profile->n_functions + 1, sizeof(*ids));

	profile->functions = record_alloc(memory, profile->n_functions, sizeof(void *));
	profile->n_functions = 0;
	for (size_t i = 0; i < profile->n_locations; i++) {
		for (size_t j = 0; j < profile->locations[i]->n_lines; j++) {
			uint64_t *id = &profile->locations[i]->lines[j]->function_id;

			if (!ids[*id]) {
				profile->functions[profile->n_functions++] = old[*id - 1];
				ids[*id] = old[*id - 1]->id = profile->n_functions;
			}
			*id = ids[*id];
		}
	}
}

static void keep_string(struct renumbering *strings, uint64_t *index)
{
	if (*index && !strings->index[*index]) {
		strings->index[*index] = strings->count;
		strings->kept[strings->count++] = strings->old[*index];
	}
	*index = strings->index[*index];
}

static void keep_pair(struct renumbering *strings, uint64_t *one, uint64_t *other)
{
	keep_string(strings, one);
	keep_string(strings, other);
}

static void drop_unused_strings(Pprof__Profile *profile, struct record *memory)
{
	struct renumbering strings = {
		.old = profile->strings,
		.kept = record_alloc(memory, profile->n_strings, sizeof(char *)),
		.index = record_alloc(memory, profile->n_strings, sizeof(uint64_t)),
	};

	strings.kept[strings.count++] = strings.old[0];
	keep_string(&strings, &profile->default_sample_type);
	keep_pair(&strings, &profile->period_type->name, &profile->period_type->unit);
	for (size_t i = 0; i < profile->n_sample_types; i++)
		keep_pair(&strings, &profile->sample_types[i]->name,
			  &profile->sample_types[i]->unit);
	for (size_t i = 0; i < profile->n_comments; i++)
		keep_string(&strings, &profile->comments[i]);
	for (size_t i = 0; i < profile->n_mappings; i++)
		keep_pair(&strings, &profile->mappings[i]->path, &profile->mappings[i]->build_id);
	for (size_t i = 0; i < profile->n_functions; i++)
		keep_pair(&strings, &profile->functions[i]->name, &profile->functions[i]->file);
	for (size_t i = 0; i < profile->n_samples; i++) {
		Pprof__Label **labels = profile->samples[i]->labels;

		for (size_t j = 0; j < profile->samples[i]->n_labels; j++)
			keep_pair(&strings, &labels[j]->key, &labels[j]->text);
	}
	profile->strings = strings.kept;
	profile->n_strings = strings.count;
}

static bool make_half(const struct upload *whole, bool second, struct upload *half)
{
	struct record *memory = record_new();
	Pprof__Profile *profile = unpack(whole, memory);
	const size_t first = profile ? profile->n_samples / 2 : 0;

	if (first) {
		profile->samples += second ? first : 0;
		profile->n_samples = second ? profile->n_samples - first : first;
		/* Pyroscope treats profiles of one series and one millisecond as duplicates. */
		profile->start_unix_ns += second ? MILLISECOND_NS << whole->splits : 0;
		drop_unused_locations(profile, memory);
		drop_unused_functions(profile, memory);
		drop_unused_strings(profile, memory);
		*half = *whole;
		half->name = allocated(strdup(whole->name));
		half->splits++;
		pack(profile, memory, half);
	}
	record_free(memory);
	return first;
}

bool upload_split(const struct upload *whole, struct upload halves[2])
{
	return whole->splits < MAX_SPLITS && make_half(whole, false, &halves[0]) &&
	       make_half(whole, true, &halves[1]);
}
