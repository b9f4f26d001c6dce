// SPDX-License-Identifier: GPL-2.0
/* Unwinding and naming the stacks of a real process, which samples itself. */
#include <limits.h>

#include "sitting.h"
#include "stacks/demangle.h"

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

TEST(one_true_return_address_that_leads_nowhere_makes_up_no_caller)
{
	struct sitting sitting = sit("jit misled");

	EXPECT_STREQ("arrive;[jit];truncated", calls_in(&sitting));
}

TEST(a_caller_that_frameless_code_hides_is_found)
{
	struct sitting sitting = sit_as("stacks_framed", "jit frameless");
	const char *calls = calls_in(&sitting);

	EXPECT_EQ(calls, strstr(calls, "arrive;[jit];run_jit;main;"));
	EXPECT_NE(NULL, strstr(calls, ";root"));
}

TEST(a_stack_whose_hidden_caller_cannot_be_told_is_truncated)
{
	struct sitting sitting = sit_as("stacks_framed", "jit-by-pointer frameless");
	const char *calls = calls_in(&sitting);

	EXPECT_EQ(calls, strstr(calls, "arrive;[jit];main;"));
	EXPECT_NE(NULL, strstr(calls, ";truncated"));
}

TEST(a_trampoline_of_python_needs_no_frame_pointer)
{
	struct sitting sitting = sit("jit frameless");
	char path[64], line[64];
	const char *calls;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", sitting.subject.pid);
	snprintf(line, sizeof(line), "%x b py::run:/home/alice/shop/a.py\n", JIT_ADDRESS);
	file_write(path, line, strlen(line));
	unwind_sitting(&sitting);
	ASSERT_EQ(0, unlink(path));
	calls = calls_in(&sitting);
	EXPECT_EQ(calls, strstr(calls, "arrive;py::run:a.py;run_jit;main;"));
	EXPECT_NE(NULL, strstr(calls, ";root"));
}

TEST(code_without_rules_is_passed_by_its_frame_pointers)
{
	struct sitting sitting = sit_as("stacks_no_rules", "deep 40");
	const char *calls = calls_in(&sitting);

	EXPECT_EQ(40, count_of(calls, "descend;"));
	EXPECT_NE(NULL, strstr(calls, "descend;main;"));
	EXPECT_NE(NULL, strstr(calls, ";_start;root"));
}

TEST(frame_pointers_that_end_with_the_copy_keep_their_callers)
{
	struct sitting sitting = sit_as("stacks_no_rules", "deep 40");
	const char *calls;

	sitting.image.size = 1024;
	calls = calls_in(&sitting);
	EXPECT_LT(4, count_of(calls, "descend;"));
	EXPECT_NE(NULL, strstr(calls, "descend;truncated"));
}

FIXTURE_OF_VARIANTS(loaded)
{
	const char *route;
};

FIXTURE_VARIANT_ADD(loaded, from_a_memfd){ "memfd plugin.so" };
FIXTURE_VARIANT_ADD(loaded, copied_to_anonymous_pages){ "copied ./plugin.so" };
FIXTURE_VARIANT_ADD(loaded, after_the_main_thread_has_exited){ "orphan plugin.so" };

TEST_F(loaded, code_has_its_names_and_callers)
{
	struct sitting sitting;
	const char *calls;

	enter_scratch_directory();
	place("first.so", "plugin.so");
	sitting = sit_live("stacks_subject", variant->route);
	calls = calls_in(&sitting);
	EXPECT_NE(NULL, strstr(calls, ";first_worker;plugin_enter;run_plugin;"));
	EXPECT_NE(NULL, strstr(calls, ";root"));
	EXPECT_EQ(0, command_wait(&sitting.subject));
}

TEST(other_code_in_the_place_of_a_file_does_not_get_its_names)
{
	struct sitting sitting;
	struct mapping unloaded;

	enter_scratch_directory();
	place("first.so", "plugin.so");
	sitting = sit_live("stacks_subject", "jit framed");
	unloaded = mapping_of("plugin.so");
	unloaded.start = JIT_ADDRESS;
	unloaded.size = unloaded.file_offset = 0x1000;
	stack_table_map(sitting.table, sitting.subject.pid, &unloaded);
	stack_table_map(sitting.table, sitting.subject.pid,
			&(struct mapping){ JIT_ADDRESS, 0x1000, 0, "//anon" });
	EXPECT_NE(NULL, strstr(calls_in(&sitting), "arrive;[jit];run_jit;main;"));
	EXPECT_EQ(0, command_wait(&sitting.subject));
}

TEST(code_that_no_event_told_of_is_looked_up)
{
	struct sitting sitting;

	enter_scratch_directory();
	sitting = sit_live("stacks_subject", "deep 2");
	stack_table_forget(sitting.table, sitting.subject.pid);
	stack_table_map(sitting.table, sitting.subject.pid,
			&(struct mapping){ 0x1000, 0x1000, 0, "//anon" });
	EXPECT_NE(NULL, strstr(calls_in(&sitting), "arrive;descend;descend;main;"));
	EXPECT_EQ(0, command_wait(&sitting.subject));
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
		EXPECT_STREQ("tests/profile/stacks/plugin.c", inner[i].file);
	}
	EXPECT_STREQ("stacks_first.so", sitting.profiles->modules.row[inner->module].path);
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

/* Each template argument is a pair of the one before, so the name would have 2^33 of them. */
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
