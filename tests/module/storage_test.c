// SPDX-License-Identifier: GPL-2.0
/* Reads and writes of a file on the guest's disk. */
#include <fcntl.h>

#include "harness.h"

#define PAGES 256
#define FILE_BYTES (PAGES * PAGE_BYTES)
#define CHUNKS 16
#define STORAGE_FIELDS (FIELD(major_faults) | IO_FIELDS)

static char chunk[FILE_BYTES / CHUNKS];

FIXTURE(file) {
	struct khprof_run *run;
	int fd;
};

static void write_all(int fd)
{
	for (int i = 0; i < CHUNKS; i++)
		REQUIRE_EQ(sizeof(chunk), pwrite(fd, chunk, sizeof(chunk), i * sizeof(chunk)));
}

static void read_all(int fd)
{
	for (int i = 0; i < CHUNKS; i++)
		REQUIRE_EQ(sizeof(chunk), pread(fd, chunk, sizeof(chunk), i * sizeof(chunk)));
}

static void touch_all(int fd, int advice)
{
	char *pages = mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED, fd, 0);

	REQUIRE(pages != MAP_FAILED);
	REQUIRE_EQ(0, madvise(pages, FILE_BYTES, advice));
	for (size_t i = 0; i < PAGES; i++)
		REQUIRE_EQ('x', pages[i * PAGE_BYTES]);
	munmap(pages, FILE_BYTES);
}

/* Leaves a file that is on the disk and not in memory. */
FIXTURE_SETUP(file)
{
	self->fd = open("/disk", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	ASSERT_GE(self->fd, 0);
	memset(chunk, 'x', sizeof(chunk));
	write_all(self->fd);
	ASSERT_EQ(0, fsync(self->fd));
	evict_pages(self->fd, PAGES);
	/* A new access time would be a write. */
	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, O_NOATIME));
	self->run = run_start();
	warm_up();
}

FIXTURE_TEARDOWN(file)
{
	close(self->fd);
}

/* An emulated disk can answer before the reader gets to sleep. Returns how many tries it took. */
static uint64_t load_until_it_sleeps(int fd, void (*load)(int fd))
{
	uint64_t tries = 0, sleeps;

	do {
		evict_pages(fd, PAGES);
		sleeps = figures_from_rusage().voluntary_switches;
		IN_STAGE("cold", load(fd));
		tries++;
	} while (figures_from_rusage().voluntary_switches == sleeps);
	return tries;
}

TEST_F(file, only_a_cold_read_reaches_storage_and_waits_for_it)
{
	const struct khprof_snapshot *s;
	uint64_t tries;

	ASSERT_EQ(0, posix_fadvise(self->fd, 0, 0, POSIX_FADV_RANDOM));
	tries = load_until_it_sleeps(self->fd, read_all);
	IN_STAGE("warm", read_all(self->fd));
	s = run_finish(self->run);

	EXPECT_TRUE(figures_match(FIGURES(.read_chars = tries * FILE_BYTES,
					  .read_syscalls = tries * CHUNKS,
					  .read_bytes = tries * FILE_BYTES),
				  kernel_of(s, "cold"), STORAGE_FIELDS));
	EXPECT_GT(kernel_of(s, "cold")->io_wait_ns, 0);
	EXPECT_TRUE(figures_match(FIGURES(.read_chars = FILE_BYTES, .read_syscalls = CHUNKS),
				  kernel_of(s, "warm"), STORAGE_FIELDS | FIELD(io_wait_ns)));
	EXPECT_TRUE(adds_up(s));
}

TEST_F(file, readahead_is_charged_to_the_stage_that_set_it_off)
{
	const struct khprof_snapshot *s;

	IN_STAGE("cold", read_all(self->fd));
	IN_STAGE("warm", read_all(self->fd));
	s = run_finish(self->run);
	EXPECT_EQ(FILE_BYTES, kernel_of(s, "cold")->read_bytes);
	EXPECT_EQ(0, kernel_of(s, "warm")->read_bytes);
}

static void touch_without_readahead(int fd)
{
	touch_all(fd, MADV_RANDOM);
}

static uint64_t faults_of_touching(int fd)
{
	const uint64_t before = figures_from_rusage().minor_faults;

	touch_without_readahead(fd);
	return figures_from_rusage().minor_faults - before;
}

TEST_F(file, only_a_cold_mapping_takes_major_faults_and_waits)
{
	const uint64_t tries = load_until_it_sleeps(self->fd, touch_without_readahead);
	const struct khprof_snapshot *s;
	uint64_t minor_faults;

	/* Counted within the span, since a fault of an edge on the region is no stage's. */
	IN_STAGE("warm", minor_faults = faults_of_touching(self->fd));
	s = run_finish(self->run);

	EXPECT_TRUE(figures_match(FIGURES(.major_faults = tries * PAGES,
					  .read_bytes = tries * FILE_BYTES),
				  kernel_of(s, "cold"), FAULT_FIELDS | IO_FIELDS));
	EXPECT_GT(kernel_of(s, "cold")->io_wait_ns, 0);
	EXPECT_GT(minor_faults, 0);
	EXPECT_TRUE(figures_match(FIGURES(.minor_faults = minor_faults), kernel_of(s, "warm"),
				  FAULT_FIELDS | IO_FIELDS | FIELD(io_wait_ns)));
	EXPECT_TRUE(adds_up(s));
}

TEST_F(file, mapping_that_reads_ahead_equals_rusage)
{
	const struct khprof_kernel before = figures_from_rusage();
	struct khprof_kernel own;

	IN_STAGE("cold", touch_all(self->fd, MADV_NORMAL));
	own = figures_from_rusage();
	own = figures_since(&before, &own);

	EXPECT_EQ(FILE_BYTES, own.read_bytes);
	EXPECT_BETWEEN(1, own.major_faults, PAGES - 1);
	EXPECT_TRUE(figures_match(&own, kernel_of(run_finish(self->run), "cold"),
				  FIELD(major_faults) | IO_FIELDS));
}

/* The stage is over before any system call could settle what the fault read. */
TEST_F(file, storage_read_by_a_fault_stays_out_of_the_next_stage)
{
	char *pages = mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED, self->fd, 0);
	const struct khprof_snapshot *s;

	ASSERT_EQ(0, madvise(pages, FILE_BYTES, MADV_RANDOM));
	for (size_t i = 0; i < PAGES; i++) {
		IN_STAGE("fault", REQUIRE_EQ('x', pages[i * PAGE_BYTES]));
		IN_STAGE("next", getppid());
	}
	s = run_finish(self->run);
	EXPECT_EQ(FILE_BYTES, kernel_of(s, "fault")->read_bytes);
	EXPECT_EQ(0, kernel_of(s, "next")->read_bytes);
}

TEST_F(file, truncating_cancels_what_writing_charged)
{
	const struct khprof_snapshot *s;
	uint64_t written;

	written = figures_from_rusage().write_bytes;
	IN_STAGE("write", write_all(self->fd));
	written = figures_from_rusage().write_bytes - written;
	IN_STAGE("truncate", REQUIRE_EQ(0, ftruncate(self->fd, 0)));
	s = run_finish(self->run);

	EXPECT_GE(written, FILE_BYTES);
	EXPECT_TRUE(figures_match(FIGURES(.write_chars = FILE_BYTES, .write_syscalls = CHUNKS,
					  .write_bytes = written),
				  kernel_of(s, "write"), IO_FIELDS));
	EXPECT_EQ(FILE_BYTES, kernel_of(s, "truncate")->cancelled_write_bytes);
}

TEST_HARNESS_MAIN
