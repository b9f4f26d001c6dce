// SPDX-License-Identifier: GPL-2.0
/* The reader of perf's rings, on records laid out as perf_event_open(2) describes them. */
#include <sys/sysmacros.h>

#include "harness.h"
#include "capture/perf/ring.h"

#define RING_BYTES 256
#define REGISTERS 2
#define PID 11
#define TID 12
#define TIME 13
#define STREAM 14
#define CPU 3
#define IP 0x401000

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define ORIGIN PAIR(PID, TID), TIME, STREAM, CPU
#define SAMPLE_START IP, ORIGIN, 1, IP, PERF_SAMPLE_REGS_ABI_64, 21, 22
#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ })
#define PUT(type, ...) put_record(type, 0, WORDS(__VA_ARGS__))

/* "/a/b", and 8 bytes with no end. */
#define PATH 0x622f612f
#define LETTERS 0x6161616161616161

static struct perf_event_mmap_page control;
static uint64_t data[RING_BYTES / sizeof(uint64_t)], scratch[RING_SCRATCH_BYTES / sizeof(uint64_t)];
static struct perf_ring ring;
static struct perf_record record;

static void begin_at(uint64_t position)
{
	control.data_head = control.data_tail = position;
	ring = (struct perf_ring){ .control = &control,
				   .data = (const void *)data,
				   .size = RING_BYTES,
				   .registers = REGISTERS,
				   .tail = position };
}

static void put(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		memcpy((char *)data + control.data_head++ % RING_BYTES, (const char *)bytes + i, 1);
}

static void put_record(uint32_t type, uint16_t misc, const uint64_t *body, size_t size)
{
	const struct perf_event_header header = { type, misc, sizeof(header) + size };

	put(&header, sizeof(header));
	put(body, size);
}

static bool take(void)
{
	uint64_t time_ns;

	perf_ring_refresh(&ring);
	if (!perf_ring_peek(&ring, &time_ns))
		return false;
	perf_ring_take(&ring, scratch, &record);
	return true;
}

static bool has_the_origin(void)
{
	return record.pid == PID && record.tid == TID && record.time_ns == TIME &&
	       record.event_id == STREAM && record.cpu == CPU;
}

/* The last rounds also take the ring's position past 2^64. */
TEST(a_sample_is_whole_wherever_the_ring_wraps)
{
	for (uint64_t position = -2 * (uint64_t)RING_BYTES; position; position += 8) {
		const struct thread_image *image = &record.sample.image;

		begin_at(position);
		PUT(PERF_RECORD_SAMPLE, SAMPLE_START, 24, 31, 32, 33, 16);
		PUT(PERF_RECORD_SWITCH, ORIGIN);
		ASSERT_TRUE(take());
		ASSERT_EQ(PERF_RECORD_SAMPLE, record.type);
		EXPECT_TRUE(has_the_origin());
		ASSERT_EQ(1, record.sample.image.chain_length);
		EXPECT_EQ(IP, record.sample.image.chain[0]);
		EXPECT_EQ(IP, record.sample.ip);
		EXPECT_EQ(0, memcmp(image->registers, WORDS(21, 22)));
		EXPECT_EQ(16, image->size);
		EXPECT_EQ(0, memcmp(image->bytes, WORDS(31, 32)));
		ASSERT_TRUE(take());
		EXPECT_EQ(PERF_RECORD_SWITCH, record.type);
		EXPECT_TRUE(has_the_origin());
		EXPECT_FALSE(take());
		EXPECT_EQ(0, ring.malformed);
	}
}

TEST(room_is_given_back_only_on_release)
{
	begin_at(8);
	while (control.data_head < 8 + RING_BYTES)
		PUT(PERF_RECORD_SAMPLE, IP, ORIGIN, 7, 1, 2, 3, 4, 5, 6, 7,
		    PERF_SAMPLE_REGS_ABI_NONE, 0);
	ASSERT_EQ(8 + RING_BYTES, control.data_head);
	for (uint64_t tail = 8; tail < control.data_head; tail += 128) {
		ASSERT_TRUE(take());
		EXPECT_EQ(PERF_RECORD_SAMPLE, record.type);
		EXPECT_EQ(NULL, record.sample.image.registers);
		EXPECT_EQ(tail, control.data_tail);
		perf_ring_release(&ring);
	}
	EXPECT_EQ(control.data_head, control.data_tail);
}

TEST(losses_and_throttles_keep_all_their_ids)
{
	begin_at(RING_BYTES - 16);
	PUT(PERF_RECORD_LOST, 41, 42, ORIGIN);
	ASSERT_TRUE(take());
	EXPECT_EQ(PERF_RECORD_LOST, record.type);
	EXPECT_TRUE(has_the_origin());
	EXPECT_EQ(41, record.notice.id);
	EXPECT_EQ(42, record.notice.lost);
	for (uint32_t type = PERF_RECORD_THROTTLE; type <= PERF_RECORD_UNTHROTTLE; type++) {
		PUT(type, 51, 52, 53, ORIGIN);
		ASSERT_TRUE(take());
		EXPECT_EQ(type, record.type);
		EXPECT_EQ(51, record.time_ns);
		EXPECT_EQ(52, record.notice.id);
		EXPECT_EQ(53, record.notice.stream_id);
		EXPECT_EQ(PID, record.pid);
		EXPECT_EQ(TID, record.tid);
		EXPECT_EQ(CPU, record.cpu);
	}
}

TEST(forks_and_names_are_of_their_subject)
{
	begin_at(0);
	PUT(PERF_RECORD_FORK, PAIR(61, 62), PAIR(63, 64), TIME, ORIGIN);
	ASSERT_TRUE(take());
	EXPECT_EQ(61, record.pid);
	EXPECT_EQ(62, record.parent.pid);
	EXPECT_EQ(63, record.tid);
	EXPECT_EQ(64, record.parent.tid);
	PUT(PERF_RECORD_COMM, PAIR(71, 72), LETTERS, LETTERS, LETTERS, ORIGIN);
	ASSERT_TRUE(take());
	EXPECT_EQ(72, record.tid);
	EXPECT_STREQ("aaaaaaaaaaaaaaa", record.name);
}

TEST(a_mapping_has_its_inode_or_its_build_id)
{
	begin_at(RING_BYTES - 72);
	PUT(PERF_RECORD_MMAP2, 0, 0x1000, 0x2000, 0x3000, PAIR(8, 1), 99, 0, 0, PATH, ORIGIN);
	ASSERT_TRUE(take());
	EXPECT_EQ(0x1000, record.mapping.start);
	EXPECT_EQ(0x2000, record.mapping.size);
	EXPECT_EQ(0x3000, record.mapping.file_offset);
	EXPECT_EQ(makedev(8, 1), record.mapping.device);
	EXPECT_EQ(99, record.mapping.inode);
	EXPECT_STREQ("/a/b", record.mapping.path);
	put_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID,
		   WORDS(0, 0x1000, 0x2000, 0, PAIR(4, PATH), 99, 0, 0, PATH, ORIGIN));
	ASSERT_TRUE(take());
	EXPECT_EQ(0, record.mapping.inode);
	EXPECT_EQ(4, record.mapping.build_id_size);
	EXPECT_EQ(0, memcmp("/a/b", record.mapping.build_id, 4));
}

static bool is_passed_over(uint32_t type, uint16_t misc, const uint64_t *body, size_t size)
{
	begin_at(RING_BYTES - 24);
	put_record(type, misc, body, size);
	PUT(PERF_RECORD_SWITCH, ORIGIN);
	return take() && !record.type && take() && record.type == PERF_RECORD_SWITCH &&
	       ring.malformed == 1;
}

TEST(a_malformed_body_costs_only_its_own_record)
{
	const uint32_t sample = PERF_RECORD_SAMPLE, mapping = PERF_RECORD_MMAP2;

	EXPECT_TRUE(is_passed_over(sample, 0, WORDS(IP, ORIGIN, 0, PERF_SAMPLE_REGS_ABI_64, 21)));
	EXPECT_TRUE(is_passed_over(sample, 0, WORDS(IP, ORIGIN, 1ULL << 61, 0, 0)));
	EXPECT_TRUE(is_passed_over(sample, 0, WORDS(SAMPLE_START, UINT64_MAX, 31, 8)));
	EXPECT_TRUE(is_passed_over(sample, 0, WORDS(SAMPLE_START, 8, 31)));
	EXPECT_TRUE(is_passed_over(sample, 0, WORDS(SAMPLE_START, 8, 31, 16)));
	EXPECT_TRUE(is_passed_over(PERF_RECORD_LOST, 0, WORDS(41, ORIGIN)));
	EXPECT_TRUE(is_passed_over(PERF_RECORD_THROTTLE, 0, WORDS(51, 52, ORIGIN)));
	EXPECT_TRUE(is_passed_over(PERF_RECORD_FORK, 0, WORDS(0, ORIGIN)));
	EXPECT_TRUE(is_passed_over(mapping, 0, WORDS(0, 1, 2, 0, 0, 0, 0, 0, LETTERS, ORIGIN)));
	EXPECT_TRUE(is_passed_over(mapping, 0, WORDS(0, -1, 2, 0, 0, 0, 0, 0, PATH, ORIGIN)));
	EXPECT_TRUE(is_passed_over(mapping, PERF_RECORD_MISC_MMAP_BUILD_ID,
				   WORDS(0, 1, 2, 0, BUILD_ID_ROOM + 1, 0, 0, 0, PATH, ORIGIN)));
}

TEST(a_malformed_size_empties_the_ring_and_reading_goes_on)
{
	static const uint16_t sizes[] = { 0, 8, 32, 44, 88, 65528 };

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		const struct perf_event_header header = { PERF_RECORD_SWITCH, 0, sizes[i] };

		begin_at(RING_BYTES - 8);
		put(&header, sizeof(header));
		put(WORDS(ORIGIN));
		PUT(PERF_RECORD_SWITCH, ORIGIN);
		EXPECT_FALSE(take());
		EXPECT_EQ(1, ring.malformed);
		EXPECT_EQ(control.data_head, control.data_tail);
		PUT(PERF_RECORD_SWITCH, ORIGIN);
		EXPECT_TRUE(take() && has_the_origin());
	}
}

TEST(a_head_beyond_the_ring_is_not_followed)
{
	begin_at(0);
	PUT(PERF_RECORD_SWITCH, ORIGIN);
	control.data_head = RING_BYTES + 8;
	EXPECT_FALSE(take());
	EXPECT_EQ(1, ring.malformed);
}

TEST_HARNESS_MAIN
