// SPDX-License-Identifier: GPL-2.0
/* The stack table's bookkeeping: mappings, processes and limits. */
#include <glob.h>

#include "stack_table.h"
#include "stacks/address_space.h"

/* A pid above any that the kernel gives out. */
#define NOBODY 5000000

static void map(struct stack_table *table, pid_t pid, uint64_t start, uint64_t size,
		const char *path)
{
	stack_table_map(table, pid, &(struct mapping){ start, size, 0x100000, path });
}

/*
 * Adds a stack at @address, collects the table, and returns the frame as "PATH+ADDRESS". The result
 * lasts until the next call.
 */
static const char *place_of(struct stack_table *table, pid_t pid, uint64_t address)
{
	static char text[64];
	const uint64_t index = stack_table_add(table, pid, &(uint64_t){ address + 1 }, 1, false);
	const struct profiles *profiles = collect(table);
	const struct frame *frame =
		&profiles->frames.row[profiles->stacks.row[index].frames.row[0]];

	REQUIRE(!frame->function && !frame->file && !known(frame->line));
	snprintf(text, sizeof(text), "%s+%jx",
		 known(frame->module) ? profiles->modules.row[frame->module].path : "",
		 (uintmax_t)frame->address);
	return text;
}

static size_t open_descriptors(void)
{
	glob_t found;

	REQUIRE_EQ(0, glob("/proc/self/fd/*", 0, NULL, &found));
	return found.gl_pathc;
}

TEST(a_mapping_replaces_what_it_overlaps)
{
	struct stack_table *table = stack_table_new(ROOMY);
	const pid_t pid = getpid();

	map(table, pid, 0x1000, 0x8000, "/gone/a");
	map(table, pid, 0x3000, 0x1000, "/gone/b (deleted)");
	map(table, pid, 0x5000, 0x1000, "//anon");
	map(table, pid, 0x6000, 0x1000, "[stack]");
	map(table, pid, 0x8000, 0x2000, "/gone/c");
	map(table, pid, 0x1000, UINT64_MAX, "/gone/wraps");
	EXPECT_STREQ("+fff", place_of(table, pid, 0xfff));
	EXPECT_STREQ("a+101fff", place_of(table, pid, 0x2fff));
	EXPECT_STREQ("b+100000", place_of(table, pid, 0x3000));
	EXPECT_STREQ("a+103000", place_of(table, pid, 0x4000));
	EXPECT_STREQ("[jit]+5000", place_of(table, pid, 0x5000));
	EXPECT_STREQ("[jit]+6000", place_of(table, pid, 0x6000));
	EXPECT_STREQ("c+100000", place_of(table, pid, 0x8000));
	EXPECT_STREQ("+a000", place_of(table, pid, 0xa000));
	map(table, pid, 0x2000, 0x7000, "/gone/d");
	EXPECT_STREQ("d+102000", place_of(table, pid, 0x4000));
	EXPECT_STREQ("c+101000", place_of(table, pid, 0x9000));
}

TEST(a_child_has_its_own_copy_of_the_mappings)
{
	struct stack_table *table = stack_table_new(ROOMY);
	const pid_t parent = getppid(), child = getpid();

	map(table, parent, 0x1000, 0x1000, "/gone/a");
	stack_table_fork(table, parent, child);
	map(table, parent, 0x1000, 0x1000, "/gone/b");
	stack_table_forget(table, parent);
	EXPECT_STREQ("a+100000", place_of(table, child, 0x1000));
	EXPECT_STREQ("+1000", place_of(table, parent, 0x1000));
}

static void write_map(pid_t pid, const char *lines)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	if (lines)
		file_write(path, lines, strlen(lines));
	else
		REQUIRE_EQ(0, unlink(path));
}

TEST(a_child_has_its_own_map_and_the_names_that_it_inherited)
{
	const pid_t parent = NOBODY + getpid(), child = getpid();
	struct stack_table *table = stack_table_new(ROOMY);
	const struct profiles *profiles;

	map(table, parent, 0x1000, 0x1000, "/memfd:doublemapper (deleted)");
	stack_table_fork(table, parent, child);
	write_map(parent, "1000 10 inherited\n1120 8 parents\n");
	write_map(child, "0x1100 0x100 own\n");
	stack_table_add(table, child, (const uint64_t[]){ 0x1004, 0x1124, 0x1180 }, 3, false);
	profiles = collect(table);
	write_map(parent, NULL);
	write_map(child, NULL);
	ASSERT_EQ(3, profiles->frames.count);
	EXPECT_STREQ("inherited", profiles->frames.row[0].function ?: "");
	EXPECT_STREQ("own", profiles->frames.row[1].function ?: "");
	EXPECT_STREQ("own", profiles->frames.row[2].function ?: "");
}

TEST(modules_with_one_base_name_stay_apart)
{
	struct stack_table *table = stack_table_new(ROOMY);
	const struct profiles *profiles;

	map(table, getpid(), 0x1000, 0x1000, "/gone/one/a");
	map(table, getpid(), 0x2000, 0x1000, "/gone/other/a");
	stack_table_add(table, getpid(), (const uint64_t[]){ 0x1001, 0x2001 }, 2, false);
	profiles = collect(table);
	ASSERT_EQ(2, profiles->frames.count);
	EXPECT_STREQ("a", profiles->modules.row[1].path);
	EXPECT_NE(profiles->frames.row[0].module, profiles->frames.row[1].module);
}

TEST(a_process_whose_exit_was_missed_is_forgotten)
{
	struct stack_table *table = stack_table_new(ROOMY);

	map(table, NOBODY, 0x1000, 0x1000, "/gone/a");
	EXPECT_STREQ("a+100000", place_of(table, NOBODY, 0x1000));
	EXPECT_STREQ("a+100000", place_of(table, NOBODY, 0x1000));
	EXPECT_STREQ("+1000", place_of(table, NOBODY, 0x1000));
}

TEST(endless_mappings_displace_neither_the_first_nor_the_latest)
{
	struct stack_table *table = stack_table_new(ROOMY);

	for (uint64_t page = 1; page <= 2 * MAX_AREAS; page++)
		map(table, getpid(), page << 12, 0x1000, "/gone/a");
	EXPECT_STREQ("a+100000", place_of(table, getpid(), 0x1000));
	EXPECT_STREQ("+1000000", place_of(table, getpid(), MAX_AREAS << 12));
	EXPECT_STREQ("a+100000", place_of(table, getpid(), 2 * MAX_AREAS << 12));
}

TEST(a_full_table_still_knows_its_stacks)
{
	struct stack_table *table = stack_table_new(2);
	const uint64_t addresses[] = { 1, 2 };

	EXPECT_EQ(STACK_NONE, stack_table_add(table, NOBODY, addresses, 0, false));
	EXPECT_EQ(0, stack_table_add(table, NOBODY, addresses, 2, false));
	EXPECT_EQ(1, stack_table_add(table, NOBODY, addresses, 2, true));
	EXPECT_EQ(STACK_OVERFLOW, stack_table_add(table, NOBODY, addresses, 1, false));
	EXPECT_EQ(1, stack_table_add(table, NOBODY, addresses, 2, true));
	EXPECT_EQ(2, collect(table)->frames.count);
	EXPECT_EQ(0, stack_table_add(table, NOBODY, addresses, 1, false));
}

TEST(many_binaries_take_few_descriptors_and_give_them_back)
{
	const int files = MAX_OPEN_BINARIES + 20;
	struct stack_table *table = stack_table_new(ROOMY);
	size_t before, size;
	char *bytes, path[16];

	enter_scratch_directory();
	place("first.so", "plugin.so");
	bytes = file_read("plugin.so", &size);
	before = open_descriptors();
	for (int i = 0; i < files; i++) {
		struct mapping mapping;

		snprintf(path, sizeof(path), "%d.so", i);
		file_write(path, bytes, size);
		mapping = mapping_of(path);
		stack_table_map(table, NOBODY + i, &mapping);
	}
	EXPECT_EQ(before + MAX_OPEN_BINARIES, open_descriptors());

	/* The first file was closed to make room. */
	add_all_code(table, NOBODY);
	for (int i = 0; i < files; i++)
		stack_table_forget(table, NOBODY + i);
	EXPECT_NE(NULL, frame_named(collect(table), "first_worker"));
	EXPECT_EQ(before, open_descriptors());
}

TEST_HARNESS_MAIN
