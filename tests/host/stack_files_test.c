// SPDX-License-Identifier: GPL-2.0
/* Which files may name a module's code, and what broken ones do. */
#include <fcntl.h>

#include "stack_table.h"
#include "stacks/elf_file.h"

#define LINKED_NAME "stacks_first.symbols"

static struct build_id id_of(const char *path)
{
	const int fd = open(path, O_RDONLY);
	const struct build_id id = elf_file_build_id(elf_file_begin(fd));

	/* Left open, the descriptor would be one more way to reach the file. */
	close(fd);
	return id;
}

static struct mapping mapping_by_id(const char *path)
{
	const struct build_id id = id_of(path);
	struct mapping mapping = mapping_of(path);

	mapping.device = mapping.inode = 0;
	mapping.build_id_size = id.size;
	memcpy(mapping.build_id, id.bytes, id.size);
	return mapping;
}

static bool has_no_names(const struct profiles *profiles)
{
	REQUIRE_EQ(CODE_END, profiles->frames.count);
	for_each_row(frame, profiles->frames) {
		REQUIRE_EQ(0, frame->module);
		REQUIRE_EQ(frame - profiles->frames.row, frame->address);
		if (frame->function || frame->file)
			return false;
	}
	return true;
}

FIXTURE_OF_VARIANTS(identity)
{
	const char *first;
	const char *other;
	struct mapping (*mapping_of)(const char *path);
};

FIXTURE_VARIANT_ADD(identity, build_id){ "first.so", "other.so", mapping_by_id };
FIXTURE_VARIANT_ADD(identity, inode){ "first_no_id.so", "other_no_id.so", mapping_of };

TEST_F(identity, a_file_that_took_the_place_lends_no_names)
{
	struct mapping mapping;

	enter_scratch_directory();
	place(variant->first, "plugin.so");
	place(variant->other, "next.so");
	mapping = variant->mapping_of("plugin.so");
	ASSERT_EQ(0, rename("next.so", "plugin.so"));
	EXPECT_TRUE(has_no_names(finish(table_with(&mapping))));
}

TEST_F(identity, a_file_that_was_open_keeps_its_names_when_it_is_replaced)
{
	struct stack_table *table;
	struct mapping mapping;

	enter_scratch_directory();
	place(variant->first, "plugin.so");
	place(variant->other, "next.so");
	mapping = variant->mapping_of("plugin.so");
	table = table_with(&mapping);
	ASSERT_EQ(0, rename("next.so", "plugin.so"));
	EXPECT_NE(NULL, frame_named(finish(table), "first_worker"));
}

TEST_F(identity, a_file_that_is_written_over_names_only_later_mappings)
{
	const struct profiles *profiles;
	struct stack_table *table;
	struct mapping mapping;

	enter_scratch_directory();
	place(variant->first, "plugin.so");
	SHELL("touch -d 2001-01-01 plugin.so");
	mapping = variant->mapping_of("plugin.so");
	table = table_with(&mapping);
	place(variant->other, "plugin.so");
	mapping = variant->mapping_of("plugin.so");
	stack_table_map(table, getppid(), &mapping);
	add_all_code(table, getppid());
	profiles = finish(table);
	ASSERT_EQ(2, profiles->modules.count);
	EXPECT_EQ(1, frame_named(profiles, "other_worker")->module);
	EXPECT_EQ(NULL, frame_named(profiles, "first_worker"));
}

TEST(a_stripped_binary_has_its_exported_names_and_its_build_id)
{
	const struct profiles *profiles;

	enter_scratch_directory();
	place("first_stripped.so", "plugin.so");
	profiles = names_in("plugin.so");
	EXPECT_NE(NULL, frame_named(profiles, "plugin_enter"));
	EXPECT_EQ(NULL, frame_named(profiles, "first_worker"));
	EXPECT_EQ(40, strlen(profiles->modules.row[0].build_id));
}

TEST(a_stripped_binary_has_the_names_that_it_carries_compressed)
{
	const struct profiles *profiles;

	enter_scratch_directory();
	place("first.so", "plugin.so");
	SHELL("objcopy --only-keep-debug plugin.so mini && objcopy -S -K first_worker mini && "
	      "xz mini && head -c 200 mini.xz >cut.xz && strip plugin.so && "
	      "objcopy --add-section .gnu_debugdata=cut.xz plugin.so cut.so && "
	      "objcopy --add-section .gnu_debugdata=mini.xz plugin.so");
	profiles = names_in("plugin.so");
	EXPECT_NE(NULL, frame_named(profiles, "first_worker"));
	EXPECT_NE(NULL, frame_named(profiles, "plugin_enter"));
	profiles = names_in("cut.so");
	EXPECT_EQ(NULL, frame_named(profiles, "first_worker"));
	EXPECT_NE(NULL, frame_named(profiles, "plugin_enter"));
}

TEST(stubs_and_functions_without_a_size_have_names)
{
	const struct profiles *profiles;

	enter_scratch_directory();
	place("first.so", "plugin.so");
	profiles = names_in("plugin.so");
	EXPECT_NE(NULL, frame_named(profiles, "__cxa_finalize@plt"));
	EXPECT_NE(NULL, frame_named(profiles, "frame_dummy"));
}

/* Every page but the first gets some damage, which spares enough for the table to be found. */
TEST(a_damaged_table_of_go_does_no_harm)
{
	const struct profiles *profiles;
	struct stack_table *table;
	struct mapping mapping;
	size_t size, named = 0;
	uint64_t words[64];
	char *bytes;

	enter_scratch_directory();
	place("go", "program");
	bytes = file_read("program", &size);
	for (size_t at = 4096; at < size / 8 * 7; at += 1021)
		bytes[at] = (char)~bytes[at];
	file_write("program", bytes, size);
	mapping = mapping_of("program");
	table = stack_table_new(ROOMY);
	stack_table_map(table, getpid(), &mapping);
	for (uint64_t address = BASE; address < BASE + size; address += 97) {
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = address;
		stack_table_unwind(table, getpid(),
				   &(struct thread_image){ words, words, sizeof(words) });
	}
	profiles = finish(table);
	for_each_row(frame, profiles->frames)
		named += !!frame->function;
	EXPECT_LT(1000, named);
}

TEST(a_debug_file_is_found_in_each_of_its_places)
{
	char id[BUILD_ID_TEXT_ROOM], by_id[128];
	const char *const places[] = { LINKED_NAME, ".debug/" LINKED_NAME, "store/" LINKED_NAME,
				       by_id };
	struct build_id binary;

	enter_scratch_directory();
	place("first_stripped.so", "plugin.so");
	binary = id_of("plugin.so");
	build_id_format(&binary, id);
	snprintf(by_id, sizeof(by_id), "store/.build-id/%.2s/%s.debug", id, id + 2);
	setenv("KHPROF_DEBUG_PATH", "missing::store", 1);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		place("first.symbols", places[i]);
		EXPECT_NE(NULL, frame_named(names_in("plugin.so"), "inlined_inner"));
		place("other.so", places[i]);
		EXPECT_EQ(NULL, frame_named(names_in("plugin.so"), "inlined_inner"));
	}
}

TEST(without_a_build_id_a_debug_file_goes_by_its_checksum)
{
	enter_scratch_directory();
	place("first_no_id_stripped.so", "plugin.so");
	place("first_no_id.symbols", "stacks_first_no_id.symbols");
	EXPECT_NE(NULL, frame_named(names_in("plugin.so"), "inlined_inner"));
	place("other_no_id.so", "stacks_first_no_id.symbols");
	EXPECT_EQ(NULL, frame_named(names_in("plugin.so"), "inlined_inner"));
}

TEST(a_fifo_or_a_directory_is_passed_over)
{
	enter_scratch_directory();
	ASSERT_EQ(0, mkfifo(LINKED_NAME, 0600));
	EXPECT_TRUE(has_no_names(names_in(LINKED_NAME)));
	EXPECT_TRUE(has_no_names(names_in(".")));
	place("first_stripped.so", "plugin.so");
	place("first.symbols", ".debug/" LINKED_NAME);
	EXPECT_NE(NULL, frame_named(names_in("plugin.so"), "first_worker"));
}

TEST(a_file_that_is_emptied_while_in_use_does_no_harm)
{
	struct stack_table *unread, *read;
	struct mapping mapping;

	enter_scratch_directory();
	place("first.so", "unread.so");
	place("first.so", "read.so");
	mapping = mapping_of("unread.so");
	unread = table_with(&mapping);
	mapping = mapping_of("read.so");
	read = stack_table_new(ROOMY);
	stack_table_map(read, getpid(), &mapping);
	stack_table_add(read, getpid(), &(uint64_t){ BASE + 0x1001 }, 1, false);
	collect(read);
	SHELL(": >unread.so; : >read.so");
	EXPECT_TRUE(has_no_names(finish(unread)));
	add_all_code(read, getpid());
	EXPECT_NE(NULL, frame_named(finish(read), "inlined_inner"));
}

/*
 * Unwinds from all over a damaged file's code, and names the result. Each stack keeps its module.
 */
static void use_damaged(const char *bytes, size_t size)
{
	struct stack_table *table = stack_table_new(ROOMY);
	struct record *record = record_new();
	struct mapping mapping;
	uint64_t words[64];

	file_write("damaged.so", bytes, size);
	mapping = mapping_of("damaged.so");
	stack_table_map(table, getpid(), &mapping);
	for (uint64_t address = BASE + 0x1000; address < BASE + 0x1180; address += 5) {
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = address;
		stack_table_unwind(table, getpid(),
				   &(struct thread_image){ words, words, sizeof(words) });
	}
	stack_table_collect(table, record);
	REQUIRE(record->profiles.frames.count);
	for_each_row(frame, record->profiles.frames)
		REQUIRE_EQ(0, frame->module);
	stack_table_free(table);
	record_free(record);
}

TEST(damaged_files_do_no_harm)
{
	size_t size;
	char *bytes;

	enter_scratch_directory();
	place("first.so", "plugin.so");
	bytes = file_read("plugin.so", &size);
	for (size_t length = 0; length < size; length += 1 + length / 4)
		use_damaged(bytes, length);
	for (size_t at = 0; at < size; at += 7) {
		if (!bytes[at])
			continue;
		bytes[at] = (char)~bytes[at];
		use_damaged(bytes, size);
		bytes[at] = (char)~bytes[at];
	}
}

TEST_HARNESS_MAIN
