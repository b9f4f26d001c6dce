// SPDX-License-Identifier: GPL-2.0
/*
 * From a planted bottleneck to its finding, through the module. How often it
 * ranks first depends on the machine's load, which make bench-findings measures.
 */
#include "harness.h"

#define TRIES 3

static bool finds(const char *kind, const char *shape)
{
	/* A slow kernel takes long to start and end the threads, so later tries run longer. */
	for (int try = 0, length_ms = 500; try < TRIES; try++, length_ms *= 5) {
		json_object *record = record_from(
			"khprof-dump record -o run.json -- bottleneck %s %s %d >&2 && cat run.json",
			kind, shape, length_ms);
		json_object *finding = record_find(record, "findings", "kind", kind);

		if (finding && !record_is_null(finding, "stage") &&
		    !strcmp(record_string(finding, "stage"), "planted"))
			return true;
		fprintf(stderr, "# %s\n",
			json_object_to_json_string(record_at(record, "findings")));
	}
	return false;
}

TEST(sleeping_pool_is_found)
{
	enter_scratch_directory();
	EXPECT_TRUE(finds("sleep-bound", "pool"));
}

TEST(contended_lock_is_found)
{
	enter_scratch_directory();
	EXPECT_TRUE(finds("lock-bound", "pool"));
}

TEST_HARNESS_MAIN
