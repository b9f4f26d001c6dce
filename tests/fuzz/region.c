// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzz target: a region and its layout, decoded as in either mode. A region has megabytes, so
 * the input is a list of changes to a small one that has something in each table.
 */
#include <stdio.h>
#include <unistd.h>

#include "lib/decode/waits.h"
#include "fuzz.h"
#include "parts.h"
#include "lib/region/ring.h"
#include "lib/backend/userspace.h"

#define ROWS 4 /* in use in each table; also the number of slots */
#define START_NS 1000
#define WALL_NS 1000000

enum {
	IN_MODULE_MODE = 1,
	ENDED = 2
};

/* What an input can change besides the region's tables. */
enum {
	SLOT_HEAD = KHPROF_TABLES,
	KERNEL_ROW,
	LAYOUT,
	PLACES
};

struct change {
	uint8_t place;
	uint8_t owner;
	uint8_t row;
	uint8_t word;
	uint64_t value;
} __attribute__((packed));

/* The linker sends the library's calls here, so that an input means the same on any machine. */
long __wrap_sysconf(int name);
long __real_sysconf(int name);

long __wrap_sysconf(int name)
{
	return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? 2 :
									      __real_sysconf(name);
}

/* The module's tables share their bytes with others, which a layout may do. */
static void lay_out(struct khprof_region *region, bool module)
{
	const struct khprof_options options = {
		.flags = KHPROF_TIMELINE | KHPROF_PERF_EVENTS | KHPROF_OPTION_LABEL_ROOM,
		.max_tasks = ROWS,
		.max_events = ROWS,
		.max_spans = ROWS,
	};
	const uint32_t row_size = KHPROF_KERNEL_FIELDS * sizeof(uint64_t);
	struct khprof_layout *layout = &region->layout;
	struct khprof_create request;

	khprof_region_plan(&request, &options, 1);
	request.job_count = ROWS;
	request.stage_app_size += row_size * request.stage_count;
	REQUIRE_EQ(0, khprof_region_lay_out(layout, &request));
	layout->stage_app.stride -= row_size * request.stage_count;
	layout->id = 1;
	if (module) {
		layout->cpu_totals = (struct khprof_table){ 0, row_size, 2 };
		layout->stage_rows = (struct khprof_table){ 0, row_size, request.stage_count };
		layout->switches = layout->slots;
	}
	REQUIRE_EQ(0, khprof_region_accept(region, module));
}

static void add_names(const struct khprof_region *region, int table, uint32_t first)
{
	char name[32];

	for (uint32_t row = first; row < ROWS; row++) {
		snprintf(name, sizeof(name), "name-%d-%u", table, row);
		khprof_name_claim(region, table, first, name, 0, 0);
	}
}

/* Small numbers are valid as most things: rows, chunks, states and times. */
static void fill(const struct khprof_region *region, int table)
{
	const size_t words = region->app.table[table].stride / sizeof(uint64_t);

	for (uint32_t row = 0; row < ROWS && row < khprof_rows(region, table); row++) {
		uint64_t *cells = row_in(region, table, 1, row);

		for (size_t word = 0; word < words && word < 16; word++)
			cells[word] = 1 + (row + word + 1) % 3;
	}
}

static void populate(const struct khprof_region *region)
{
	static const uint64_t entry[16] = { 2ULL << 44, 1, 2, 3 };

	for (int kind = 0; kind < KHPROF_KINDS; kind++)
		add_names(region, KHPROF_TABLE_NAMES + kind, khprof_first_row(kind));
	add_names(region, KHPROF_TABLE_IDENTITY, 0);
	add_names(region, KHPROF_TABLE_BACKENDS, 0);
	add_names(region, KHPROF_TABLE_LABEL_KEYS, 0);
	add_names(region, KHPROF_TABLE_LABEL_VALUES, 0);
	for (int table = KHPROF_TABLE_GAUGES; table < KHPROF_TABLES; table++) {
		if (table < KHPROF_TABLE_BACKENDS || table >= KHPROF_TABLE_LABEL_SETS)
			fill(region, table);
	}
	for (int ring = 0; ring < KHPROF_RINGS; ring++)
		khprof_ring_push(region, ring, entry,
				 region->app.table[KHPROF_TABLE_RINGS + ring].stride -
					 sizeof(uint64_t));
	khprof_job_head(region, 1)->state = KHPROF_JOB_OPEN | 1;
	khprof_slot(region, 1)->depth = 2;
	khprof_userspace_state(region)->slots_used = ROWS;
}

static void apply(struct khprof_region *region, const struct change *change)
{
	const int place = change->place % PLACES;
	size_t size = KHPROF_KERNEL_FIELDS * sizeof(uint64_t);
	uint64_t *row;

	if (place == SLOT_HEAD) {
		row = (void *)khprof_slot(region, change->owner % ROWS);
		size = sizeof(struct khprof_slot);
	} else if (place == KERNEL_ROW) {
		row = khprof_job_row(region, change->owner % ROWS);
	} else if (place != LAYOUT && khprof_rows(region, place)) {
		row = row_in(region, place, change->owner,
			     change->row % khprof_rows(region, place));
		size = region->app.table[place].stride;
	} else {
		return;
	}
	row[change->word % (size / sizeof(*row))] = change->value;
}

/* A layout is 32-bit members for the most part, and a small step keeps it nearly right. */
static void shift_layout(struct khprof_layout *layout, const struct change *change)
{
	const size_t members = sizeof(*layout) / sizeof(uint32_t);
	char *at = (char *)layout + (change->row << 8 | change->word) % members * sizeof(uint32_t);
	uint32_t member;

	memcpy(&member, at, sizeof(member));
	member = (uint32_t)change->value + (change->owner % 2 ? member : 0);
	memcpy(at, &member, sizeof(member));
}

/* The module's report comes from its private memory, so the input does not corrupt it. */
static int decode_with_module(const struct khprof_region *region, bool ended,
			      struct khprof_snapshot **snapshot)
{
	struct khprof_task_report tasks[ROWS] = { 0 };
	const struct khprof_buffer none = { (uintptr_t)tasks };
	const struct khprof_report report = { .tasks = { (uintptr_t)tasks, sizeof(*tasks), ROWS },
					      .waits = none,
					      .samples = none,
					      .switch_count = ROWS };
	struct khprof_decoder *decoder = khprof_decode_begin(region, START_NS);
	struct khprof_evidence evidence = { .region = region };

	REQUIRE(decoder);
	decoder->snapshot->run.row->wall_ns = WALL_NS;
	decoder->snapshot->run.row->totals = khprof_read_columns(region, tasks->field);
	decoder->snapshot->summary.row->ended = ended;
	decoder->snapshot->summary.row->state = ended ? KHPROF_STATE_COMPLETED : 0;
	for (uint32_t slot = 0; slot < ROWS; slot++) {
		tasks[slot].slot = slot;
		khprof_decode_task(decoder, (struct khprof_task_row){ "task", 1 + slot, 1 }, slot,
				   START_NS + WALL_NS);
	}
	khprof_decode_waits(decoder, &report);
	return khprof_decode_end(decoder, "program", snapshot) ?:
		       khprof_decode_collectors(&evidence, snapshot);
}

static void decode(const struct khprof_region *region, bool ended)
{
	const struct khprof_account account = {
		.pid = 1, .start_ns = START_NS, .now_ns = START_NS + WALL_NS, .ended = ended
	};
	struct khprof_snapshot *snapshot;

	REQUIRE_EQ(0, region->module ? decode_with_module(region, ended, &snapshot) :
				       khprof_userspace_snapshot(region, &account, &snapshot));
	check_snapshot(snapshot);
	khprof_snapshot_free(snapshot);
}

/* The first byte has the flags. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t flags = size ? data[0] : 0;
	struct khprof_region region = { 0 };
	struct khprof_layout changed;
	struct change change;

	lay_out(&region, flags & IN_MODULE_MODE);
	changed = region.layout;
	region.base = calloc(1, region.layout.region_size);
	REQUIRE(region.base);
	populate(&region);
	for (size_t at = 1; at + sizeof(change) <= size; at += sizeof(change)) {
		memcpy(&change, data + at, sizeof(change));
		if (change.place % PLACES == LAYOUT)
			shift_layout(&changed, &change);
		apply(&region, &change);
	}
	/* No region is smaller than its layout says: its memfd's size is checked. */
	if (changed.region_size <= region.layout.region_size) {
		region.layout = changed;
		if (!khprof_region_accept(&region, region.module))
			decode(&region, flags & ENDED);
	}
	free(region.base);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	dice_seed(seed);
	if (size % sizeof(struct change) != 1) {
		data[0] = (uint8_t)roll(256);
		return size ? size - (size - 1) % sizeof(struct change) : 1;
	}
	if (!roll(4))
		return LLVMFuzzerMutate(data, size, room);
	data[0] = (uint8_t)roll(256);
	for (uint64_t count = 1 + roll(24); count--;) {
		struct change change;

		change.place = (uint8_t)(roll(16) ? roll(PLACES) : LAYOUT);
		change.owner = (uint8_t)roll(ROWS);
		change.row = (uint8_t)roll(roll(8) ? ROWS : 256);
		change.word = (uint8_t)roll(change.place == LAYOUT || !roll(8) ? 256 : 16);
		change.value = roll_number();
		size = splice_bytes(data, size, room, size, 0, &change, sizeof(change));
	}
	return size;
}
