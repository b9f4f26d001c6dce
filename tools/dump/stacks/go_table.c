// SPDX-License-Identifier: MIT
#include "stacks/go_table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/errors.h"
#include "stacks/image.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/*
 * The table's header begins with single bytes, at the first offsets here. Words follow from offset
 * HEADER_WORDS on, and HEADER_WORD_NAMES counts among those.
 */
enum {
	HEADER_QUANTUM = 6,
	HEADER_WORD = 7,
	HEADER_WORDS = 8,
	HEADER_WORD_NAMES = 3
};

/* The words of runtime.moduledata. A slice is an address, a length and a capacity. */
enum {
	MODULE_HEADER = 0,
	MODULE_NAMES = 1,
	MODULE_UNITS = 4,
	MODULE_FILES = 7,
	MODULE_VALUES = 10,
	MODULE_FUNCTIONS = 13,
	MODULE_INDEX = 16,
	MODULE_TEXT = 22,
	/* The word with the address of the functions' data varies by release, within this range. */
	MODULE_FIRST_DATA = 38,
	MODULE_LAST_DATA = 47
};

/* The 32-bit fields of runtime._func. After them come four bytes, and then two arrays. */
enum {
	FUNCTION_ENTRY = 0,
	FUNCTION_NAME = 1,
	FUNCTION_FRAME_SIZES = 4,
	FUNCTION_FILES = 5,
	FUNCTION_LINES = 6,
	FUNCTION_TABLE_COUNT = 7,
	FUNCTION_UNIT = 8
};

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define TABLE_INLINED_CALLS 2
#define DATA_INLINED_CALLS 3
#define NO_OFFSET UINT32_MAX
#define TRIED_FUNCTIONS 64

/* What differs between the two formats, in 32-bit fields. */
struct format {
	size_t function_fields;
	size_t call_fields; /* of runtime.inlinedCall */
	size_t call_name;
	size_t call_parent;
};

struct go_table {
	struct image image;
	struct format format;
	uint64_t quantum; /* of instructions' lengths */
	uint64_t text;
	struct bytes names, units, files, values, functions, data;
	struct bytes index; /* pairs of an entry and an offset in functions; the last is the end */
};

static uint32_t field(struct bytes bytes, uint64_t index)
{
	return (uint32_t)number_at(bytes, index * sizeof(uint32_t), sizeof(uint32_t));
}

static const char *string_at(struct bytes strings, uint32_t offset)
{
	const struct bytes rest = bytes_from(strings, offset);

	return rest.size && memchr(rest.start, '\0', rest.size) ? (const char *)rest.start : NULL;
}

static size_t function_count(const struct go_table *table)
{
	return table->index.size / (2 * sizeof(uint32_t)) - 1;
}

static struct bytes function_number(const struct go_table *table, size_t number)
{
	return bytes_from(table->functions, field(table->index, 2 * number + 1));
}

static uint32_t take_varint(struct bytes *bytes)
{
	uint32_t number = 0;

	for (unsigned int shift = 0; bytes->size && shift < 32; shift += 7) {
		const uint32_t byte = *bytes->start;

		*bytes = bytes_from(*bytes, 1);
		number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

/*
 * Looks up @offset in the table at @start, which is pairs of a change of value and the length of
 * code that has the new value. Returns -1 if the table has no value there.
 */
static int32_t value_at(const struct go_table *table, uint32_t start, uint64_t offset)
{
	struct bytes rest = bytes_from(table->values, start);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; start && rest.size;) {
		const uint32_t change = take_varint(&rest);

		if (!change && end)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += take_varint(&rest) * table->quantum;
		if (offset < end)
			return (int32_t)value;
		if (!end)
			break;
	}
	return -1;
}

/* Sets @offset to that of @address within the function. Code in C has no frame sizes. */
static struct bytes function_at(const struct go_table *table, uint64_t address, uint64_t *offset)
{
	const uint64_t wanted = address - table->text;
	size_t low = 0, high = function_count(table);
	struct bytes function;

	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		if (field(table->index, 2 * middle) <= wanted)
			low = middle;
		else
			high = middle;
	}
	function = function_number(table, low);
	*offset = wanted - field(function, FUNCTION_ENTRY);
	return value_at(table, field(function, FUNCTION_FRAME_SIZES), *offset) < 0 ?
		       (struct bytes){ 0 } :
		       function;
}

/*
 * The field that follows runtime._func's other fields has four bytes:
 *
 *    31              24 23     16 15      8 7      0
 *   +------------------+---------+---------+--------+
 *   | length of 2nd    | padding |  flags  |   id   |
 *   | array (funcdata) |         |         |        |
 *   +------------------+---------+---------+--------+
 */
static uint32_t flags_of(const struct go_table *table, struct bytes function)
{
	return field(function, table->format.function_fields) >> 8 & 0xff;
}

static struct bytes inlined_calls(const struct go_table *table, struct bytes function)
{
	const uint64_t bytes = table->format.function_fields;
	const uint64_t tables = field(function, FUNCTION_TABLE_COUNT);
	const uint32_t offset = field(function, bytes + 1 + tables + DATA_INLINED_CALLS);

	if (tables <= TABLE_INLINED_CALLS || field(function, bytes) >> 24 <= DATA_INLINED_CALLS ||
	    offset == NO_OFFSET)
		return (struct bytes){ 0 };
	return bytes_from(table->data, offset);
}

/*
 * Tests a guess at table->data: each function's first inlined call must have a name and lie in it.
 */
static bool has_sound_calls(const struct go_table *table)
{
	size_t tried = 0;

	for (size_t i = 0; i < function_count(table) && tried < TRIED_FUNCTIONS; i++) {
		const struct bytes calls = inlined_calls(table, function_number(table, i));
		const uint32_t name = field(calls, table->format.call_name);
		const uint32_t size = field(table->index, 2 * i + 2) - field(table->index, 2 * i);

		if (!calls.size)
			continue;
		if (!name || !string_at(table->names, name) || table->names.start[name - 1] ||
		    field(calls, table->format.call_parent) >= size)
			return false;
		tried++;
	}
	return tried;
}

static uint64_t word_of(const struct go_table *table, struct bytes words, size_t index)
{
	return number_at(words, index * table->image.word, table->image.word);
}

static struct bytes slice_of(struct go_table *table, struct bytes module, size_t index, size_t size)
{
	struct bytes slice = image_at(&table->image, word_of(table, module, index));

	slice.size = MIN(slice.size / size, word_of(table, module, index + 1)) * size;
	return slice;
}

static void find_data(struct go_table *table, struct bytes module)
{
	for (size_t i = MODULE_FIRST_DATA; i <= MODULE_LAST_DATA; i++) {
		table->data = image_at(&table->image, word_of(table, module, i));
		if (table->data.size && has_sound_calls(table))
			return;
	}
	table->data = (struct bytes){ 0 };
}

static bool take_module(struct go_table *table, struct bytes module)
{
	const uint64_t address = word_of(table, module, MODULE_HEADER);
	const uint64_t names = word_of(table, module, MODULE_NAMES) - address;
	struct bytes header;

	/* The names follow the header closely. Testing that first leaves most segments unread. */
	if (!address || names < HEADER_WORDS || names > UINT8_MAX)
		return false;
	header = image_at(&table->image, address);
	if ((field(header, 0) != MAGIC_1_18 && field(header, 0) != MAGIC_1_20) ||
	    number_at(header, HEADER_WORD, 1) != table->image.word ||
	    word_of(table, bytes_from(header, HEADER_WORDS), HEADER_WORD_NAMES) != names)
		return false;
	table->format = field(header, 0) == MAGIC_1_18 ? (struct format){ 9, 5, 3, 4 } :
							 (struct format){ 10, 4, 1, 2 };
	table->quantum = number_at(header, HEADER_QUANTUM, 1);
	table->text = word_of(table, module, MODULE_TEXT);
	table->names = slice_of(table, module, MODULE_NAMES, 1);
	table->units = slice_of(table, module, MODULE_UNITS, sizeof(uint32_t));
	table->files = slice_of(table, module, MODULE_FILES, 1);
	table->values = slice_of(table, module, MODULE_VALUES, 1);
	table->functions = slice_of(table, module, MODULE_FUNCTIONS, 1);
	table->index = slice_of(table, module, MODULE_INDEX, 2 * sizeof(uint32_t));
	if (!table->index.size)
		return false;
	find_data(table, module);
	return true;
}

/*
 * Searches the writable data for runtime.moduledata. Not every linker gives the table a section,
 * and the table's own header lacks two of the addresses.
 */
static bool find_module(struct go_table *table)
{
	for_each_row(segment, table->image.segments) {
		const struct bytes data = { segment->bytes, segment->header.p_filesz };
		const size_t word = table->image.word;

		if (!(segment->header.p_flags & PF_W))
			continue;
		for (size_t at = -segment->header.p_vaddr % word; at < data.size; at += word) {
			if (take_module(table, bytes_from(data, at)))
				return true;
		}
	}
	return false;
}

struct go_table *go_table_read(int fd)
{
	Elf *elf = elf_file_begin(fd);
	struct go_table *table = NULL;
	GElf_Shdr header;

	if (elf && (elf_file_section(elf, ".go.buildinfo", &header) ||
		    elf_file_section(elf, ".noptrdata", &header))) {
		table = allocated(calloc(1, sizeof(*table)));
		table->image = image_open(elf, fd);
	}
	elf_end(elf);
	if (table && find_module(table))
		return table;
	go_table_free(table);
	return NULL;
}

void go_table_free(struct go_table *table)
{
	if (table)
		image_clear(&table->image);
	free(table);
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
	uint64_t offset;
	const struct bytes function = function_at(table, address, &offset);
	const char *name = string_at(table->names, field(function, FUNCTION_NAME)) ?: "";

	if (!function.size)
		return false;
	*frame = (struct go_frame){
		.size = (uint64_t)value_at(table, field(function, FUNCTION_FRAME_SIZES), offset),
		/* The scheduler runs for no goroutine: the one that called it may have moved on. */
		.outermost = flags_of(table, function) & FLAG_TOP_FRAME ||
			     !strcmp(name, "runtime.mcall"),
		.switches_stack = flags_of(table, function) & FLAG_WRITES_SP,
		.injected = !strcmp(name, "runtime.asyncPreempt") ||
			    !strcmp(name, "runtime.sigpanic"),
	};
	return true;
}

static struct source_location location_at(const struct go_table *table, struct bytes function,
					  uint64_t offset, uint32_t name)
{
	const int32_t file = value_at(table, field(function, FUNCTION_FILES), offset);
	const int32_t line = value_at(table, field(function, FUNCTION_LINES), offset);
	const uint64_t in_units = (uint64_t)field(function, FUNCTION_UNIT) + (uint32_t)file;

	return (struct source_location){
		.symbol = string_at(table->names, name),
		.verbatim = true,
		.file = file < 0 ? NULL : string_at(table->files, field(table->units, in_units)),
		.line = line < 0 ? 0 : (uint64_t)line,
	};
}

size_t go_table_locations(const struct go_table *table, uint64_t address,
			  struct source_location locations[MAX_INLINE_DEPTH])
{
	const struct format *format = &table->format;
	uint64_t offset;
	const struct bytes function = function_at(table, address, &offset);
	const struct bytes calls = inlined_calls(table, function);
	const uint32_t indexes = field(function, format->function_fields + 1 + TABLE_INLINED_CALLS);
	size_t first = MAX_INLINE_DEPTH;

	if (!function.size)
		return 0;
	/* Each inlined call names an instruction that has the position of the call itself. */
	for (int32_t index;
	     calls.size && first > 1 && (index = value_at(table, indexes, offset)) >= 0;) {
		const uint64_t call = (uint64_t)index * format->call_fields;

		locations[--first] = location_at(table, function, offset,
						 field(calls, call + format->call_name));
		offset = field(calls, call + format->call_parent);
	}
	locations[--first] = location_at(table, function, offset, field(function, FUNCTION_NAME));
	memmove(locations, locations + first, (MAX_INLINE_DEPTH - first) * sizeof(*locations));
	return MAX_INLINE_DEPTH - first;
}
