// SPDX-License-Identifier: GPL-2.0
/* record --profile heap: in userspace mode on the host, and with the module in the guest. */
#include "heap_profile.h"

TEST_F(heap, every_c_function_is_counted_however_the_library_is_linked)
{
	static const char *const programs[] = { "heap_load", "heap_load_shared" };

	for (size_t i = 0; i < 2; i++) {
		RUN(EXACT "-- %s forms", programs[i]);
		EXPECT_STREQ(in_guest() ? "module" : "userspace",
			     record_string(self->record, "mode"));
		EXPECT_HEAP("forms", 10, 330146, 10, 0);
		EXPECT_EQ(300000, record_number(record_stage(self->record, "forms"),
						"heap.peak_live_bytes"));
		EXPECT_HEAP("failures", 0, 0, 0, 0);
		EXPECT_HEAP("freeing", 0, 0, 0, 0);
		EXPECT_HEAP("inner", 1, 5, 0, 5);
		EXPECT_HEAP("outer", 1, 6, 0, 6);
		EXPECT_EQ(330146, estimate(self->record, "forms", "", "allocated_bytes"));
		EXPECT_EQ(0, estimate(self->record, "forms", "", "live_bytes"));
		EXPECT_EQ(record_number(self->record, "heap.allocations"),
			  record_number(self->record, "profiles.heap.event_total"));
		EXPECT_STREQ("", self->command.out);
	}
}

TEST_F(heap, every_cxx_operator_is_counted_once_at_the_size_asked)
{
	RUN(EXACT "-- heap_operators");
	EXPECT_HEAP("forms", 14, 1300, 13, 100);
	EXPECT_EQ(14, estimate(self->record, "forms", "forms::use_all", "allocations"));
}

TEST_F(heap, a_users_own_preloaded_allocator_is_kept_and_counted)
{
	RUN(EXACT "-- env | grep ^LD_PRELOAD=; ln -s \"$(command -v heap_wrapper.so)\" own.so; "
		  "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=./own.so " EXACT
		  "-- heap_operators");
	EXPECT_NE(NULL, strstr(self->command.out, "/libkhprof-heap.so\nwrapper used\n"));
	EXPECT_HEAP("forms", 14, 1300, 13, 100);
}

TEST_F(heap, a_free_on_another_thread_is_credited_to_the_allocating_stage)
{
	RUN(RECORD "-- heap_load threads");
	EXPECT_HEAP("produce", 80000, 80000 * 24, 79996, 4 * 24);
	EXPECT_HEAP("consume", 0, 0, 0, 0);
	EXPECT_EQ(80000 * 24,
		  record_number(record_stage(self->record, "produce"), "heap.peak_live_bytes"));
	EXPECT_EQ(1000, rows(self->record, SPANS));
}

TEST_F(heap, fork_and_exec_keep_each_block_in_its_stage)
{
	RUN(EXACT "-- heap_load family");
	EXPECT_HEAP("parent", 1, 1000, 0, 1000);
	EXPECT_HEAP("child", 1, 300, 0, 0);
	EXPECT_HEAP("successor", 1, 40, 0, 0);
	EXPECT_EQ(40, estimate(self->record, "successor", "", "live_bytes"));
	EXPECT_STREQ("", any_gap(self->record));
	EXPECT_EQ(20, estimate(self->record, "", "family", "allocated_bytes"));
}

TEST_F(heap, a_plugin_with_thread_storage_and_its_own_cxx_works)
{
	RUN(EXACT "-- heap_load plugin \"$(command -v heap_plugin.so)\"");
	EXPECT_HEAP("plugin", 2, 4421, 1, 4321);
	EXPECT_EQ(4321, estimate(self->record, "plugin", "plugin_allocate", "live_bytes"));
	EXPECT_LE(4 * 70000,
		  record_number(record_stage(self->record, "storage"), "heap.allocated_bytes"));
}

TEST_F(heap, closed_spans_with_the_fewest_live_bytes_go_first)
{
	RUN(RECORD "--heap-spans 10 -- heap_load spans");
	ASSERT_EQ(11, rows(self->record, SPANS));
	EXPECT_EQ(20002 - 10, record_number(self->record, "profiles.heap.evicted_spans"));
	EXPECT_EQ(1 << 20, number(self->record, SPANS, 0, "live_bytes"));
	for (size_t i = 1; i < 10; i++) {
		EXPECT_EQ(20100 - 100 * i, number(self->record, SPANS, i, "live_bytes"));
		EXPECT_TRUE(json_object_get_boolean(cell(self->record, SPANS, i, "closed")));
		EXPECT_GE(record_number(self->record, "wall_ns"),
			  number(self->record, SPANS, i, "start_ns"));
	}
	EXPECT_TRUE(is_in_stage(self->record, SPANS, 10, "unfinished"));
	EXPECT_FALSE(json_object_get_boolean(cell(self->record, SPANS, 10, "closed")));
	/* A stage's own figures lose nothing with its spans. */
	EXPECT_EQ((1 << 20) + 100 * 200 * 201 / 2,
		  record_number(record_stage(self->record, "request"), "heap.live_bytes"));
}

/* About 1,950 and 1,540 samples, so a fifth is more than eight standard deviations. */
TEST_F(heap, estimates_are_unbiased_for_small_and_large_blocks)
{
	RUN(RECORD "--heap-sample 4096 -- heap_load mixture");
	EXPECT_GT(1600000,
		  llabs((long long)estimate(self->record, "", "allocate_small", "allocated_bytes") -
			8000000));
	EXPECT_GT(40000,
		  llabs((long long)estimate(self->record, "", "allocate_small", "allocations") -
			200000));
	EXPECT_EQ(0, estimate(self->record, "", "allocate_small", "live_bytes"));
	EXPECT_GT(1600000,
		  llabs((long long)estimate(self->record, "", "allocate_large", "live_bytes") -
			12000000));
	EXPECT_GT(10000, record_number(self->record, "profiles.heap.event_total"));
	EXPECT_EQ(202000, record_number(self->record, "outside_heap.allocations"));
}

TEST_F(heap, stacks_reach_the_root_or_say_that_they_do_not)
{
	size_t checked = 0;

	RUN(EXACT "-- heap_load depths");
	for (size_t i = 0; i < rows(self->record, SAMPLES); i++) {
		const bool deep = is_in_stage(self->record, SAMPLES, i, "deep");

		if (!deep && !is_in_stage(self->record, SAMPLES, i, "shallow"))
			continue;
		checked++;
		EXPECT_STREQ("descend", function_at(self->record, i, 40));
		EXPECT_STREQ(deep ? "descend" : "depths", function_at(self->record, i, 41));
		EXPECT_EQ(deep, is_truncated(self->record, i));
	}
	EXPECT_EQ(2, checked);
}

TEST_F(heap, a_full_table_keeps_its_weight_in_overflow_rows)
{
	uint64_t bytes = 0, overflows = 0;

	RUN(EXACT "--max-stacks 2 -- heap_load forms");
	for (size_t i = 0; i < rows(self->record, SAMPLES); i++) {
		bytes += number(self->record, SAMPLES, i, "allocated_bytes");
		overflows += json_object_get_boolean(cell(self->record, SAMPLES, i, "overflow"));
	}
	EXPECT_LT(0, overflows);
	EXPECT_EQ(record_number(self->record, "heap.allocated_bytes"), bytes);
}

TEST_F(heap, the_hooks_count_only_what_malloc_did_not)
{
	RUN(RECORD "-- heap_load hooks");
	EXPECT_HEAP("over-malloc", 1, 504, 1, 0);
	EXPECT_HEAP("own-arena", 1, 500, 0, 500);
}

TEST_F(heap, samples_and_spans_carry_labels_also_without_wall_time)
{
	RUN("KHPROF_LABELS=tenant KHPROF_MEASURE=heap " EXACT "-- heap_load labels");
	ASSERT_EQ(2, rows(self->record, SPANS));
	EXPECT_EQ(77, number(self->record, SPANS, 0, "live_bytes"));
	EXPECT_STREQ("blue", record_string(cell(self->record, SPANS, 0, "labels"), "tenant"));
	EXPECT_EQ(NULL, cell(self->record, SPANS, 0, "start_ns"));
	EXPECT_EQ(88, estimate(self->record, "serve", "labels", "live_bytes"));
	for (size_t i = 0; i < rows(self->record, SAMPLES); i++) {
		json_object *labels = cell(self->record, SAMPLES, i, "labels");

		EXPECT_EQ(number(self->record, SAMPLES, i, "live_bytes") == 77,
			  labels && record_has(labels, "tenant"));
	}
}

/* On the host, khprof-dump is itself built with AddressSanitizer. */
TEST_F(heap, a_program_that_may_be_sanitized_runs_as_usual)
{
	RUN(RECORD "-- khprof-dump --version");
	EXPECT_NE(NULL, strstr(self->command.out, KHPROF_VERSION));
}

static uint64_t held_bytes(json_object *record, size_t snapshot)
{
	json_object *shares = cell(record, SNAPSHOTS, snapshot, "stages");

	for (size_t i = 0; i < record_length(shares, ""); i++) {
		json_object *share = record_row(shares, "", i);

		if (!record_is_null(share, "stage") &&
		    !strcmp(record_string(share, "stage"), "held"))
			return record_number(share, "live_bytes");
	}
	return 0;
}

TEST_F(heap, snapshots_come_at_the_interval_and_at_the_end)
{
	size_t count, holding = 0;

	RUN(RECORD "--heap-interval 0 -- heap_load hold");
	count = rows(self->record, SNAPSHOTS);
	for (size_t i = 0; i + 1 < count; i++) {
		holding += held_bytes(self->record, i) == 123456 &&
			   number(self->record, SNAPSHOTS, i, "resident_bytes");
		EXPECT_LT(number(self->record, SNAPSHOTS, i, "time_ns"),
			  number(self->record, SNAPSHOTS, i + 1, "time_ns"));
	}
	ASSERT_LT(0, holding);
	EXPECT_EQ(0, held_bytes(self->record, count - 1));
	EXPECT_EQ(record_number(self->record, "heap.live_bytes"),
		  number(self->record, SNAPSHOTS, count - 1, "live_bytes"));

	RUN(RECORD "--heap-interval 1h -- heap_load hold");
	EXPECT_EQ(1, rows(self->record, SNAPSHOTS));
}

TEST_F(heap, only_memory_that_was_not_seen_is_warned_of)
{
	RUN(RECORD "-- heap_load unseen && khprof-dump show --all run.json");
	EXPECT_NE(NULL, gap(self->record, "heap-unseen-allocator"));
	EXPECT_NE(NULL, strstr(self->command.out, "heap-unseen-allocator"));
	RUN(RECORD "-- heap_load seen");
	EXPECT_EQ(NULL, gap(self->record, "heap-unseen-allocator"));
	EXPECT_EQ(10000000000, record_number(self->record, "profiles.heap.interval_ns"));
}

TEST_F(heap, a_static_program_gets_a_gap_and_no_profile)
{
	RUN(RECORD "-- heap_static");
	ASSERT_NE(NULL, gap(self->record, "heap-profile"));
	EXPECT_NE(NULL, strstr(record_string(gap(self->record, "heap-profile"), "reason"),
			       "statically linked"));
	EXPECT_TRUE(record_is_null(self->record, "heap"));
}

TEST_F(heap, the_library_is_missed_and_then_found_under_an_odd_prefix)
{
	RUN("mkdir -p 'a b:c/bin' 'a b:c/lib/khprof' && cp \"$(command -v khprof-dump)\" a*/bin && "
	    "a*/bin/" RECORD "-- heap_load forms");
	ASSERT_NE(NULL, gap(self->record, "heap-profile"));
	RUN("cp \"$(dirname \"$(command -v khprof-dump)\")/libkhprof-heap.so\" a*/lib/khprof && "
	    "a*/bin/" RECORD "-- heap_load forms");
	EXPECT_HEAP("inner", 1, 5, 0, 5);
}

TEST_HARNESS_MAIN
