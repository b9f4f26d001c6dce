// SPDX-License-Identifier: GPL-2.0
/* Unwinding and naming the stacks of a real process, which samples itself. */
#include <limits.h>

#include "profile/samples.h"
#include "stack_table.h"
#include "stacks/demangle.h"

struct sitting {
	struct command subject;
	struct stack_table *table;
	struct thread_image image;
	const struct profiles *profiles;
};

static struct sitting sit(const char *route)
{
	struct sitting sitting = { .table = stack_table_new(ROOMY) };
	const struct self_portrait *portrait;

	enter_scratch_directory();
	command_start(&sitting.subject, "exec stacks_subject portrait %s", route);
	REQUIRE(!strcmp("arrived", command_read_line(&sitting.subject)));
	stack_table_adopt(sitting.table, sitting.subject.pid);
	REQUIRE_EQ(0, command_wait(&sitting.subject));
	portrait = (const struct self_portrait *)file_read("portrait", NULL);
	sitting.image = (struct thread_image){ portrait->registers, portrait->bytes,
					       portrait->size };
	return sitting;
}

static uint64_t unwind_sitting(const struct sitting *sitting)
{
	return stack_table_unwind(sitting->table, sitting->subject.pid, &sitting->image);
}

/* The innermost first, each followed by a semicolon. The result lasts until the next call. */
static const char *calls_in(struct sitting *sitting)
{
	static char text[16384];
	const uint64_t index = unwind_sitting(sitting);
	const struct profiles *profiles = sitting->profiles = collect(sitting->table);
	FILE *out = fmemopen(text, sizeof(text), "w");

	for_each_row(row, profiles->stacks.row[index].frames)
	{
		const struct frame *frame = &profiles->frames.row[*row];
		char room[FRAME_NAME_ROOM];

		fprintf(out, "%s%s;", frame_name(profiles, frame, room),
			frame->inlined ? " (inlined)" : "");
	}
	fprintf(out, "%s", profiles->stacks.row[index].truncated ? "truncated" : "root");
	fclose(out);
	printf("# %s\n", text);
	return text;
}

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

TEST(forty_calls_without_frame_pointers_reach_the_root)
{
	struct sitting sitting = sit("deep 40");
	const char *calls = calls_in(&sitting);

	EXPECT_EQ(calls, strstr(calls, "arrive;descend;"));
	EXPECT_EQ(40, count_of(calls, "descend;"));
	EXPECT_NE(NULL, strstr(calls, "descend;main;"));
	EXPECT_NE(NULL, strstr(calls, ";_start;root"));
}

TEST(a_thread_has_a_root_of_its_own)
{
	struct sitting sitting = sit("thread 3");
	const char *calls = calls_in(&sitting);

	EXPECT_NE(NULL, strstr(calls, "descend;thread_main;"));
	EXPECT_NE(NULL, strstr(calls, ";root"));
}

TEST(a_handler_leads_through_the_vdso_to_what_was_interrupted)
{
	struct sitting sitting = sit("fault");
	const char *calls = calls_in(&sitting);

	EXPECT_EQ(calls, strstr(calls, "arrive;handle_fault;"));
	EXPECT_NE(NULL, strstr(calls, "time;fault_in_vdso;main;"));
	EXPECT_NE(NULL, strstr(calls, ";root"));
}

TEST(too_few_bytes_give_the_inner_frames_and_say_so)
{
	struct sitting sitting = sit("deep 40");
	const size_t all = sitting.image.size;
	const struct profiles *profiles;
	const struct stack *whole;

	ASSERT_EQ(0, unwind_sitting(&sitting));
	for (sitting.image.size = 0; sitting.image.size < all; sitting.image.size += 3)
		unwind_sitting(&sitting);
	profiles = collect(sitting.table);
	whole = &profiles->stacks.row[0];
	EXPECT_FALSE(whole->truncated);
	EXPECT_LT(40, profiles->stacks.count);
	for (const struct stack *part = whole + 1; part < whole + profiles->stacks.count; part++) {
		EXPECT_TRUE(part->truncated);
		ASSERT_LT(part->frames.count, whole->frames.count);
		EXPECT_EQ(0, memcmp(part->frames.row, whole->frames.row,
				    part->frames.count * sizeof(*part->frames.row)));
	}
}

TEST(a_word_of_the_stack_that_is_no_code_does_not_become_a_frame)
{
	struct sitting sitting = sit("deep 3");

	sitting.image.bytes = memset(malloc(sitting.image.size), 'x', sitting.image.size);
	EXPECT_STREQ("arrive;truncated", calls_in(&sitting));
}

TEST(code_made_at_run_time_is_passed_by_its_frame_pointer)
{
	struct sitting sitting = sit("jit framed");
	const char *calls = calls_in(&sitting);

	EXPECT_EQ(calls, strstr(calls, "arrive;[jit];run_jit;main;"));
	EXPECT_NE(NULL, strstr(calls, ";root"));
}

TEST(a_false_frame_pointer_makes_up_no_caller)
{
	struct sitting sitting = sit("jit astray");

	EXPECT_STREQ("arrive;[jit];truncated", calls_in(&sitting));
}

TEST(inlined_calls_have_their_own_lines)
{
	struct sitting sitting = sit("plugin \"$(command -v stacks_first.so)\"");
	const char *calls = calls_in(&sitting);
	const struct frame *inner = frame_named(sitting.profiles, "inlined_inner");

	ASSERT_NE(NULL, strstr(calls, "arrive;inlined_inner (inlined);inlined_outer (inlined);"
				      "first_worker;plugin_enter;run_plugin;main;"));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(102 + 100 * i, inner[i].line);
		EXPECT_EQ(inner->address, inner[i].address);
		EXPECT_STREQ("/source/tests/profile/stacks/plugin.c", inner[i].file);
	}
	EXPECT_STREQ("stacks_first.so",
		     basename(sitting.profiles->modules.row[inner->module].path));
}

FIXTURE_OF_VARIANTS(language)
{
	const char *route;
	const char *calls;
};

FIXTURE_VARIANT_ADD(language,
		    cxx){ "plugin \"$(command -v stacks_cxx.so)\"",
			  "shop::Basket<int>::weigh (inlined);shop::Basket<int>::fill;"
			  "shop::browse::{unnamed type}::operator() (inlined);shop::Queue::wait<" };
FIXTURE_VARIANT_ADD(language, rust_legacy){
	"plugin \"$(command -v stacks_rust_legacy.so)\"",
	";shop_legacy::Basket::weigh (inlined);shop_legacy::Basket::fill;plugin_enter;"
};
FIXTURE_VARIANT_ADD(language, rust_v0){
	"plugin \"$(command -v stacks_rust_v0.so)\"",
	";<shop_v0::Basket>::weigh (inlined);<shop_v0::Basket>::fill;plugin_enter;"
};

TEST_F(language, names_are_demangled)
{
	struct sitting sitting = sit(variant->route);
	const char *calls = calls_in(&sitting);

	EXPECT_NE(NULL, strstr(calls, variant->calls));
	EXPECT_NE(NULL, strstr(calls, ";root"));
}

TEST(a_stripped_binary_unwinds_by_the_rules_in_its_debug_file)
{
	char route[PATH_MAX];
	struct sitting sitting;

	enter_scratch_directory();
	place("rust_v0.so", "plugin.so");
	SHELL("objcopy --only-keep-debug --compress-debug-sections plugin.so plugin.so.debug && "
	      "objcopy --strip-all --add-gnu-debuglink=plugin.so.debug plugin.so");
	snprintf(route, sizeof(route), "plugin '%s'", realpath("plugin.so", NULL));
	sitting = sit(route);
	EXPECT_NE(NULL, strstr(calls_in(&sitting), "::fill;plugin_enter;run_plugin;main;"));
}

TEST(clones_and_versions_have_the_name_of_their_function)
{
	static const char *const cases[][2] = {
		{ "parse.constprop.0.isra.0", "parse" },
		{ "_ZN4shop4fillEi.cold", "shop::fill" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "main.partition", "main.partition" },
		{ "_ZN4shop4fill17h0123456789abcdefE.llvm.42", "shop::fill" },
		{ "_Znonsense", "_Znonsense" },
	};
	char name[FUNCTION_NAME_ROOM];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		demangle(cases[i][0], name);
		EXPECT_STREQ(cases[i][1], name);
	}
}

/* Each argument is a pair of the one before, so that there would be 2^33 of them. */
TEST(a_name_that_expands_without_end_is_cut_short)
{
	char symbol[1024] = "_Z1fI1PIiiE", name[FUNCTION_NAME_ROOM];

	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWX"; *id; id++)
		sprintf(strchr(symbol, '\0'), "S0_IS%c_S%c_E", *id, *id);
	sprintf(strchr(symbol, '\0'), "Evv");
	demangle(symbol, name);
	EXPECT_EQ(&name[0], strstr(name, "f<P<int, int>, P<P<int, int>, "));
	EXPECT_STREQ("...", name + FUNCTION_NAME_ROOM - sizeof("..."));
}

TEST_HARNESS_MAIN
