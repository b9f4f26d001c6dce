// SPDX-License-Identifier: GPL-2.0
/* Stacks from perf's samples to the record. The host's tests have the finer points. */
#include "sampler.h"
#include "stacks/files.h"

#define CPU "khprof-dump record --profile cpu --frequency 500 -o run.json "
#define FIRST_CALLS "plugin_enter;first_worker;inlined_outer;inlined_inner;arrive"

/* Returns the folded stacks. */
static const char *profile(const char *options, const char *script)
{
	SHELL(CPU "%s -- sh -c '%s' 2>report", options, script);
	return folded("cpu");
}

/* By chance, a sample can also fall in the shell, in exec, or on the way down. */
static const char *folded_at_arrival(void)
{
	return output_of("khprof-dump show --format folded run.json | grep ';arrive'");
}

static uint64_t through(const char *stacks, const char *calls)
{
	return weight_of(stacks, NULL, calls);
}

/* The recorder first hears of the script's files when the script has ended. */
static const char *profile_in_hindsight(const char *script)
{
	return profile("", text_of("kill -STOP $PPID; %s; kill -CONT $PPID", script));
}

static char *calls_of(const char *first, int depth)
{
	char *calls = text_of("%s", first);

	while (depth--)
		calls = text_of("%s;descend", calls);
	return text_of("%s;arrive", calls);
}

TEST(forty_calls_without_frame_pointers_reach_the_root)
{
	const char *stacks;

	enter_scratch_directory();
	stacks = profile("", "stacks_subject 30 deep 40; stacks_subject 30 thread 40");
	EXPECT_LT(0, through(stacks, calls_of("main", 40)));
	EXPECT_LT(0, through(stacks, calls_of("thread_main", 40)));
	EXPECT_LT(0, through(stacks, "_start"));
	stacks = folded_at_arrival();
	EXPECT_LE(20 * through(stacks, "[truncated]"), through(stacks, NULL));
}

TEST(the_report_gives_the_truncated_share)
{
	const char *stacks;

	enter_scratch_directory();
	profile("--stack-bytes 512", "exec stacks_subject 15 deep 40");
	stacks = folded_at_arrival();
	EXPECT_EQ(0, through(stacks, "main;descend"));
	EXPECT_LT(0, through(stacks, "[truncated];descend"));
	EXPECT_NE(NULL, strstr(output_of("khprof-dump show run.json"), "% in truncated stacks"));
}

TEST(frame_pointers_lead_on_beyond_the_copy)
{
	const char *stacks;

	enter_scratch_directory();
	profile("--stack-bytes 512", "stacks_framed 10 deep 40; stacks_no_rules 10 deep 30");
	stacks = folded_at_arrival();
	EXPECT_LT(0, through(stacks, calls_of("main", 40)));
	EXPECT_LT(0, through(stacks, calls_of("main", 30)));
}

TEST(stripped_go_has_whole_stacks_with_inlined_calls)
{
	const char *stacks;

	enter_scratch_directory();
	profile("", "exec stacks_go");
	stacks = output_of("khprof-dump show --format folded run.json | grep ';main.spin [0-9]'");
	EXPECT_LT(0, through(stacks, "runtime.goexit;runtime.main;main.main;main.descend"));
	EXPECT_LT(0, through(stacks, "main.descend;main.inlined;main.spin"));
	EXPECT_EQ(0, through(stacks, "[truncated]"));
}

#ifdef __x86_64__
TEST(a_32_bit_program_is_unwound)
{
	enter_scratch_directory();
	EXPECT_LT(0, through(profile("", "exec stacks_narrow"), calls_of("_start", 3)));
}
#endif

TEST(a_process_resolves_after_its_main_thread_has_exited)
{
	struct command recorder;

	enter_scratch_directory();
	place("first.so", "plugin.so");
	command_start(&recorder, "exec khprof-dump record --profile offcpu -o run.json -- "
				 "stacks_subject portrait orphan plugin.so");
	ASSERT_STREQ("arrived", command_read_line(&recorder));
	SHELL("until ls -l /proc/%d/fd | grep -q memfd:plugin; do sleep 0.05; done; "
	      "until grep -q sleeping /proc/$(pidof stacks_subject)/task/*/status; do sleep 0.05; done",
	      recorder.pid);
	ASSERT_EQ(0, command_wait(&recorder));
	EXPECT_LT(0, through(folded("offcpu"), FIRST_CALLS));
}

TEST(a_map_is_found_in_other_namespaces_once_they_are_gone)
{
	static const char script[] =
		"mount -t tmpfs own /tmp && echo \"$1 20 inner\" >/tmp/perf-$$.map &&\n"
		"exec stacks_subject portrait jit framed\n";
	struct command recorder;

	enter_scratch_directory();
	file_write("script", script, strlen(script));
	command_start(&recorder,
		      "exec khprof-dump record --profile offcpu -o run.json -- "
		      "unshare -mpf sh script %x",
		      JIT_ADDRESS);
	ASSERT_STREQ("arrived", command_read_line(&recorder));
	SHELL("subject=/proc/$(pidof stacks_subject); "
	      "until stat -Lc %%d:%%i /proc/%d/fd/* | grep -qx $(stat -c %%d:%%i $subject/root/tmp); "
	      "do sleep 0.05; done; until grep -q sleeping $subject/status; do sleep 0.05; done",
	      recorder.pid);
	ASSERT_EQ(0, command_wait(&recorder));
	EXPECT_LT(0, through(folded("offcpu"), "main;run_jit;inner;arrive"));
}

TEST(directories_are_in_a_record_only_on_request)
{
	struct command search;

	enter_scratch_directory();
	place("subject", "private/subject");
	profile("--profile heap --heap-sample 1", "private/subject 10 deep 2");
	SHELL("grep -q tests/profile/stacks/subject.c run.json");
	EXPECT_EQ(1, command_run(&search, "grep -E 'private|/source' run.json report"));
	profile("--reveal sources", "private/subject 10 deep 2");
	SHELL("grep -q \"$PWD/private/subject\" run.json && "
	      "grep -q /source/tests/profile/stacks/subject.c run.json");
	EXPECT_EQ(125, command_run(&search, CPU "--reveal sources,secrets -- true"));
	EXPECT_NE(NULL, strstr(search.err, "cannot reveal 'secrets'"));
}

TEST(plugins_that_come_and_go_have_their_names_and_inlined_calls)
{
	const char *stacks;

	enter_scratch_directory();
	place("first_stripped.so", "stripped.so");
	place("first.symbols", ".debug/stacks_first.symbols");
	stacks = profile("", "for plugin in ./stripped.so /usr/local/bin/stacks_cxx.so "
			     "/usr/local/bin/stacks_rust_*.so; "
			     "do stacks_subject 15 plugin $plugin; done");
	EXPECT_LT(0, through(stacks, "main;run_plugin;" FIRST_CALLS));
	EXPECT_LT(0, through(stacks, "shop::Basket<int>::fill;shop::Basket<int>::weigh;arrive"));
	EXPECT_LT(0,
		  through(stacks, "shop_legacy::Basket::fill;shop_legacy::Basket::weigh;arrive"));
	EXPECT_LT(0, through(stacks, "<shop_v0::Basket>::fill;<shop_v0::Basket>::weigh;arrive"));
}

/* All processes but the first have a perf map that is another user's, is too old, or is a link. */
TEST(code_made_at_run_time_is_named_by_its_own_map_alone)
{
	static const char script[] =
		"map=/tmp/perf-$$.map; echo $map >>maps\n"
		"printf \"$1 20 old\\n$1 20 JS:*$2 a.js\\n$1\\n$1 20\\nnonsense\\n$1 20 half\" >$map\n"
		"case $2 in\n"
		"foreign) chown 1 $map ;;\n"
		"stale) touch -t 200101010000 $map ;;\n"
		"linked) mv $map real && ln -s $PWD/real $map ;;\n"
		"esac || exit\n"
		"exec stacks_subject 8 jit framed\n";
	const char *stacks;

	enter_scratch_directory();
	file_write("script", script, strlen(script));
	stacks = profile("", text_of("for map in own foreign stale linked; "
				     "do sh script %x $map || exit; done",
				     JIT_ADDRESS));
	SHELL("rm $(cat maps)");
	EXPECT_LT(0, through(stacks, "main;run_jit;JS:*own a.js;arrive"));
	EXPECT_LT(0, through(stacks, "main;run_jit;[jit];arrive"));
	EXPECT_EQ(through(stacks, "run_jit;JS:*own a.js;arrive") +
			  through(stacks, "run_jit;[jit];arrive"),
		  through(stacks, "arrive"));
}

/* Twelve ticks are 48 ms. */
TEST(a_process_that_ended_before_it_was_heard_of_resolves)
{
	enter_scratch_directory();
	EXPECT_LT(0,
		  through(profile_in_hindsight("stacks_subject 12 deep 2"), calls_of("main", 2)));
}

TEST(a_process_in_another_mount_namespace_resolves)
{
	struct command recorder;

	enter_scratch_directory();
	place("first.so", "inside/plugin.so");
	place("other.so", "view/plugin.so");
	/* The namespace has to last until its file is open. */
	command_start(&recorder, "exec khprof-dump record --profile offcpu -o run.json -- "
				 "unshare -m sh -c 'mount --bind inside view && "
				 "exec stacks_subject portrait plugin view/plugin.so'");
	ASSERT_STREQ("arrived", command_read_line(&recorder));
	SHELL("until stat -Lc %%d:%%i /proc/%d/fd/* | grep -qx $(stat -c %%d:%%i inside/plugin.so); "
	      "do sleep 0.05; done; "
	      "until grep -q sleeping /proc/$(pidof stacks_subject)/status; do sleep 0.05; done",
	      recorder.pid);
	ASSERT_EQ(0, command_wait(&recorder));
	EXPECT_LT(0, through(folded("offcpu"), FIRST_CALLS));
}

FIXTURE_OF_VARIANTS(replaced)
{
	const char *before;
	const char *after;
};

FIXTURE_VARIANT_ADD(replaced, with_build_id){ "first.so", "other.so" };
FIXTURE_VARIANT_ADD(replaced, without){ "first_no_id.so", "other_no_id.so" };

TEST_F(replaced, a_binary_lends_no_names_to_the_one_before)
{
	const char *stacks;

	enter_scratch_directory();
	place(variant->before, "plugin.so");
	place(variant->after, "next.so");
	stacks = profile_in_hindsight(
		"stacks_subject 15 plugin ./plugin.so; cat next.so >plugin.so");
	EXPECT_LT(0, through(stacks, "arrive"));
	EXPECT_NE(NULL, strstr(stacks, "plugin.so+0x"));
	EXPECT_EQ(NULL, strstr(stacks, "_worker"));
}

TEST(a_full_table_keeps_the_total_weight)
{
	json_object *record, *samples;
	const char *stacks;

	enter_scratch_directory();
	stacks = profile("--max-stacks 2", "exec stacks_subject 8 varied 6");
	record = record_read("run.json");
	samples = rows_of(record, "profiles.cpu.samples");
	EXPECT_EQ(2, record_length(record, "profiles.stacks.rows"));
	EXPECT_LT(0, through(stacks, "[overflow]"));
	EXPECT_EQ(record_number(record, "profiles.cpu.event_total"),
		  record_sum(samples, "", "count"));
}

TEST(no_stack_bytes_reach_a_file)
{
	struct command search;

	enter_scratch_directory();
	EXPECT_LT(0, through(profile("", "exec stacks_subject 15 private 3"), calls_of("main", 3)));
	SHELL("for format in pprof html; do khprof-dump show --format $format -o run.$format "
	      "run.json || exit; done; zcat <run.pprof >unpacked");
	EXPECT_EQ(1, command_run(&search, "grep -r " STACK_SECRET " ."));
	/* The same search finds it where the stack was written out. */
	SHELL("stacks_subject portrait deep 3 && grep -r " STACK_SECRET " .");
}

TEST_HARNESS_MAIN
