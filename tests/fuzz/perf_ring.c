// SPDX-License-Identifier: GPL-2.0
/* Fuzz target: one of perf's rings. The input is the ring's shape, and then its records. */
#include "capture/perf/ring.h"

#include "fuzz.h"

#define MAX_BODY_WORDS 24

struct shape {
	uint8_t size_shift;
	uint8_t registers;
	int16_t tail; /* in words; a negative one wraps around 2^64 */
	uint8_t misaligned; /* takes effect only if it is 255 */
	uint8_t reserved[3];
};

/* The bytes of the record in hand, which its pointers must stay within. */
struct bounds {
	const unsigned char *start;
	size_t size;
};

static bool holds(struct bounds bounds, const void *bytes, size_t size)
{
	const uintptr_t offset = (uintptr_t)bytes - (uintptr_t)bounds.start;

	return offset <= bounds.size && size <= bounds.size - offset;
}

static void check_pointers(const struct perf_ring *ring, struct bounds bounds,
			   const struct perf_record *record)
{
	const struct thread_image *image = &record->sample.image;

	if (record->type == PERF_RECORD_SAMPLE) {
		REQUIRE(!image->size || holds(bounds, image->bytes, image->size));
		REQUIRE(holds(bounds, image->chain, image->chain_length * sizeof(uint64_t)));
		REQUIRE(!image->registers ||
			holds(bounds, image->registers, ring->registers * sizeof(uint64_t)));
		REQUIRE((uintptr_t)image->registers % sizeof(uint64_t) == 0);
	} else if (record->type == PERF_RECORD_MMAP2) {
		REQUIRE(holds(bounds, record->mapping.path, strlen(record->mapping.path) + 1));
		REQUIRE(record->mapping.build_id_size <= BUILD_ID_ROOM);
		REQUIRE(record->mapping.start + record->mapping.size > record->mapping.start);
	} else if (record->type == PERF_RECORD_COMM) {
		REQUIRE(memchr(record->name, '\0', sizeof(record->name)));
	}
}

static void drain(struct perf_ring *ring)
{
	static uint64_t scratch[RING_SCRATCH_BYTES / sizeof(uint64_t)];
	struct perf_record record;
	uint64_t time_ns;

	perf_ring_refresh(ring);
	while (perf_ring_peek(ring, &time_ns)) {
		const uint64_t tail = ring->tail, malformed = ring->malformed;
		struct bounds bounds = { ring->data + tail % ring->size };

		perf_ring_take(ring, scratch, &record);
		bounds.size = ring->tail - tail;
		REQUIRE(bounds.size && bounds.size <= ring->head - tail);
		REQUIRE(ring->malformed == malformed || !record.type);
		if (tail % ring->size + bounds.size > ring->size)
			bounds.start = (const void *)scratch;
		check_pointers(ring, bounds, &record);
		perf_ring_release(ring);
	}
	REQUIRE(ring->control->data_tail == ring->control->data_head);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct perf_event_mmap_page control;
	struct perf_ring ring = { &control };
	struct shape shape;
	unsigned char *bytes;

	if (size < sizeof(shape))
		return 0;
	memcpy(&shape, data, sizeof(shape));
	ring.size = (size_t)8 << shape.size_shift % 15;
	ring.registers = shape.registers % 40;
	ring.tail = (uint64_t)shape.tail * 8 + (shape.misaligned == UINT8_MAX);
	ring.data = bytes = calloc(1, ring.size);
	REQUIRE(bytes);
	control.data_head = control.data_tail = ring.tail;
	for (size_t i = sizeof(shape); i < size; i++)
		bytes[control.data_head++ % ring.size] = data[i];
	drain(&ring);
	free(bytes);
	return 0;
}

/* Adds a record with a valid header, and a body whose words are often plausible sizes. */
static size_t add_record(uint8_t *data, size_t size, size_t room)
{
	struct {
		struct perf_event_header header;
		uint64_t body[MAX_BODY_WORDS];
	} record;
	const size_t words = 4 + roll(MAX_BODY_WORDS - 3);

	record.header.type = roll(3) ? (uint32_t)roll(PERF_RECORD_MAX) : PERF_RECORD_SAMPLE;
	record.header.misc = roll(2) ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
	record.header.size = sizeof(record.header) + words * sizeof(uint64_t);
	for (size_t i = 0; i < words; i++)
		record.body[i] = roll(3) ? 8 * roll(4) : roll_number();
	return splice_bytes(data, size, room, size, 0, &record, record.header.size);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	struct shape shape = { 0 };

	dice_seed(seed);
	if (size >= sizeof(shape) && roll(2))
		return LLVMFuzzerMutate(data, size, room);
	shape.size_shift = (uint8_t)(5 + roll(4));
	shape.registers = (uint8_t)roll(4);
	shape.tail = (int16_t)((int)roll(512) - 256);
	size = splice_bytes(data, size, room, 0, size < sizeof(shape) ? size : sizeof(shape),
			    &shape, sizeof(shape));
	for (uint64_t count = 1 + roll(4); count--;)
		size = add_record(data, size, room);
	return size;
}
